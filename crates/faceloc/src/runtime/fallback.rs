//! The one place that decides what runs: the first GPU tier that passes its self-test, the next when that fails in
//! mid-run, and in the end the CPU.

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use faceloc_cpu::{Cpu, CpuProgram};
use faceloc_cuda::{Driver, Tier};
use faceloc_tensor::{BackendError, Cells, Graph, Job, Plan, Program, Runtime, Stage};

use super::choice::{GpuOption, gpu_options};
use super::gpu::{OpenCards, Trusted};
use super::{Backend, Request, Skipped, fork};
use crate::error::with_fix;
use crate::{Decoder, Error, ImageFile};

/// A graph on the best backend that works.
pub struct Fallback {
    request: Request,
    graph: Graph,
    cpu: CpuProgram,
    /// It is held while the next tier is chosen, which waits for no pool, and never while anything is logged.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    current: Option<Arc<Trusted>>,
    untried: VecDeque<GpuOption>,
    /// For the first choice alone.
    cards: OpenCards,
    skipped: Vec<Skipped>,
    /// The best account of why no GPU runs.
    cause: Option<BackendError>,
    warned_of_size: bool,
}

/// What failed, and why.
type Failure = (String, BackendError);

/// What came of some work that was meant for a GPU.
enum Attempt<T> {
    Done(T),
    /// It does not fit on this tier, which is otherwise fine.
    NoRoom(Failure),
    NoGpu,
}

