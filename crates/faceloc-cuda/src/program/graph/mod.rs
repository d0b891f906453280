//! A graph over a padded input: any in f32, and one of YuNet's kind in f16. Each level of each image is a piece, or several if it goes in bands. The
//! pieces that fit in memory together make a pass, and share its launches.

mod levels;
mod ops;
mod pieces;
mod schedule;

use std::sync::Arc;

use faceloc_tensor::{Graph, Plan};
use levels::Levels;
use pieces::{Cutter, Piece};
use schedule::Schedule;
pub use schedule::check;

use super::images::{Loader, Task};
use super::list::Format;
use super::network::Network;
use super::scanner::Scanner;
use super::script::Script;
use super::upload::ALIGN;
use crate::driver::Module;
use crate::kernels::Choice;
use crate::kernels::args::{Repack, Scan};
use crate::problem::Result;

/// Weighing an image so gives groups of nine 1080p frames, whose pixels are staged in one round.
const WORK_PER_PIXEL: usize = 4;

/// The most room that is left for the launches' tables, which are only known at the end.
const TABLE_BYTES: usize = 1 << 20;

pub struct GraphNetwork {
    graph: Graph,
    loader: Loader,
    levels: Levels,
    schedule: Schedule,
    cutter: Cutter,
    scanner: Scanner,
}

impl GraphNetwork {
    pub fn new(
        module: &Arc<Module>,
        choice: &Choice,
        graph: &Graph,
        multiple: usize,
    ) -> Result<Self> {
        let target = ops::Target {
            module,
            compute: choice.compute,
            element: choice.own_element()?,
            input: graph.input(),
        };
        let schedule = Schedule::new(&target, graph, multiple)?;
        let format = Format {
            score_channels: graph
                .heads()
                .iter()
                .map(|head| graph.score_channels(head))
                .collect(),
            details: graph
                .heads()
                .first()
                .map_or(0, |head| head.detail_channels()),
        };
        Ok(Self {
            graph: graph.clone(),
            loader: Loader::new(module)?,
            levels: Levels::new(&target)?,
            cutter: Cutter::new(graph, multiple),
            scanner: Scanner::new(module, format)?,
            schedule,
        })
    }

    /// Adds the steps from the levels to the candidates, for pieces whose maps lie one after another from `place`.
    fn append_pass(&self, script: &mut Script<'_>, pieces: &[Piece], mut place: u64) {
        let mut frames = Vec::new();
        for piece in pieces {
            frames.push(self.schedule.frame(place, piece));
            place += self.schedule.bytes(piece.size()) as u64;
        }
        let firsts: Vec<_> = frames
            .iter()
            .map(|frame| self.schedule.first_map(frame))
            .collect();
        self.levels.normalize(script, pieces, &firsts);
        self.schedule
            .append(script, &frames, |script, head, results| {
                let scans: Vec<Scan> = pieces
                    .iter()
                    .zip(results)
                    .map(|(piece, maps)| piece.scan(head, *maps))
                    .collect();
                self.scanner.scan(script, &scans);
            });
    }

    /// Cuts the pieces into passes that each take at most `free` bytes. Also returns the bytes of the largest.
    fn passes<'a>(&self, mut pieces: &'a [Piece], free: usize) -> (Vec<&'a [Piece]>, usize) {
        let mut passes = Vec::new();
        let mut largest = 0;
        while !pieces.is_empty() {
            let mut len = 1;
            let mut bytes = self.schedule.bytes(pieces[0].size());
            while len < pieces.len() && bytes + self.schedule.bytes(pieces[len].size()) <= free {
                bytes += self.schedule.bytes(pieces[len].size());
                len += 1;
            }
            passes.push(&pieces[..len]);
            (pieces, largest) = (&pieces[len..], largest.max(bytes));
        }
        (passes, largest)
    }
}

// SAFETY: each place in a table comes from `Script::reserve`, at the size that its kernel covers. The graph has checked
// that its shapes fit, and the loader and `Levels` assert that each level of a plan lies within the one before.
unsafe impl Network for GraphNetwork {
    fn work(&self, plan: &Plan) -> usize {
        plan.canvas.area() * WORK_PER_PIXEL
    }

    fn cells(&self, plan: &Plan) -> usize {
        let mut cells = 0;
        for first in self.graph.input().sizes(plan) {
            let sizes = self.graph.sizes(first);
            for head in self.graph.heads() {
                cells += sizes[head.from.0].area() * self.graph.score_channels(head);
            }
        }
        cells
    }

    fn bytes(&self, task @ Task { plan, .. }: &Task<'_>) -> usize {
        // No step's entry in a table is larger than these two.
        let tables = self.schedule.steps() * (size_of::<Scan>() + size_of::<Repack>());
        let maps: usize = self
            .graph
            .input()
            .sizes(plan)
            .into_iter()
            .map(|size| self.schedule.bytes(size) + tables)
            .sum();
        ALIGN
            + Loader::bytes(task)
            + Levels::bytes(plan)
            + self.scanner.bytes(self.cells(plan))
            + maps
    }

    fn script<'a>(&self, tasks: &[Task<'a>], budget: usize) -> Option<Script<'a>> {
        let mut script = Script::default();
        // A stem in f16 reads a little before its image, and after it into the list.
        script.reserve(ALIGN);
        let pixels = self.loader.load(&mut script, tasks);
        let levels = self.levels.quarter(&mut script, tasks, &pixels);
        self.scanner.reserve(
            &mut script,
            tasks,
            tasks.iter().map(|task| self.cells(task.plan)).sum(),
        );

        let mut free = budget.checked_sub(script.arena_bytes())?;
        if let [task] = tasks
            && self.bytes(task) > budget
        {
            free -= TABLE_BYTES.min(free / 16);
        }
        let mut pieces = Vec::new();
        for level in levels {
            pieces.extend(
                self.cutter
                    .cut(level, self.schedule.most_rows(level.size.width, free))?,
            );
        }
        let (passes, bytes) = self.passes(&pieces, free);
        let place = script.reserve(bytes);
        for pass in passes {
            self.append_pass(&mut script, pass, place);
        }
        (script.arena_bytes() <= budget).then_some(script)
    }
}
