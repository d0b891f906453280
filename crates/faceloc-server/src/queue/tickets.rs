//! Limits how many requests are under way, and how long each may take.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use faceloc::internal::pipeline::{MemoryBudget, Pool, WorkerThreads, catch_panic};
use faceloc::{CancelToken, Search};
use faceloc_rows::Found;
use faceloc_scan::Scanner;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};

use super::jobs::{Job, JobKind, Jobs, Output, Sending};
use crate::connections::HeldBytes;
use crate::image::Image;
use crate::options::Limits;
use crate::refusal::Refusal;

pub struct Queue {
    pool: Arc<Pool<Job, Output>>,
    places: Arc<Semaphore>,
    limits: Limits,
}

/// A request's place in the queue, which lets it use the workers until its time is up.
///
/// Each of its jobs holds a clone. So the place and the body's memory stay taken while a job is
/// queued, even if the client has gone.
#[derive(Clone)]
pub struct Ticket {
    pool: Arc<Pool<Job, Output>>,
    arrived: Instant,
    time: Duration,
    _held: Arc<(OwnedSemaphorePermit, HeldBytes)>,
}

impl Queue {
    /// Starts the `workers`, which share `threads` cores.
    pub fn start(
        limits: Limits,
        workers: usize,
        threads: usize,
    ) -> io::Result<(Self, WorkerThreads)> {
        let (pool, threads) = Pool::start(Jobs, workers, MemoryBudget::for_workers(threads))?;
        let queue = Self {
            pool: Arc::new(pool),
            places: Arc::new(Semaphore::new(limits.queue)),
            limits,
        };
        Ok((queue, threads))
    }

    /// How many requests have a place.
    pub fn count(&self) -> usize {
        self.limits.queue - self.places.available_permits()
    }

    /// Refuses a request whose body is not worth reading, since the queue is full.
    pub fn check_room(&self) -> Result<(), Refusal> {
        if self.places.available_permits() == 0 {
            return Err(self.full());
        }
        Ok(())
    }

    /// Gives a place to a request whose `body` has arrived.
    pub fn admit(&self, body: HeldBytes) -> Result<Ticket, Refusal> {
        let place = self.places.clone().try_acquire_owned();
        Ok(Ticket {
            pool: self.pool.clone(),
            arrived: Instant::now(),
            time: self.limits.search_time,
            _held: Arc::new((place.map_err(|_| self.full())?, body)),
        })
    }

    fn full(&self) -> Refusal {
        Refusal::busy(format!(
            "the queue is at its limit of {} (--max-queue); try again",
            self.limits.queue
        ))
    }
}

impl Ticket {
    /// Searches an image, and gives its faces to `finish` on the worker's thread.
    pub async fn search<T: Send + 'static>(
        &self,
        scanner: &Scanner,
        image: &Image,
        search: Search,
        finish: impl FnOnce(Found) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let pixels = image.searched_pixels(scanner.detector(), search)?;
        let (reply, result) = oneshot::channel();
        let kind = JobKind::Search {
            scanner: scanner.clone(),
            file: image.file.clone(),
            search,
            pixels,
        };
        let _job = self.submit(kind, move |output| {
            if let Output::Searched(searched) = output {
                let _ = reply.send(searched.map_err(Refusal::from).and_then(finish));
            }
        });
        let searched = self.wait_for(result).await;
        searched.map_err(|refusal| refusal.for_file(&image.name))
    }

    /// Has a worker do other `work` on pixels.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&MemoryBudget) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reply, result) = oneshot::channel();
        let call = move |budget: &MemoryBudget| -> Sending {
            let computed = work(budget);
            Box::new(move || drop(reply.send(computed)))
        };
        let kind = JobKind::Call(Mutex::new(Some(Box::new(call))));
        let _job = self.submit(kind, |output| {
            if let Output::Called(send) = output {
                send();
            }
        });
        self.wait_for(result).await
    }

    /// Does `work` that may block, such as on a disk, on a thread of its own. Once it has begun, it
    /// runs to its end.
    pub async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let ticket = self.clone();
        let task = spawn_blocking(move || {
            let _ticket = ticket;
            catch_panic(work).unwrap_or_else(|_| Err(bug()))
        });
        self.wait_for(task).await
    }

    /// The job is cancelled when the result of this call is dropped.
    fn submit(&self, kind: JobKind, reply: impl FnOnce(Output) + Send + 'static) -> Submitted {
        let cancel = CancelToken::new();
        let job = Job {
            kind,
            cancel: cancel.clone(),
        };
        let ticket = self.clone();
        self.pool.submit(job, move |(job, output)| {
            // The client may send its next request at once, and has to find this place free.
            drop((job, ticket));
            if let Err(panic) = output.and_then(|output| catch_panic(|| reply(output))) {
                log::error!("a bug in faceloc, which {panic}");
            }
        });
        Submitted(cancel)
    }

    async fn wait_for<T, Lost>(
        &self,
        result: impl Future<Output = Result<Outcome<T>, Lost>>,
    ) -> Outcome<T> {
        let Ok(received) = timeout_at(self.arrived + self.time, result).await else {
            let cause = format!(
                "the request is past the limit of {} s (--timeout)",
                self.time.as_secs_f64()
            );
            return Err(Refusal::new(StatusCode::GATEWAY_TIMEOUT, cause));
        };
        received.unwrap_or_else(|_| Err(bug()))
    }
}

type Outcome<T> = Result<T, Refusal>;

/// A job whose result is still wanted.
struct Submitted(CancelToken);

impl Drop for Submitted {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn bug() -> Refusal {
    Refusal::internal("a bug in faceloc has stopped this request; the server's log says where")
}
