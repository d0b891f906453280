//! Cuts a batch into groups that fit the card, and keeps several of them under way.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use faceloc_tensor::{Candidate, Cells, Chain, Graph, Job, Plan, Runtime, Size, Stage};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::args::Scan;
use crate::bands::Bands;
use crate::canvas::{Input, Painter, Resident, Task};
use crate::combine::Combiner;
use crate::decoded::{Decoded, PinnedImage, PinnedPool};
use crate::device::{Context, Module};
use crate::layers::{self, Layers, Piece};
use crate::nvjpeg::JpegDecoder;
use crate::probe::Card;
use crate::problem::{Problem, Result, out_of_memory};
use crate::program::{Part, Program};
use crate::slot::{Slot, found_bytes};
use crate::slots::{Loan, SLOTS_FOR_A_CALLER, Slots};
use crate::tier::Choice;

/// Canvas pixels in a group, about eight 1080p frames: launches cost little beside that much work, and a batch of a
/// few dozen frames still overlaps its copies.
const GROUP_PIXELS: usize = 62_000_000;
const GROUP_IMAGES: usize = 256;
/// A short batch is still cut into this many groups, to overlap them, but none smaller than about one frame.
const LEAST_GROUPS: usize = 6;
const LEAST_GROUP_PIXELS: usize = GROUP_PIXELS / 8;

/// Calls from different threads within this time mean that the cores have other work, such as decoding.
const CROWDED_WITHIN: Duration = Duration::from_millis(20);

/// What the driver rounds allocations up by, the weights, and the kernels' code.
const OVERHEAD_BYTES: usize = 8 << 20;

/// The limits that a user can set.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most bytes of GPU memory to take beside the context.
    pub memory: Option<usize>,
    /// The most threads that copy pixels.
    pub threads: usize,
}

/// A decoded image, its plan and the threshold.
type Request = (Input<'static>, Plan, f32);

/// One card: its context, its threads, and one budget of memory for all the programs on it. Clones share those.
#[derive(Clone)]
pub struct Gpu(Arc<Shared>);

struct Shared {
    slots: Slots,
    pinned: PinnedPool,
    last_call: Mutex<Option<(ThreadId, Instant)>>,
    options: Options,
    pool: OnceLock<Option<ThreadPool>>,
    context: Arc<Context>,
}

/// One tier's kernels on a card.
#[derive(Clone)]
pub struct GpuRuntime {
    gpu: Gpu,
    choice: Choice,
}

/// A graph on one tier of a card.
pub struct GpuProgram {
    combiner: Combiner<Request, Result<Vec<Candidate>>>,
    network: Chain,
    painter: Painter,
    layers: Box<dyn Layers>,
    module: Module,
    gpu: Gpu,
}

#[derive(Default)]
struct Outcome {
    candidates: Vec<Vec<Candidate>>,
    times: Vec<(Part, Duration)>,
}

/// Fails if a tier does not apply here: the card, the driver, the graph's shape or a missing cuDNN rules it out.
pub fn check(choice: &Choice, graph: &Graph) -> Result<()> {
    choice.refusal.clone().map_or_else(|| layers::check(choice, &chain(graph)?), Err)
}

fn chain(graph: &Graph) -> Result<Chain> {
    Chain::of(graph).ok_or_else(|| Problem::new("has no kernels for this model"))
}

impl Gpu {
    /// Starts the driver's context on a card.
    pub fn open(card: &Card, options: Options) -> Result<Self> {
        let gpu = Self(Arc::new(Shared {
            slots: Slots::default(),
            pinned: PinnedPool::default(),
            last_call: Mutex::default(),
            options,
            pool: OnceLock::new(),
            context: Context::new(card)?,
        }));
        gpu.set_budget(usize::MAX)?;
        Ok(gpu)
    }

    /// What loads graphs for one tier. That they compute the right thing is for the caller to test.
    pub fn on_tier(&self, choice: &Choice) -> GpuRuntime {
        GpuRuntime { gpu: self.clone(), choice: choice.clone() }
    }

    /// A decoder whose images this card's programs can read in place.
    pub fn jpeg_decoder(&self) -> Result<JpegDecoder> {
        JpegDecoder::new(&self.0.context)
    }

    /// Room for an image that this card's programs can read without staging it.
    pub fn pinned_image(&self, size: Size) -> Result<PinnedImage<'_>> {
        self.0.pinned.take(&self.0.context, size)
    }

    /// Frees the idle slots, and plans for what is free then, up to `most` bytes.
    fn set_budget(&self, most: usize) -> Result<()> {
        let context = &self.0.context;
        self.0.slots.reset(|| {
            let free = context.free_memory(&context.enter()?)?;
            Ok((free - free / 8)
                .min(self.0.options.memory.unwrap_or(usize::MAX))
                .saturating_sub(OVERHEAD_BYTES)
                .min(most))
        })
    }

    /// Notes a call, and tells whether another thread has just made one.
    fn is_crowded(&self) -> bool {
        let (caller, now) = (thread::current().id(), Instant::now());
        let last = self.0.last_call.lock().unwrap_or_else(PoisonError::into_inner).replace((caller, now));
        last.is_some_and(|(last, then)| last != caller && now - then < CROWDED_WITHIN)
    }

    fn pool(&self) -> Option<&ThreadPool> {
        // More threads than this only compete for the memory bus.
        let threads = self.0.options.threads.min(16);
        let builder = || ThreadPoolBuilder::new().num_threads(threads).thread_name(|n| format!("faceloc-copy-{n}"));
        self.0.pool.get_or_init(|| (threads > 1).then(|| builder().build().ok()).flatten()).as_ref()
    }
}

