//! Shares the threads among images and among the regions of one image.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use faceloc_tensor::{BackendError, Candidate, Cells, Chain, Job, Pixels, Program, Size, Stage};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::blank;
use crate::buffer::Buffer;
use crate::conv::{self, Layer};
use crate::pyramid::Pyramid;
use crate::regions::{self, Region};
use crate::simd::Simd;
use crate::stream::{Image, Stream};
use crate::upsample::upsample;

/// A batch works on images of at most this many upsampled pixels at once, and on at least one. Each takes about ten
/// bytes; a thread without an image of its own helps with another's.
const PIXELS_AT_ONCE: usize = 64 << 20;

/// The most floats that stay allocated for the pyramids of later images.
const KEPT_STORE_FLOATS: usize = 64 << 20;

pub struct Engine<S: Simd> {
    simd: S,
    network: Chain,
    layers: Vec<Layer>,
    blank_values: Vec<Vec<f32>>,
    threads: usize,
    /// Started on first use. Without one, as where the system allows no more threads, the caller does the work.
    pool: OnceLock<Option<ThreadPool>>,
    /// Images under way, from all callers.
    busy: AtomicUsize,
    streams: Mutex<Vec<Stream>>,
    stores: Mutex<Vec<Buffer>>,
}

/// What one image gave, and the time that went into upsampling and into each map.
#[derive(Default)]
struct Outcome {
    candidates: Vec<Candidate>,
    times: Vec<Duration>,
}

impl<S: Simd> Engine<S> {
    pub fn new(simd: S, network: &Chain, threads: usize) -> Self {
        let layers = conv::pack(simd, &network.layers);
        Self {
            simd,
            network: network.clone(),
            blank_values: blank::values(network, &layers),
            layers,
            threads: threads.max(1),
            pool: OnceLock::new(),
            busy: AtomicUsize::new(0),
            streams: Mutex::default(),
            stores: Mutex::default(),
        }
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let builder = || ThreadPoolBuilder::new().num_threads(self.threads).thread_name(|n| format!("faceloc-cpu-{n}"));
        self.pool.get_or_init(|| (self.threads > 1).then(|| builder().build().ok()).flatten()).as_ref()
    }

    /// Runs one image on this thread, or cut up for `threads` threads of the pool.
    fn detect(&self, job: Job<'_>, threshold: f32, threads: usize) -> Outcome {
        match (threads > 1).then(|| self.pool()).flatten() {
            Some(pool) => pool.install(|| self.detect_here(job, threshold, threads)),
            None => self.detect_here(job, threshold, 1),
        }
    }

    fn detect_here(&self, Job { pixels, plan }: Job<'_>, threshold: f32, threads: usize) -> Outcome {
        let mut sizes = vec![plan.canvas];
        self.network.layers.iter().for_each(|layer| sizes.push(layer.output(sizes[sizes.len() - 1])));
        let map = sizes[sizes.len() - 1];
        if map.area() == 0 {
            return Outcome::default();
        }
        let start = Instant::now();
        let mut upsampled: Option<(Vec<u8>, Size)> = None;
        for &size in &plan.sizes[1..] {
            upsampled = Some((upsample(self.simd, latest(&upsampled, pixels), size, threads > 1), size));
        }
        let mut times = vec![Duration::ZERO; sizes.len() + 1];
        times[0] = start.elapsed();

        let mut store = lock(&self.stores).pop().unwrap_or_default();
        let blank_columns = blank::columns(plan, &self.layers, &sizes);
        let image = Image {
            pyramid: Pyramid::new(
                self.simd,
                latest(&upsampled, pixels),
                self.network.mean,
                plan,
                &mut store,
                threads > 1,
            ),
            layers: &self.layers,
            sizes: &sizes,
            blank_values: &self.blank_values,
            blank_columns: &blank_columns,
            outputs: self.network.outputs(),
        };
        times[1] = start.elapsed() - times[0];

        let regions = regions::cut(map, plan.canvas, &blank_columns[blank_columns.len() - 1], threads);
        let run = |region: &Region| {
            let mut stream = lock(&self.streams).pop().unwrap_or_default();
            let outcome = Outcome { candidates: stream.run(&image, region, threshold), times: stream.times.clone() };
            lock(&self.streams).push(stream);
            outcome
        };
        let parts: Vec<Outcome> = match threads {
            1 => regions.iter().map(run).collect(),
            _ => regions.par_iter().with_max_len(1).map(run).collect(),
        };
        let mut candidates = Vec::new();
        for part in parts {
            candidates.extend(part.candidates);
            times[1..]
                .iter_mut()
                .zip(part.times)
                .for_each(|(sum, time)| *sum += time / threads.min(regions.len()) as u32);
        }
        let mut stores = lock(&self.stores);
        if store.len() + stores.iter().map(|kept| kept.len()).sum::<usize>() <= KEPT_STORE_FLOATS {
            stores.push(store);
        }
        Outcome { candidates, times }
    }

