//! What the workers do.
//!
//! A worker takes a job as soon as it is free, so nothing waits for a batch to fill. On a GPU, the
//! searches of all workers that meet at the card run together. On the CPU, a worker that finds more
//! jobs waiting encodes the faces of several together.

use std::ptr;
use std::sync::{Arc, Mutex};

use faceloc::internal::pipeline::{MemoryBudget, Progress, Work};
use faceloc::{CancelToken, Error, ImageFile, Search};
use faceloc_rows::Found;
use faceloc_scan::{PostponedPhoto, Scanner};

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
    },
    /// A worker sees a job only by reference, and the lock lets it take the call out.
    Call(Mutex<Option<Call>>),
}

pub enum Output {
    Searched(Result<Found, Error>),
    Called(Sending),
    Cancelled,
}

pub struct Jobs;

impl Work<Job> for Jobs {
    type Output = Output;
    type Postponed = (Scanner, PostponedPhoto);

    fn run(&self, job: &Job, budget: &MemoryBudget) -> Progress<Output, Self::Postponed> {
        if job.cancel.is_cancelled() {
            return Progress::Done(Output::Cancelled);
        }
        job.cancel.run(|| match &job.kind {
            JobKind::Search {
                scanner,
                file,
                search,
            } => match scanner.begin_file(file, *search, budget) {
                Ok(Progress::Postponed(photo)) => Progress::Postponed((scanner.clone(), photo)),
                Ok(Progress::Done(found)) => Progress::Done(Output::Searched(Ok(found))),
                Err(error) => Progress::Done(Output::Searched(Err(error))),
            },
            JobKind::Call(call) => {
                let call = call.lock().ok().and_then(|mut call| call.take());
                Progress::Done(call.map_or(Output::Cancelled, |call| Output::Called(call(budget))))
            }
        })
    }

    fn fills_a_batch(&self, photos: &[Self::Postponed]) -> bool {
        PostponedPhoto::fill_a_batch(photos.iter().map(|(_, photo)| photo))
    }

    fn finish(&self, photos: &[Self::Postponed]) -> Vec<Output> {
        let mut outputs = Vec::with_capacity(photos.len());
        for together in photos.chunk_by(|(a, _), (b, _)| ptr::eq(a.detector(), b.detector())) {
            let (scanner, _) = &together[0];
            let photos: Vec<&PostponedPhoto> = together.iter().map(|(_, photo)| photo).collect();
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