impl Runtime for GpuRuntime {
    type Program = GpuProgram;

    fn load(&self, graph: &Graph) -> Result<GpuProgram> {
        check(&self.choice, graph)?;
        let network = chain(graph)?;
        let module = Module::new(&self.gpu.0.context, self.choice.tier.ptx())?;
        let layers = layers::load(&module, &self.choice, &network)?;
        let painter = Painter::new(&module, layers.element(), network.mean)?;
        Ok(GpuProgram { combiner: Combiner::new(), network, painter, layers, module, gpu: self.gpu.clone() })
    }
}

impl GpuProgram {
    /// As [`faceloc_tensor::Program::run`], for one image that was decoded for this card. Calls at the same time share their launches,
    /// and so their failures.
    pub fn run_decoded(&self, image: Decoded<'_>, plan: &Plan, threshold: f32) -> Result<Cells> {
        assert_eq!(image.size, plan.sizes[0]);
        let run = |requests: &[Request]| {
            let tasks: Vec<_> = requests.iter().map(|(input, plan, _)| Task { input: *input, plan }).collect();
            match self.run_tasks(&tasks, requests.iter().fold(threshold, |least, request| least.min(request.2)), false)
            {
                Ok(outcome) => outcome.candidates.into_iter().map(Ok).collect(),
                Err(problem) => vec![Err(problem); tasks.len()],
            }
        };
        let reply = self.combiner.call((image.input, plan.clone(), threshold), run);
        let mut found = reply.unwrap_or_else(|| Err(Problem::new("another thread failed with this image")))?;
        found.retain(|cell| cell.score > threshold);
        cells(found)
    }

