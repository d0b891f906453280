//! A graph that runs on the best backend that works, and goes on with the next if that one fails.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc_cpu::CpuProgram;
use faceloc_tensor::{
    BackendError, Cells, DeviceImage, DeviceJob, ErrorKind, Graph, Job, KernelChoice, Program,
    RunOptions, Searched, Stage, Treatment,
};

use super::backend::{Backend, Skipped};
use super::choice::{Current, FallbackState};
use super::devices::{Devices, LoadContext};
use super::list::{Decoder, Entry};
use super::loaded::Loaded;
use super::request::Request;
use crate::cancel;
use crate::error::Error;
use crate::files::ImageFile;
use crate::names::Precision;
use crate::search::Search;
use crate::side_by_side::side_by_side;

/// A graph on a detector's devices.
pub struct Network {
    request: Request,
    graph: Graph,
    devices: Arc<Devices>,
    /// The graph on the CPU in f32. It judges the other tiers, and takes the images that are too
    /// large for them.
    reference: Arc<CpuProgram>,
    /// This lock is held while the next tier is chosen, which may include a trial. It is never
    /// held while a warning is logged, since Python's logger waits for a lock of its own.
    choice: Mutex<FallbackState>,
    has_warned_of_size: AtomicBool,
}

/// A graph with its weights packed for the CPU. Making one touches no other device and logs
/// nothing, so another thread can do that while a driver starts.
pub struct PackedGraph {
    pub graph: Graph,
    reference: CpuProgram,
}

impl PackedGraph {
    pub fn new(graph: Graph, request: Request, devices: &Devices) -> Result<Self, Error> {
        let reference = pack_for_cpu(&graph, request, devices)?;
        Ok(Self { graph, reference })
    }
}

fn pack_for_cpu(graph: &Graph, request: Request, devices: &Devices) -> Result<CpuProgram, Error> {
    let packed = devices
        .cpu()
        .load_for(request.isa(), graph, KernelChoice::Fastest);
    packed.map_err(|error| Error::Device(error.with_fix()))
}

/// What came of some work on a tier that has not failed.
enum Attempt<T> {
    Done(T),
    /// The images do not fit in the memory of the GPU's tier with this name.
    NoRoom(String, BackendError),
}

impl Network {
    /// Chooses a backend for a graph, and tests it.
    pub fn new(graph: Graph, request: Request, devices: &Arc<Devices>) -> Result<Self, Error> {
        let runtimes: Vec<&Entry> = request.runtimes().collect();
        Self::on_runtimes(&runtimes, graph, request, devices)
    }

    /// Does the same for a graph that has been packed for the CPU already.
    pub fn of_packed(
        packed: PackedGraph,
        request: Request,
        devices: &Arc<Devices>,
    ) -> Result<Self, Error> {
        let runtimes: Vec<&Entry> = request.runtimes().collect();
        Self::start(
            packed,
            FallbackState::new(&runtimes, request),
            request,
            devices,
        )
    }

    /// Chooses among these `runtimes`, in their order.
    pub(super) fn on_runtimes(
        runtimes: &[&Entry],
        graph: Graph,
        request: Request,
        devices: &Arc<Devices>,
    ) -> Result<Self, Error> {
        let pack = || pack_for_cpu(&graph, request, devices);
        let (reference, choice) = if request.allows_gpu() {
            // Starting a driver takes a while, and packing the CPU's weights need not wait for it.
            side_by_side(pack, || FallbackState::new(runtimes, request))
        } else {
            (pack(), FallbackState::new(runtimes, request))
        };
        let reference = reference?;
        Self::start(PackedGraph { graph, reference }, choice, request, devices)
    }

    fn start(
        PackedGraph { graph, reference }: PackedGraph,
        choice: FallbackState,
        request: Request,
        devices: &Arc<Devices>,
    ) -> Result<Self, Error> {
        let network = Self {
            request,
            devices: devices.clone(),
            reference: Arc::new(reference),
            graph,
            choice: Mutex::new(choice),
            has_warned_of_size: AtomicBool::new(false),
        };
        network.advance(network.choice());
        let loaded = network.loaded()?;
        let candidate = &loaded.candidate;
        if candidate.is_reference() && request.precision == Precision::Bf16 {
            log::warn!("running in f32, because no faster kernels in bf16 can be used here");
        }
        if candidate.hardware.info().is_software {
            log::warn!(
                "running on {}, which only imitates a GPU and is slow",
                candidate.describe()
            );
        }
        if !loaded.takes_jpegs()
            && let Some(library) = request.decoder.and_then(Decoder::library)
        {
            log::warn!(
                "decoding on the CPU, because {library} needs the GPU, and does not work with the {} kernels",
                candidate.kernels
            );
        }
        Ok(network)
    }

