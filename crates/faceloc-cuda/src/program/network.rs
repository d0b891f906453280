//! Any graph, with its kernels chosen and its weights on the card.

use std::sync::Arc;

use faceloc_gpu::{CellFormat, FlatGraph, make_means_whole};
use faceloc_tensor::{Graph, KernelChoice, Layout, Plan, Size};

use super::arrival::Loader;
use super::maps::Piece;
use super::ops::Target;
use super::phases::Goal;
use super::scanner::Scanner;
use super::schedule::{Cost, Frame, Schedule, choose};
use super::script::Script;
use super::search::{NetworkId, Scripts, Search, SearchedTask};
use super::source::{FirstMaps, Source, Upsampler};
use super::task::{Origin, Task};
use super::upload::ALIGN;
use crate::driver::Module;
use crate::kernels::{Choice, Element, Tier, cudnn};
use crate::problem::Result;

/// The arena starts with this many unused bytes, because YuNet's stem in f16 reads a little before
/// its image. What it reads after the last image lies in the list.
const GUARD_BYTES: usize = ALIGN;

/// The tables of an image in bands are known only at the end. So a part of the free memory is left
/// for them, up to a limit.
const TABLES_SHARE: usize = 4;
const MOST_TABLE_BYTES: usize = 1 << 20;

/// [`Goal::Latency`] is given up for a frame whose maps would take more than this.
const MOST_BYTES_FOR_LATENCY: usize = 512 << 20;

/// A loaded graph, which writes the scripts for any group of images.
///
/// The launches of its scripts touch only places that the script reserved, the network's own
/// weights and the tasks' images. Running a script is sound because of that, and it holds for these
/// reasons:
///
/// - Every map's place and size come from the schedule's frame, which is reserved whole.
/// - An entry of the table of kernels takes only layers whose shapes it has checked, and is given
///   its maps in the layouts that it asked for.
/// - The loader and the source assert that a plan fits its image and the graph's input.
/// - A script is within its budget, which keeps every stack of maps under 2³¹ values.
pub struct Network {
    pub id: NetworkId,
    loader: Loader,
    upsampler: Upsampler,
    source: Source,
    schedule: Schedule,
    scanner: Scanner,
    /// All chips cost the same, and there are many of them, so that is worked out once.
    chip_cost: Option<Cost>,
}

/// Fails if a tier cannot run a graph, and says what rules it out: the card, the driver, a missing
/// cuDNN or one of the graph's layers.
pub fn supports(choice: &Choice, graph: &Graph) -> Result<()> {
    check_tier(choice)?;
    let target = Target::new(choice, KernelChoice::Fastest);
    let flat = flatten(graph, target);
    choose(&flat, target, Source::layout(flat.input, target.element))?;
    Ok(())
}

fn flatten(graph: &Graph, target: Target) -> FlatGraph<'_> {
    let mut flat = FlatGraph::new(graph, target.kernels);
    if target.element == Element::F16 {
        make_means_whole(&mut flat);
    }
    flat
}

fn check_tier(choice: &Choice) -> Result<()> {
    match &choice.refusal {
        Some(refusal) => Err(refusal.clone()),
        None if choice.tier == Tier::Cudnn => cudnn::check(choice.compute),
        None => Ok(()),
    }
}

impl Network {
    /// Chooses a graph's kernels from the `module` of a tier, and loads its weights. It fails where
    /// [`supports`] does.
    pub fn load(
        module: &Arc<Module>,
        choice: &Choice,
        graph: &Graph,
        kernels: KernelChoice,
    ) -> Result<Self> {
        check_tier(choice)?;
        let target = Target::new(choice, kernels);
        let flat = flatten(graph, target);
        let choices = choose(&flat, target, Source::layout(flat.input, target.element))?;

        let mut network = Self {
            schedule: Schedule::new(module, &flat, choices)?,
            id: NetworkId::new(),
            loader: Loader::new(module)?,
            upsampler: Upsampler::new(module)?,
            source: Source::new(module, flat.input, target.element)?,
            scanner: Scanner::new(module, CellFormat::of(graph))?,
            chip_cost: None,
        };
        if let Layout::Chip { size } = flat.input.layout {
            network.chip_cost = Some(network.cost(size));
        }
        Ok(network)
    }