    /// Runs a batch in `lanes` lanes, each taking the next image when it is free.
    fn run_lanes(&self, jobs: &[Job<'_>], threshold: f32, lanes: usize) -> Vec<Vec<Candidate>> {
        let (next, results) = (AtomicUsize::new(0), Mutex::new(vec![Vec::new(); jobs.len()]));
        let lane = || {
            loop {
                let index = next.fetch_add(1, Relaxed);
                let Some(&job) = jobs.get(index) else { break };
                // Cutting an image up repeats work along the cuts, so it gets only the threads that would be idle.
                let others = self.busy.load(Relaxed).saturating_sub(lanes);
                let threads = self.threads.div_ceil(others + lanes.min(jobs.len() - index));
                let found = self.detect(job, threshold, threads).candidates;
                lock(&results)[index] = found;
            }
        };
        match (lanes > 1).then(|| self.pool()).flatten() {
            Some(pool) => pool.scope(|scope| (0..lanes).for_each(|_| scope.spawn(|_| lane()))),
            None => lane(),
        }
        results.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S: Simd> Program for Engine<S> {
    fn run(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Cells>, BackendError> {
        let largest = jobs.iter().map(|job| job.plan.levels[0].size.area()).max().unwrap_or(1);
        let lanes = (PIXELS_AT_ONCE / largest).min(jobs.len()).clamp(1, self.threads);
        self.busy.fetch_add(lanes, Relaxed);
        let results = self.run_lanes(jobs, threshold, lanes);
        self.busy.fetch_sub(lanes, Relaxed);
        let cells = |candidates: Vec<Candidate>| {
            let mut cells = Cells::default();
            candidates.into_iter().try_for_each(|cell| cells.push(cell, &[])).map(|()| cells)
        };
        results
            .into_iter()
            .map(cells)
            .collect::<Result<_, _>>()
            .map_err(|error| BackendError::out_of_memory(error.to_string()))
    }

    fn profile(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Stage>, BackendError> {
        let layers = (1..=self.layers.len()).map(|layer| format!("layer {layer}"));
        let names = ["upsample".to_owned(), "pyramid".to_owned()].into_iter().chain(layers);
        let mut stages: Vec<Stage> = names.map(|name| Stage { name, time: Duration::ZERO }).collect();
        for &job in jobs {
            let times = self.detect(job, threshold, self.threads).times;
            stages.iter_mut().zip(times).for_each(|(stage, time)| stage.time += time);
        }
        Ok(stages)
    }
}

fn latest<'a>(upsampled: &'a Option<(Vec<u8>, Size)>, original: Pixels<'a>) -> Pixels<'a> {
    upsampled.as_ref().and_then(|(bytes, size)| Pixels::rgb(bytes, *size)).unwrap_or(original)
}

/// These locks guard lists that a panic cannot leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