    /// The graph on the CPU, whatever runs now.
    pub fn cpu_program(&self) -> &CpuProgram {
        &self.reference
    }

    /// Whether no GPU runs the graph now.
    pub fn is_on_cpu(&self) -> bool {
        let choice = self.choice();
        choice
            .current
            .as_ref()
            .is_none_or(|current| current.candidate.is_cpu())
    }

    /// What runs now, and why the faster backends do not.
    pub fn describe(&self) -> Backend {
        let choice = self.choice();
        Backend {
            skipped: choice.skipped.clone(),
            ..choice
                .running()
                .unwrap_or_else(|| Backend::cpu(self.request.isa()))
        }
    }

    /// Why the graph runs where it does. If another graph has found the card broken since this one
    /// last ran, the next tier is loaded first.
    pub fn why_this_backend(&self) -> Result<String, Error> {
        let is_on_cpu = self.loaded()?.candidate.is_cpu();
        if !self.request.allows_cpu() || !self.request.allows_gpu() {
            return Ok("it was asked for".into());
        }
        let choice = self.choice();
        let mut reasons: Vec<&str> = choice.skipped.iter().map(|it| &*it.reason).collect();
        reasons.dedup();
        if is_on_cpu && !reasons.is_empty() {
            return Ok(format!("no GPU is used: {}", reasons.join("; ")));
        }
        Ok("it is the fastest device that passed the self-test".into())
    }

