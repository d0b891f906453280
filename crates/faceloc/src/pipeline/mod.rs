//! Runs work on the items of a source, on many threads, and gives the results in the source's
//! order. Only a bounded number of items is under way at any time.
//!
//! A feeder thread takes items from the source. For each it makes a channel that will carry the
//! result, and sends one end to the workers with the item, and the other end to the reader. The
//! reader waits on those channels in order. A [`Pool`] has the same workers without the order.

mod budget;
mod panics;
mod pool;
mod retry;
mod task_queue;
mod work;
mod worker;

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

pub use budget::{MemoryBudget, Reservation};
use crossbeam_channel::{Receiver, Sender, bounded};
pub use panics::{Panic, catch as catch_panic, quiet_decoder_panics};
pub use pool::{Pool, WorkerThreads};
pub use retry::RetryGate;
use task_queue::TaskQueue;
pub use work::{Progress, Source, Work};
pub use worker::Finished;
use worker::{Task, Tasks};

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
    /// A drop does not wait for this thread, since its source may block for ever. It ends when it
    /// next has an item.
    feeder: Option<JoinHandle<()>>,
    _workers: WorkerThreads,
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
        let tasks = Arc::new(TaskQueue::new(workers));
        let (to_reader, pending) = bounded(AHEAD_PER_WORKER * workers);
        let gate = RetryGate::default();

        let to_workers = tasks.clone();
        let feeders_gate = gate.clone();
        let feeder = thread::Builder::new()
            .spawn(move || feed(source, &feeders_gate, &to_workers, &to_reader))?;
        Ok(Self {
            _workers: WorkerThreads::start(&tasks, &work, workers, budget, &gate)?,
            pending,
            gate,
            feeder: Some(feeder),
        })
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

/// Hands each item to the workers, and tells the reader where its result will arrive.
fn feed<S: Source, Output: Send + 'static>(
    mut source: S,
    gate: &RetryGate,
    to_workers: &Tasks<S::Item, Output>,
    to_reader: &Sender<Pending<S::Item, Output>>,
) {
    while let Some(item) = source.next(gate) {
        let (to_result, result) = bounded(1);
        // The reader may have gone by then.
        let reply = Box::new(move |finished| drop(to_result.send(finished)));
        if to_reader.send(result).is_err() || !to_workers.push(Task { item, reply }) {
            return;
        }
    }
}
