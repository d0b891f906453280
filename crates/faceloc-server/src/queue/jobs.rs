//! What the workers do.
//!
//! A worker takes a job as soon as it is free, so nothing waits for a batch to fill. On a GPU, the
//! searches of all workers that meet at the card run together. On the CPU, a worker that finds more
//! jobs waiting encodes the faces of several together.

use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use faceloc::internal::DetectorInternals;
use faceloc::internal::pipeline::{MemoryBudget, Progress, Work};
use faceloc::{CancelToken, Error, ImageFile, Search};
use faceloc_rows::Found;
use faceloc_scan::{PostponedPhoto, Scanner};
use parking_lot::Mutex;

/// Faces wait for those of a later image only if its search is no larger than this, and only if
/// they have not waited so long already.
const MOST_PIXELS_TO_WAIT_FOR: usize = 4 << 20;
const LONGEST_WAIT: Duration = Duration::from_millis(100);

/// Work with a result of any type. It returns what sends that result.
pub type Call = Box<dyn FnOnce(&MemoryBudget) -> Sending + Send>;
pub type Sending = Box<dyn FnOnce() + Send>;

pub struct Job {
    pub kind: JobKind,
    /// It is cancelled once nobody waits for the result.
    pub cancel: CancelToken,
}

pub enum JobKind {
    Search {
        scanner: Scanner,
        file: Arc<ImageFile>,
        search: Search,
        /// How many pixels the search covers.
        pixels: usize,
    },
    /// A worker sees a job only by reference, and the lock lets it take the call out.
    Call(Mutex<Option<Call>>),
}

pub enum Output {
    Searched(Result<Found, Error>),
    Called(Sending),
    Cancelled,
}

/// A searched image whose faces wait for those of others.
pub struct Waiting {
    scanner: Scanner,
    photo: PostponedPhoto,
    since: Instant,
}

pub struct Jobs;

impl Work<Job> for Jobs {
    type Output = Output;
    type Postponed = Waiting;

    fn run(&self, job: &Job, budget: &MemoryBudget) -> Progress<Output, Self::Postponed> {
        if job.cancel.is_cancelled() {
            return Progress::Done(Output::Cancelled);
        }
        job.cancel.run(|| match &job.kind {
            JobKind::Search {
                scanner,
                file,
                search,
                ..
            } => match scanner.begin_file(file, *search, budget) {
                Ok(Progress::Postponed(photo)) => Progress::Postponed(Waiting {
                    scanner: scanner.clone(),
                    photo,
                    since: Instant::now(),
                }),
                Ok(Progress::Done(found)) => Progress::Done(Output::Searched(Ok(found))),
                Err(error) => Progress::Done(Output::Searched(Err(error))),
            },
            JobKind::Call(call) => {
                let call = call.lock().take();
                Progress::Done(call.map_or(Output::Cancelled, |call| Output::Called(call(budget))))
            }
        })
    }

    fn fills_a_batch(&self, batch: &[Waiting]) -> bool {
        let is_overdue = batch.iter().any(|it| it.since.elapsed() >= LONGEST_WAIT);
        is_overdue || PostponedPhoto::fill_a_batch(batch.iter().map(|it| &it.photo))
    }

    fn may_join_a_batch(&self, job: &Job) -> bool {
        let JobKind::Search {
            scanner, pixels, ..
        } = &job.kind
        else {
            return false;
        };
        let has_chips = scanner.detector().has_chips(scanner.options().details);
        has_chips && *pixels <= MOST_PIXELS_TO_WAIT_FOR
    }

    fn finish(&self, batch: &[Waiting]) -> Vec<Output> {
        let mut outputs = Vec::with_capacity(batch.len());
        for together in batch.chunk_by(|a, b| ptr::eq(a.scanner.detector(), b.scanner.detector())) {
            let scanner = &together[0].scanner;
            let photos: Vec<&PostponedPhoto> = together.iter().map(|it| &it.photo).collect();
            outputs.extend(
                scanner
                    .finish_files(&photos)
                    .into_iter()
                    .map(Output::Searched),
            );
        }
        outputs
    }

    fn ran_short(&self, output: &Output) -> bool {
        matches!(output, Output::Searched(Err(error)) if error.is_shortage())
    }
}
