//! The one place that decides what runs: the first GPU tier that passes its self-test, the next when that fails in
//! mid-run, and in the end the CPU.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use faceloc_cuda::{Driver, Gpu, JpegDecoder, Tier};
use faceloc_tensor::{BackendError, Candidate, Cells, Job, Program as Engine};

use crate::backends::{Backend, GpuOption, Request, Skipped, kernels};
use crate::dat::Mmod;
use crate::error::with_fix;
use crate::self_test;
use crate::{Device, Error, Precision};

/// A tier that has passed its self-test.
pub struct Trusted {
    pub jpeg: OnceLock<Option<JpegDecoder>>,
    pub gpu: Gpu,
    option: GpuOption,
}

#[derive(Default)]
struct State {
    current: Option<Arc<Trusted>>,
    untried: VecDeque<GpuOption>,
    skipped: Vec<Skipped>,
    /// The best account of why no GPU runs.
    cause: Option<BackendError>,
    warned_of_size: bool,
}

impl State {
    fn skip(&mut self, what: String, error: &BackendError) {
        self.skipped.push(skipped(what, error));
    }
}

pub struct Fallback {
    request: Request,
    model: Arc<Mmod>,
    cpu: Box<dyn Engine>,
    state: Mutex<State>,
}

impl Fallback {
    pub fn new(model: Arc<Mmod>, request: Request) -> Result<Self, Error> {
        request.check()?;
        // The driver takes a while to start, and packing the CPU's weights need not wait for it.
        let (driver, cpu) = std::thread::scope(|scope| {
            let pack = || cpu_program(&model, request, request.threads);
            let packing =
                request.allows_gpu().then(|| std::thread::Builder::new().spawn_scoped(scope, pack).ok()).flatten();
            let driver = request.allows_gpu().then(Driver::probe);
            (driver, packing.and_then(|thread| thread.join().ok()).unwrap_or_else(pack))
        });
        let fallback = Self { request, model, cpu: cpu?, state: Mutex::default() };
        let mut state = fallback.state();
        match driver.map(|driver| driver.map(|driver| request.gpu_options(&driver))) {
            None => {}
            Some(None) => {
                let absent =
                    BackendError::new("no NVIDIA driver is installed").fix("install it, if there is an NVIDIA card");
                state.skip("cuda".into(), &absent);
                state.cause = Some(absent);
            }
            Some(Some(options)) => {
                let failure = options.map(|options| state.untried = options.into()).err();
                fallback.advance(&mut state, failure.map(|error| ("cuda".into(), error)));
            }
        }
        drop(state);
        fallback.gpu()?;
        Ok(fallback)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The GPU in use, or `None` for the CPU. Fails if there is no GPU and the CPU is not allowed.
    pub fn gpu(&self) -> Result<Option<Arc<Trusted>>, Error> {
        let state = self.state();
        match (&state.current, &state.cause) {
            (None, Some(cause)) if !self.request.allows_cpu() => {
                let asked = self.request.kernels.map_or(self.request.device.to_string(), |kernels| kernels.to_string());
                Err(Error::Device(format!("{asked} cannot be used: {}", with_fix(cause))))
            }
            (current, _) => Ok(current.clone()),
        }
    }

    pub fn cpu(&self) -> &dyn Engine {
        &*self.cpu
    }

    pub fn describe(&self) -> Backend {
        self.describe_state(&self.state())
    }

    fn describe_state(&self, state: &State) -> Backend {
        let skipped = state.skipped.clone();
        let Some(current) = &state.current else {
            let kernels = kernels(self.request.isa().name());
            return Backend {
                device: Device::Cpu,
                device_name: "CPU".into(),
                kernels,
                precision: Precision::F32,
                skipped,
            };
        };
        Backend { skipped, ..current.option.describe() }
    }

    /// Moves to the next tier that works, after `failure` if there was one, and says so once if anything is wrong.
    fn advance(&self, state: &mut State, mut failure: Option<(String, BackendError)>) {
        state.current = None;
        if let Some((what, error)) = &failure {
            state.skip(what.clone(), error);
        }
        // Each context is kept until the choice is made: starting one for each tier would take a second each time.
        let (mut refusal, mut contexts) = (None, Vec::new());
        while state.current.is_none()
            && let Some(option) = state.untried.pop_front()
        {
            if let Err(error) = Gpu::check(&option.choice, &self.model.network) {
                state.skip(option.name(), &error);
                // What rules out the least demanding tier rules out the card.
                if option.choice.tier == Tier::Sm30 || refusal.is_none() {
                    refusal = Some(error);
                }
                continue;
            }
            let opened = Gpu::hold_context(&option.card).and_then(|context| {
                contexts.push(context);
                open_and_test(&option, &self.model, self.request, self.cpu())
            });
            match opened {
                Ok(gpu) => state.current = Some(Arc::new(Trusted { jpeg: OnceLock::new(), gpu, option })),
                Err(error) => {
                    state.skip(option.name(), &error);
                    failure.get_or_insert((option.name(), error));
                }
            }
        }
        let running = self.describe_state(state);
        match (&state.current, failure) {
            (Some(_), None) => log::debug!("running on {running}"),
            (Some(_), Some((what, error))) => {
                log::warn!("running on {running}, because {what} failed: {}", with_fix(&error))
            }
            (None, failure) => {
                state.cause = failure.map(|(_, error)| error).or(refusal);
                if let Some(cause) = state.cause.as_ref().filter(|_| self.request.allows_cpu()) {
                    log::warn!("running on {running}, because the GPU cannot be used: {}", with_fix(cause));
                }
            }
        }
    }

    /// The candidates of each job, from whichever backend gets to the end of it.
    pub fn run(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Vec<Candidate>>, Error> {
        while let Some(trusted) = self.gpu()? {
            let error = match trusted.gpu.run(jobs, threshold) {
                Ok(cells) => return Ok(cells.into_iter().map(Cells::into_candidates).collect()),
                Err(error) => error,
            };
            if error.out_of_memory && jobs.len() > 1 {
                let (first, second) = jobs.split_at(jobs.len() / 2);
                return Ok([self.run(first, threshold)?, self.run(second, threshold)?].concat());
            }
            let mut state = self.state();
            if error.out_of_memory {
                if !self.request.allows_cpu() {
                    return Err(error.into());
                }
                if !std::mem::replace(&mut state.warned_of_size, true) {
                    log::warn!("images that do not fit on the GPU run on the CPU: {}", with_fix(&error));
                    state.skip(format!("{} for large images", trusted.option.name()), &error);
                }
                break;
            }
            // Several threads may see one failure; the first moves on for all.
            if state.current.as_ref().is_some_and(|current| Arc::ptr_eq(current, &trusted)) {
                let what = trusted.option.name();
                drop(trusted);
                self.advance(&mut state, Some((what, error)));
            }
        }
        Ok(self.cpu.run(jobs, threshold)?.into_iter().map(Cells::into_candidates).collect())
    }
}

fn skipped(what: String, error: &BackendError) -> Skipped {
    Skipped { what, reason: error.reason.clone(), fix: error.fix.clone() }
}

fn open_and_test(option: &GpuOption, model: &Mmod, request: Request, cpu: &dyn Engine) -> Result<Gpu, BackendError> {
    let options = faceloc_cuda::Options { memory: request.gpu_memory, threads: request.threads };
    let gpu = Gpu::open(&option.card, &option.choice, &model.network, options)?;
    self_test::check(model, &gpu, cpu, option.choice.half).map(|()| gpu)
}

/// Every tier that a request allows, with the reason if it cannot be trusted. `None` if there is no card.
pub fn try_each(model: &Mmod, request: Request) -> Option<Vec<(Backend, Option<Skipped>)>> {
    let (options, cpu) = (request.gpu_options(&Driver::probe()?).ok()?, cpu_program(model, request, 1).ok()?);
    let failure = |option: &GpuOption| {
        open_and_test(option, model, request, &*cpu).err().map(|error| skipped(option.name(), &error))
    };
    Some(options.iter().map(|option| (option.describe(), failure(option))).collect())
}

fn cpu_program(model: &Mmod, request: Request, threads: usize) -> Result<Box<dyn Engine>, BackendError> {
    let cpu = faceloc_cpu::Cpu::new(request.isa(), threads);
    Ok(Box::new(faceloc_tensor::Runtime::load(&cpu, &model.network.clone().into())?))
}