    /// Runs the tasks, in smaller and smaller parts for as long as the card refuses memory.
    fn run_tasks(&self, tasks: &[Task<'_>], threshold: f32, profile: bool) -> Result<Outcome> {
        let mut looked_again = false;
        loop {
            let mut asked = None;
            match (self.pipeline(tasks, threshold, profile, &mut asked), asked) {
                (Err(problem), Some(bytes)) if problem.out_of_memory => {
                    log::debug!("{problem}; trying within {} MB", (bytes / 4 * 3) >> 20);
                    self.gpu.set_budget(bytes / 4 * 3)?;
                    looked_again = true;
                }
                // Other programs may have freed memory since the budget was set.
                (Err(problem), None) if problem.out_of_memory && !looked_again => {
                    self.gpu.set_budget(usize::MAX)?;
                    looked_again = true;
                }
                (result, _) => return result,
            }
        }
    }

    /// If a slot fails to start, `asked` is set to the bytes of its program.
    fn pipeline(
        &self,
        tasks: &[Task<'_>],
        threshold: f32,
        profile: bool,
        asked: &mut Option<usize>,
    ) -> Result<Outcome> {
        // Images of like size go together, since a launch has as many blocks for each as the largest needs.
        let mut order: Vec<usize> = (0..tasks.len()).filter(|&index| self.cells(tasks[index].plan) > 0).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(tasks[index].plan.canvas.area()));
        let staged = matches!(tasks, [Task { input: Input::Host(_), .. }, ..]);
        let alone = !staged || (tasks.len() == 1 && self.gpu.is_crowded());
        // One of rayon's threads would take up other work while it waits for the pool, and with it wait for a slot.
        let pool = if alone || rayon::current_thread_index().is_some() { None } else { self.gpu.pool() };
        let pixels: usize = order.iter().map(|&index| tasks[index].plan.canvas.area()).sum();
        let pixels = if profile || !staged {
            GROUP_PIXELS
        } else {
            (pixels / LEAST_GROUPS).clamp(LEAST_GROUP_PIXELS, GROUP_PIXELS)
        };

        let mut outcome = Outcome { candidates: vec![Vec::new(); tasks.len()], times: Vec::new() };
        let (mut waiting, mut running) = (&order[..], VecDeque::<(Loan<'_>, &[usize])>::new());
        while !waiting.is_empty() || !running.is_empty() {
            let may_start = !waiting.is_empty() && running.len() < if profile { 1 } else { SLOTS_FOR_A_CALLER };
            if let Some(mut loan) = may_start.then(|| self.gpu.0.slots.lend(running.is_empty())).flatten() {
                let (plans, group);
                plans = waiting.iter().map(|&index| tasks[index].plan);
                (group, waiting) = waiting.split_at(self.group_len(plans, pixels, loan.budget));
                let program =
                    self.program(&group.iter().map(|&index| tasks[index]).collect::<Vec<_>>(), loan.budget, threshold)?;
                *asked = Some(program.arena_bytes());
                let slot = loan.slot.take().map_or_else(|| Slot::new(self.module.context()), Ok)?;
                loan.slot.insert(slot).start(program, loan.budget, pool, profile)?;
                *asked = None;
                running.push_back((loan, group));
            } else if let Some((mut loan, group)) = running.pop_front()
                && let Some(slot) = &mut loan.slot
            {
                for found in slot.finish()? {
                    let (job, channel) = (found.job_and_channel >> 16, found.job_and_channel & 0xffff);
                    let index = group.get(job as usize).filter(|_| (channel as usize) < self.network.outputs());
                    let index = index.ok_or_else(|| Problem::new("the GPU gave a candidate that does not exist"))?;
                    outcome.candidates[*index].push(Candidate {
                        x: found.x,
                        y: found.y,
                        channel: channel as u16,
                        head: 0,
                        level: 0,
                        score: found.score,
                    });
                }
                outcome.times.extend(slot.times()?);
            }
        }
        Ok(outcome)
    }

    fn cells(&self, plan: &Plan) -> usize {
        self.network.output(plan.canvas).area() * self.network.outputs()
    }

    /// At least the bytes that an image adds to a group.
    fn bytes(&self, plan: &Plan) -> usize {
        Resident::bytes(plan)
            + found_bytes(self.cells(plan))
            + self.layers.buffer_bytes(plan.canvas).iter().sum::<usize>()
    }

    /// How many of the next images make a group: at least one.
    fn group_len<'a>(&self, plans: impl Iterator<Item = &'a Plan>, most_pixels: usize, budget: usize) -> usize {
        let (mut pixels, mut bytes) = (0, 0);
        let fits = |plan: &&Plan| {
            (pixels, bytes) = (pixels + plan.canvas.area(), bytes + self.bytes(plan));
            pixels <= most_pixels && bytes <= budget
        };
        plans.take(GROUP_IMAGES).take_while(fits).count().max(1)
    }

    fn program<'a>(&self, tasks: &[Task<'a>], budget: usize, threshold: f32) -> Result<Program<'a>> {
        let mut program = Program::default();
        let images = self.painter.load(&mut program, tasks);
        program.found = program.reserve(found_bytes(tasks.iter().map(|task| self.cells(task.plan)).sum()));
        if let [image] = &images[..]
            && self.bytes(image.plan) > budget
        {
            let bands = Bands { network: &self.network, painter: &self.painter, layers: &*self.layers, image };
            let size = image.plan.levels[0].size;
            let reason = || {
                format!(
                    "{}×{} pixels do not fit in the {} MB of GPU memory at hand",
                    size.width,
                    size.height,
                    budget >> 20
                )
            };
            return bands
                .append(&mut program, budget, threshold)
                .map(|()| program)
                .ok_or_else(|| out_of_memory(reason()));
        }
        let piece = |image: &Resident<'_>| {
            let size = image.plan.canvas;
            Piece { size, buffers: self.layers.buffer_bytes(size).map(|bytes| program.reserve(bytes)) }
        };
        let pieces: Vec<Piece> = images.iter().map(piece).collect();
        self.painter
            .paint(&mut program, &images.iter().zip(pieces.iter().map(|piece| piece.buffers[0])).collect::<Vec<_>>());
        let maps = self.layers.append(&mut program, &pieces);
        let scans: Vec<Scan> = (0..).zip(maps).map(|(job, scores)| Scan { scores, first_row: 0, job }).collect();
        self.painter.scan(&mut program, &scans, threshold);
        Ok(program)
    }
}