impl Fallback {
    /// `cards` are used as they are, if the graph comes to run on one of them.
    pub fn new(graph: Graph, request: Request, cards: OpenCards) -> Result<Self, Error> {
        let (driver, cpu) = start(&graph, request);
        let cpu = cpu.map_err(|error| Error::Device(with_fix(&error)))?;
        let fallback = Self {
            request,
            graph,
            cpu,
            state: Mutex::new(State {
                cards,
                ..State::default()
            }),
        };
        let mut state = fallback.state();
        match driver.map(|driver| gpu_options(request, &driver)) {
            Some(Ok(options)) => {
                state.untried = options.into();
                fallback.advance(state, None);
            }
            Some(Err(error)) => fallback.advance(state, Some(("cuda".into(), error))),
            None => {
                let absent = BackendError::new("no NVIDIA driver is installed")
                    .fix("install it, if there is an NVIDIA card");
                state
                    .skipped
                    .extend(request.allows_gpu().then(|| Skipped::new("cuda", &absent)));
                state.cause = Some(absent);
                drop(state);
            }
        }
        if fallback.gpu()?.is_none() && request.decoder == Some(Decoder::Nvjpeg) {
            log::warn!("decoding on the CPU, because nvJPEG needs the GPU");
        }
        Ok(fallback)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The GPU in use, or `None` for the CPU. Fails if there is no GPU and the CPU is not allowed.
    fn gpu(&self) -> Result<Option<Arc<Trusted>>, Error> {
        let state = self.state();
        if state.current.is_some() || self.request.allows_cpu() {
            return Ok(state.current.clone());
        }
        let asked = self
            .request
            .kernels
            .map_or(self.request.device.to_string(), |kernels| {
                kernels.to_string()
            });
        let cause = state
            .cause
            .as_ref()
            .map_or("it has failed".into(), with_fix);
        Err(Error::Device(format!("{asked} cannot be used: {cause}")))
    }

    /// The card in use, for another graph to share.
    pub fn open_cards(&self) -> OpenCards {
        self.state()
            .current
            .as_deref()
            .map(OpenCards::of)
            .unwrap_or_default()
    }

    /// The graph on the CPU, whatever runs now.
    pub fn cpu_program(&self) -> &CpuProgram {
        &self.cpu
    }

    pub fn is_on_cpu(&self) -> bool {
        self.state().current.is_none()
    }

    pub fn describe(&self) -> Backend {
        let state = self.state();
        Backend {
            skipped: state.skipped.clone(),
            ..self.running(&state)
        }
    }

    fn running(&self, state: &State) -> Backend {
        state
            .current
            .as_ref()
            .map_or(Backend::cpu(self.request.isa()), |current| {
                current.option.describe()
            })
    }

    /// Moves to the next tier that works, after `failure` if there was one, and says so once if anything is wrong.
    fn advance(&self, mut state: MutexGuard<'_, State>, failure: Option<Failure>) {
        state.current = None;
        state.skipped.extend(
            failure
                .as_ref()
                .map(|(what, error)| Skipped::new(what, error)),
        );
        let (later_failure, refusal) = self.choose(&mut state);
        let failure = failure.or(later_failure);
        let running = self.running(&state);
        if state.current.is_some() {
            drop(state);
            return match failure {
                Some((what, error)) => log::warn!(
                    "running on {running}, because {what} failed: {}",
                    with_fix(&error)
                ),
                None => log::debug!("running on {running}"),
            };
        }
        let cause = failure.map(|(_, error)| error).or(refusal);
        state.cause.clone_from(&cause);
        drop(state);
        if let Some(cause) = cause.filter(|_| self.request.allows_cpu()) {
            log::warn!(
                "running on {running}, because the GPU cannot be used: {}",
                with_fix(&cause)
            );
        }
    }

    /// Tries tiers until one works. Returns the first that failed, and the best reason why others did not apply.
    fn choose(&self, state: &mut State) -> (Option<Failure>, Option<BackendError>) {
        let mut cards = std::mem::take(&mut state.cards);
        let mut failure = None;
        let mut refusal = None;
        while let Some(option) = state.untried.pop_front() {
            if let Err(error) = faceloc_cuda::check(&option.choice, &self.graph) {
                state.skipped.push(Skipped::new(option.name(), &error));
                // What rules out the least demanding tier rules out the card.
                if option.choice.tier == Tier::Sm30 || refusal.is_none() {
                    refusal = Some(error);
                }
                continue;
            }
            match cards.try_tier(&option, &self.graph, self.request, &self.cpu) {
                Ok(trusted) => {
                    state.current = Some(Arc::new(trusted));
                    break;
                }
                Err(error) => {
                    state.skipped.push(Skipped::new(option.name(), &error));
                    failure.get_or_insert((option.name(), error));
                }
            }
        }
        (failure, refusal)
    }

    /// Runs `work` on the current tier, and again on the next for as long as they fail.
    fn on_gpu<T>(
        &self,
        work: impl Fn(&Trusted) -> Result<T, BackendError>,
    ) -> Result<Attempt<T>, Error> {
        while let Some(trusted) = self.gpu()? {
            let failure = match work(&trusted) {
                Ok(result) => return Ok(Attempt::Done(result)),
                Err(error) if error.out_of_memory => {
                    return Ok(Attempt::NoRoom((trusted.option.name(), error)));
                }
                Err(error) => (trusted.option.name(), error),
            };
            // Several threads may see one failure; the first moves on for all.
            let state = self.state();
            if state
                .current
                .as_ref()
                .is_some_and(|current| Arc::ptr_eq(current, &trusted))
            {
                drop(trusted);
                self.advance(state, Some(failure));
            }
        }
        Ok(Attempt::NoGpu)
    }

    /// The cells of each job, from whichever backend gets to the end of it.
    pub fn run(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Cells>, Error> {
        match self.on_gpu(|trusted| trusted.program.run(jobs, threshold))? {
            Attempt::Done(cells) => return Ok(cells),
            Attempt::NoRoom(_) if jobs.len() > 1 => {
                let (first, second) = jobs.split_at(jobs.len() / 2);
                let mut cells = self.run(first, threshold)?;
                cells.extend(self.run(second, threshold)?);
                return Ok(cells);
            }
            Attempt::NoRoom((_, error)) if !self.request.allows_cpu() => {
                return Err(Error::TooLarge(with_fix(&error)));
            }
            Attempt::NoRoom(failure) => self.warn_of_size(failure),
            Attempt::NoGpu => {}
        }
        self.cpu.run(jobs, threshold).map_err(on_cpu)
    }

    /// The cells of a file that a GPU takes undecoded. With `None` the caller decodes the file, and calls [`Self::run`].
    pub fn run_file(
        &self,
        file: &ImageFile,
        plan: &Plan,
        threshold: f32,
    ) -> Result<Option<Cells>, Error> {
        match self
            .on_gpu(|trusted| trusted.run_file(file, self.request.decoder, plan, threshold))?
        {
            Attempt::Done(cells) => Ok(cells),
            Attempt::NoRoom(_) | Attempt::NoGpu => Ok(None),
        }
    }

    /// What each stage of the current backend takes.
    pub fn profile(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Stage>, Error> {
        match self.on_gpu(|trusted| trusted.program.profile(jobs, threshold))? {
            Attempt::Done(stages) => Ok(stages),
            Attempt::NoRoom((_, error)) => Err(Error::TooLarge(with_fix(&error))),
            Attempt::NoGpu => self.cpu.profile(jobs, threshold).map_err(on_cpu),
        }
    }

    fn warn_of_size(&self, (what, error): Failure) {
        let mut state = self.state();
        if !std::mem::replace(&mut state.warned_of_size, true) {
            state
                .skipped
                .push(Skipped::new(format!("{what} for large images"), &error));
            drop(state);
            log::warn!(
                "images that do not fit on the GPU run on the CPU: {}",
                with_fix(&error)
            );
        }
    }
}

/// Starts the driver if a GPU is allowed. That takes a while, and packing the CPU's weights need not wait for it.
fn start(graph: &Graph, request: Request) -> (Option<Driver>, Result<CpuProgram, BackendError>) {
    let pack = || Cpu::new(request.isa(), request.threads).load(graph);
    if !request.allows_gpu() {
        return (None, pack());
    }
    thread::scope(|scope| {
        let packing = thread::Builder::new().spawn_scoped(scope, pack);
        let driver = fork::probe();
        match packing {
            Ok(thread) => (
                driver,
                thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
            ),
            Err(_) => (driver, pack()),
        }
    })
}

/// Once a graph is loaded, the CPU can only run out of memory.
pub fn on_cpu(error: BackendError) -> Error {
    Error::OutOfMemory(with_fix(&error))
}