    /// The cells of each job that score above `threshold`, from whichever backend gets to the end.
    pub fn run(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Cells>, Error> {
        let run = |loaded: &Loaded, options: RunOptions<'_>| loaded.program.run(jobs, options);
        let (tier, error) = match self.attempt(threshold, run)? {
            Attempt::Done(cells) => return Ok(cells),
            Attempt::NoRoom(tier, error) => (tier, error),
        };
        if jobs.len() > 1 {
            let (first_half, second_half) = jobs.split_at(jobs.len() / 2);
            let mut cells = self.run(first_half, threshold)?;
            cells.extend(self.run(second_half, threshold)?);
            return Ok(cells);
        }
        if !self.request.allows_cpu() {
            return Err(Error::TooLarge(error.with_fix()));
        }
        self.warn_of_size(&tier, &error);
        run_on_cpu(threshold, |options| self.reference.run(jobs, options))
    }

    /// Works like [`Self::run`], but for a search whose faces go to an encoder it passes over a
    /// tier in bf16 that nobody has asked for.
    pub fn run_for(
        &self,
        search: Search,
        jobs: &[Job<'_>],
        threshold: f32,
    ) -> Result<Vec<Cells>, Error> {
        let is_chosen = self.request.precision == Precision::Bf16 || self.request.kernels.is_some();
        if search.is_for_encoder && !is_chosen && self.loaded()?.candidate.is_cpu() {
            return run_on_cpu(threshold, |options| self.reference.run(jobs, options));
        }
        self.run(jobs, threshold)
    }

    /// Runs images where they are. If the result is `None`, the caller brings their pixels to the
    /// host and calls [`Self::run`].
    pub fn run_in_place(
        &self,
        jobs: &[DeviceJob<'_>],
        threshold: f32,
    ) -> Result<Option<Vec<Searched>>, Error> {
        self.offer(threshold, |loaded, options| {
            loaded.run_in_place(jobs, options)
        })
    }

    /// Runs a file that the backend takes undecoded. If the result is `None`, the caller decodes
    /// the file and calls [`Self::run`].
    pub fn run_file(
        &self,
        file: &ImageFile,
        treatment: Treatment<'_>,
        threshold: f32,
    ) -> Result<Option<Searched>, Error> {
        self.offer(threshold, |loaded, options| {
            loaded.run_file(file, self.request.decoder, treatment, options)
        })
    }

    /// Refuses a caller's frame that is on another card than the one in use. Taking it through the
    /// host would work, but many times more slowly than the caller expects.
    pub fn check_card_of(&self, frame: &dyn DeviceImage) -> Result<(), Error> {
        let choice = self.choice();
        let Some(Current { candidate, .. }) = &choice.current else {
            return Ok(());
        };
        let theirs = frame.device();
        let ours = candidate.device.to_string();
        // The name of a frame's device is a runtime and a number. Any other runtime takes the frame
        // through the host.
        let is_same_runtime = theirs.split(':').next() == Some(candidate.runtime);
        if !is_same_runtime || ours == theirs {
            return Ok(());
        }
        Err(Error::InvalidInput(format!(
            "the frame is in the memory of {theirs}, and faceloc runs on {ours}; set the device \
             to {theirs}, or move the frame"
        )))
    }

    /// Runs `work` that the backend may pass over, as it does if it has no room for it.
    fn offer<T>(
        &self,
        threshold: f32,
        work: impl Fn(&Loaded, RunOptions<'_>) -> Result<Option<T>, BackendError>,
    ) -> Result<Option<T>, Error> {
        match self.attempt(threshold, work)? {
            Attempt::Done(result) => Ok(result),
            Attempt::NoRoom(..) => Ok(None),
        }
    }

    /// The time that each stage of the current backend takes.
    pub fn profile(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Stage>, Error> {
        match self.attempt(threshold, |loaded, options| {
            loaded.program.profile(jobs, options)
        })? {
            Attempt::Done(stages) => Ok(stages),
            Attempt::NoRoom(_, error) => Err(Error::TooLarge(error.with_fix())),
        }
    }

    /// Runs `work` on the current tier, and again on the next for as long as they fail.
    fn attempt<T>(
        &self,
        threshold: f32,
        work: impl Fn(&Loaded, RunOptions<'_>) -> Result<T, BackendError>,
    ) -> Result<Attempt<T>, Error> {
        let flag = cancel::current_flag();
        let options = RunOptions {
            threshold,
            cancel: flag.as_deref(),
        };
        loop {
            cancel::check()?;
            let loaded = self.loaded()?;
            let error = match work(&loaded, options) {
                Ok(result) => return Ok(Attempt::Done(result)),
                Err(error) => error,
            };
            match error.kind {
                ErrorKind::Failed => self.move_on_from(loaded, error),
                ErrorKind::OutOfMemory if !loaded.candidate.is_cpu() => {
                    return Ok(Attempt::NoRoom(loaded.candidate.name(), error));
                }
                ErrorKind::OutOfMemory | ErrorKind::Cancelled => return Err(cpu_error(error)),
            }
        }
    }

    /// The program in use. Fails if every tier that the request allows has failed.
    fn loaded(&self) -> Result<Arc<Loaded>, Error> {
        loop {
            let mut choice = self.choice();
            let Some(current) = &choice.current else {
                return Err(self.unusable(choice.cause.as_ref()));
            };
            if let Some(loaded) = current.loaded.upgrade() {
                return Ok(loaded);
            }
            choice.retry_current();
            self.advance(choice);
        }
    }

    /// Frees the device that a program has failed on, and moves to the next tier that works.
    fn move_on_from(&self, loaded: Arc<Loaded>, error: BackendError) {
        // The device cannot be freed while this thread holds the program.
        let failed = Arc::downgrade(&loaded);
        drop(loaded);
        let mut choice = self.choice();
        // Several threads may meet one failure, and the first moves on for all.
        if choice
            .current
            .as_ref()
            .is_some_and(|current| current.loaded.ptr_eq(&failed))
        {
            self.devices.close_after_failure(&failed);
            choice.give_up_current(error);
            self.advance(choice);
        }
    }

    /// Loads the next tier that works, and says so if anything has gone wrong.
    fn advance(&self, mut choice: MutexGuard<'_, FallbackState>) {
        let announcement = choice.advance(LoadContext {
            graph: &self.graph,
            devices: &self.devices,
            reference: &self.reference,
        });
        drop(choice);
        if let Some((level, message)) = announcement {
            log::log!(level, "{message}");
        }
    }

    fn choice(&self) -> MutexGuard<'_, FallbackState> {
        self.choice.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unusable(&self, cause: Option<&BackendError>) -> Error {
        let asked = match self.request.kernels {
            Some(kernels) => kernels.to_string(),
            None => self.request.device.to_string(),
        };
        let cause = cause.map_or("it has failed".into(), BackendError::with_fix);
        Error::Device(format!("{asked} cannot be used: {cause}"))
    }

    fn warn_of_size(&self, tier: &str, error: &BackendError) {
        if self.has_warned_of_size.swap(true, Ordering::Relaxed) {
            return;
        }
        let what = format!("{tier} for large images");
        self.choice().skipped.push(Skipped::new(what, error));
        log::warn!(
            "images that do not fit on the GPU run on the CPU: {}",
            error.with_fix()
        );
    }
}

/// Runs `work` on a CPU program, with the options for a threshold and this thread's cancel token.
pub fn run_on_cpu<T>(
    threshold: f32,
    work: impl FnOnce(RunOptions<'_>) -> Result<T, BackendError>,
) -> Result<T, Error> {
    cancel::check()?;
    let flag = cancel::current_flag();
    work(RunOptions {
        threshold,
        cancel: flag.as_deref(),
    })
    .map_err(cpu_error)
}

/// Once a graph is loaded, the CPU can only be cancelled or run out of memory.
fn cpu_error(error: BackendError) -> Error {
    if error.kind == ErrorKind::Cancelled {
        return Error::Cancelled;
    }
    Error::OutOfMemory(error.with_fix())
}
