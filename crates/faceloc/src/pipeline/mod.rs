//! Runs work on the items of a source, on many threads, and gives the results in the source's
//! order. Only a bounded number of items is under way at any time.
//!
//! A feeder thread takes items from the source. For each it makes a channel that will carry the
//! result, and sends one end to the workers with the item, and the other end to the reader. The
//! reader waits on those channels in order.

mod budget;
mod panics;
mod retry;
mod work;
mod worker;

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

pub use budget::{MemoryBudget, Reservation};
use crossbeam_channel::{Receiver, Sender, bounded};
pub use panics::{Panic, catch as catch_panic, quiet_decoder_panics};
pub use retry::RetryGate;
pub use work::{Progress, Source, Work};
pub use worker::Finished;
use worker::{Task, Worker};

/// How many results, for each worker, may wait behind an item that is slow.
pub const AHEAD_PER_WORKER: usize = 16;

/// The channel on which one item's result will arrive.
type Pending<Item, Output> = Receiver<Finished<Item, Output>>;

/// An iterator over the results. Dropping it stops the work, and waits for the items that workers
/// have begun.
pub struct Pipeline<Item, Output> {
    /// The items that are under way, in the source's order.
    pending: Receiver<Pending<Item, Output>>,
    gate: RetryGate,
    feeder: Option<JoinHandle<()>>,
    workers: Vec<JoinHandle<()>>,
    /// Dropping this tells the workers to stop.
    running: Option<Sender<()>>,
}

impl<Item: Send + 'static, Output: Send + 'static> Pipeline<Item, Output> {
    /// Starts `workers` threads, or as many as the system gives if that is at least one.
    pub fn start(
        source: impl Source<Item = Item>,
        work: Arc<impl Work<Item, Output = Output>>,
        workers: usize,
        budget: MemoryBudget,
    ) -> io::Result<Self> {
        let workers = workers.max(1);
        let (to_workers, tasks) = bounded(workers);
        let (to_reader, pending) = bounded(AHEAD_PER_WORKER * workers);
        let (running, stopped) = bounded(0);
        let gate = RetryGate::default();
        let budget = Arc::new(budget);

        let feeders_gate = gate.clone();
        let feeder = thread::Builder::new()
            .spawn(move || feed(source, &feeders_gate, &to_workers, &to_reader))?;
        let mut pipeline = Self {
            pending,
            gate,
            feeder: Some(feeder),
            workers: Vec::new(),
            running: Some(running),
        };
        for started in 0..workers {
            let worker = Worker {
                work: work.clone(),
                gate: pipeline.gate.clone(),
                budget: budget.clone(),
                tasks: tasks.clone(),
                stopped: stopped.clone(),
            };
            let builder = thread::Builder::new().name("faceloc-worker".into());
            match builder.spawn(move || worker.serve()) {
                Ok(thread) => pipeline.workers.push(thread),
                Err(error) if started == 0 => return Err(error),
                Err(error) => {
                    log::warn!(
                        "going on with {started} of {workers} workers, since no more threads \
                         start: {error}"
                    );
                    break;
                }
            }
        }
        Ok(pipeline)
    }

    /// The workers' gate, for another thread that opens files while the pipeline runs.
    pub fn retry_gate(&self) -> RetryGate {
        self.gate.clone()
    }
}

impl<Item, Output> Iterator for Pipeline<Item, Output> {
    type Item = Finished<Item, Output>;

    /// If the source has panicked, this panics too, after the results of the items that came
    /// before. The panic could otherwise be mistaken for the end of the items.
    fn next(&mut self) -> Option<Self::Item> {
        if let Ok(result) = self.pending.recv() {
            let finished = result.recv();
            return Some(finished.expect("workers answer every task until they are stopped"));
        }
        if let Err(panic) = self.feeder.take()?.join() {
            std::panic::resume_unwind(panic);
        }
        None
    }
}

impl<Item, Output> Drop for Pipeline<Item, Output> {
    /// The feeder is not waited for, since its source may block for ever. It ends when it next has
    /// an item.
    fn drop(&mut self) {
        self.running = None;
        for worker in self.workers.drain(..) {
            let _ = worker.join();
        }
    }
}

/// Hands each item to the workers, and tells the reader where its result will arrive.
fn feed<S: Source, Output>(
    mut source: S,
    gate: &RetryGate,
    to_workers: &Sender<Task<S::Item, Output>>,
    to_reader: &Sender<Pending<S::Item, Output>>,
) {
    while let Some(item) = source.next(gate) {
        let (reply, result) = bounded(1);
        if to_reader.send(result).is_err() || to_workers.send(Task { item, reply }).is_err() {
            return;
        }
    }
}