    /// How much an image weighs in a group: the pixels of a canvas that takes about as long.
    pub fn work(&self, plan: &Plan) -> usize {
        self.source.work(plan)
    }

    /// The number of scores that an image has.
    pub fn cells(&self, plan: &Plan) -> usize {
        if let Some(cost) = self.chip_cost {
            return cost.cells;
        }
        let sizes = self.source.sizes(plan);
        sizes
            .into_iter()
            .map(|first| self.schedule.cells(first))
            .sum()
    }

    /// Whether the graph's images are chips.
    pub fn takes_chips(&self) -> bool {
        self.chip_cost.is_some()
    }

    /// At least the bytes that an image adds to a group.
    pub fn bytes(&self, task: &Task<'_>) -> usize {
        let mut bytes = GUARD_BYTES + Loader::bytes(task);
        bytes += Upsampler::bytes(task.plan) + self.source.bytes(task.plan);
        let mut cells = 0;
        for first in self.source.sizes(task.plan) {
            let cost = self.cost(first);
            bytes += cost.frame_bytes + self.schedule.table_bytes();
            cells += cost.cells;
        }
        bytes + self.scanner.bytes(cells)
    }

    /// The scripts for one image, or for several whose [`Network::bytes`] are within `budget`. Each
    /// has cells, and the `arena` is at this address. An `earlier` search is taken again if it
    /// suits them. Returns `None` if the one image does not fit even in bands.
    pub fn scripts<'a>(
        &self,
        tasks: &[Task<'a>],
        arena: u64,
        budget: usize,
        earlier: Option<&Arc<Search>>,
        wished: Goal,
    ) -> Option<Scripts<'a>> {
        let goal = self.affordable_goal(wished, tasks, budget);
        let for_search = budget.checked_sub(tasks.iter().map(Loader::bytes).sum())?;
        let is_in_bands = matches!(tasks, [task] if self.bytes(task) > budget);
        let search = match earlier {
            Some(search)
                if search.suits(self.id, arena, tasks, goal)
                    && search.script.arena_bytes() <= for_search =>
            {
                search.clone()
            }
            _ => Arc::new(self.search(tasks, arena, goal, is_in_bands.then_some(for_search))?),
        };
        let mut arrival = Script::after(search.script.arena_bytes());
        match search.early_rows {
            None => self.loader.load(&mut arrival, tasks, &search.images, arena),
            Some(rows) => {
                self.loader
                    .load_in_phases(&mut arrival, &tasks[0], search.images[0], rows)
            }
        }
        arrival.finish();
        (arrival.arena_bytes() <= budget).then_some(Scripts { arrival, search })
    }

    /// The goal to write for. Latency is only for a lone frame, and needs memory to spare.
    fn affordable_goal(&self, wished: Goal, tasks: &[Task<'_>], budget: usize) -> Goal {
        let (Goal::Latency { .. }, [task]) = (wished, tasks) else {
            return Goal::Throughput;
        };
        if self.takes_chips() || !matches!(task.origin, Origin::Host(_) | Origin::Card(..)) {
            return Goal::Throughput;
        }
        let apart = self
            .schedule
            .frame(&self.source.sizes(task.plan), wished)
            .bytes;
        if apart > MOST_BYTES_FOR_LATENCY || self.bytes(task) + apart + MOST_TABLE_BYTES > budget {
            return Goal::Throughput;
        }
        wished
    }

    /// With `bands_within`, the one image goes in bands that take no more than those bytes.
    fn search(
        &self,
        tasks: &[Task<'_>],
        arena: u64,
        goal: Goal,
        bands_within: Option<usize>,
    ) -> Option<Search> {
        let mut script = Script::default();
        script.reserve(GUARD_BYTES);
        let reserve = |task: &Task<'_>| {
            let bytes = Loader::image_bytes(task.plan.sizes[0]);
            task.searched_place(arena)
                .unwrap_or_else(|| script.reserve(bytes))
        };
        let images: Vec<u64> = tasks.iter().map(reserve).collect();
        let mut upsamplings = self.upsampler.prepare(&mut script, tasks, &images);
        let mut first_maps = self.source.prepare(&mut script, tasks, &upsamplings.places);
        let cells = tasks.iter().map(|task| self.cells(task.plan)).sum();
        self.scanner.reserve(&mut script, tasks, cells);

        let passes = match bands_within {
            Some(budget) => self.cut_to_fit(&mut script, &mut first_maps, budget)?,
            None => vec![first_maps.maps.iter().copied().map(Piece::whole).collect()],
        };
        let mut frames: Vec<Frame> = passes
            .iter()
            .map(|pieces| self.frame(pieces, goal))
            .collect();
        let start = script.reserve(frames.iter().map(|frame| frame.bytes).max()?);

        let early_rows = goal.early_rows(tasks);
        if let Some(rows) = early_rows {
            let place = self.schedule.first_map_places(&frames[0], start)[0];
            let upsampled = upsamplings.make_top(&mut script, rows);
            let drawn = first_maps.draw_top(&mut script, place, upsampled);
            self.schedule
                .append_top(&mut script, &passes[0][0], &mut frames[0], start, drawn);
            script.end_early_phase();
            let launches = script.commands.len();
            log::debug!("{launches} launches need only the first {rows} rows of the frame");
        }
        upsamplings.make_rest(&mut script);
        for (pieces, frame) in passes.iter().zip(&frames) {
            let places = self.schedule.first_map_places(frame, start);
            let spare = frame.spare();
            let spare = start + spare.start as u64..start + spare.end as u64;
            first_maps.draw(&mut script, pieces, &places, spare)?;
            self.schedule
                .append(&mut script, &self.scanner, pieces, frame, start);
        }
        script.finish();
        Some(Search {
            network: self.id,
            arena,
            tasks: tasks
                .iter()
                .map(|task| SearchedTask::of(task, arena))
                .collect(),
            goal,
            early_rows,
            images,
            script,
        })
    }

    fn cost(&self, first: Size) -> Cost {
        self.chip_cost.unwrap_or_else(|| self.schedule.cost(first))
    }

    fn frame(&self, pieces: &[Piece], goal: Goal) -> Frame {
        let sizes: Vec<Size> = pieces.iter().map(Piece::size).collect();
        self.schedule.frame(&sizes, goal)
    }

    /// Cuts the first maps of one image into *passes*, which use the same memory in turn. Each pass
    /// has as many whole maps or bands as fit.
    fn cut_to_fit(
        &self,
        script: &mut Script<'_>,
        first_maps: &mut FirstMaps<'_>,
        budget: usize,
    ) -> Option<Vec<Vec<Piece>>> {
        let mut free = budget.checked_sub(script.arena_bytes())?;
        free -= MOST_TABLE_BYTES.min(free / TABLES_SHARE);
        let mut pieces = Vec::new();
        for map in first_maps.maps.clone() {
            if self.cost(map.size).frame_bytes <= free {
                pieces.push(Piece::whole(map));
                continue;
            }
            free -= first_maps.reserve_for_bands(script, free);
            let bands = self.schedule.cut(map, free)?;
            first_maps.log_bands(map, bands.len());
            pieces.extend(bands);
        }

        let mut passes: Vec<Vec<Piece>> = Vec::new();
        let mut used = 0;
        for piece in pieces {
            let bytes = self.cost(piece.size()).frame_bytes;
            match passes.last_mut() {
                Some(pass) if used + bytes <= free => pass.push(piece),
                _ => {
                    passes.push(vec![piece]);
                    used = 0;
                }
            }
            used += bytes;
        }
        Some(passes)
    }
}