fn cells(candidates: Vec<Candidate>) -> Result<Cells> {
    let mut cells = Cells::default();
    candidates
        .into_iter()
        .try_for_each(|cell| cells.push(cell, &[]))
        .map_err(|error| out_of_memory(error.to_string()))?;
    Ok(cells)
}

fn tasks<'a>(jobs: &[Job<'a>]) -> Vec<Task<'a>> {
    let task = |job: &Job<'a>| {
        assert_eq!(job.pixels.size(), job.plan.sizes[0]);
        Task { input: Input::Host(job.pixels), plan: job.plan }
    };
    jobs.iter().map(task).collect()
}

impl faceloc_tensor::Program for GpuProgram {
    fn run(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Cells>> {
        let run = |jobs| self.run_tasks(&tasks(jobs), threshold, false)?.candidates.into_iter().map(cells).collect();
        let pixels: usize = jobs.iter().map(|job| job.plan.canvas.area()).sum();
        if pixels < LEAST_GROUPS * GROUP_PIXELS || jobs.len() < 2 * LEAST_GROUPS || self.gpu.0.options.threads < 4 {
            return run(jobs);
        }
        // While one half plans and launches a group, the other keeps the copying threads busy.
        let (first, second) = jobs.split_at(jobs.len() / 2);
        thread::scope(|scope| {
            let other = thread::Builder::new().spawn_scoped(scope, || run(second)).ok();
            let mut found: Vec<Cells> = run(first)?;
            found.extend(other.and_then(|other| other.join().ok()).unwrap_or_else(|| run(second))?);
            Ok(found)
        })
    }

    fn profile(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Stage>> {
        let mut stages: Vec<Stage> = Vec::new();
        for (part, time) in self.run_tasks(&tasks(jobs), threshold, true)?.times {
            match stages.iter_mut().find(|stage| stage.name == part.name()) {
                Some(stage) => stage.time += time,
                None => stages.push(Stage { name: part.name(), time }),
            }
        }
        Ok(stages)
    }
}
