//! Runs work on the items of a source, on many threads, and gives the results in the source's order. Only a bounded
//! number of items is on its way at any time. Not a public API: it may change in any release.

mod budget;
mod panics;
mod turns;

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

pub use budget::{Budget, Held};
use crossbeam_channel::{Receiver, Sender, bounded, select_biased};
pub use panics::{Panic, quiet_decoder_panics};
pub use turns::Turns;

/// Results for each worker that may wait behind a slow item.
pub const AHEAD_PER_WORKER: usize = 16;

/// Where items come from. It has a thread of its own, so it may block for as long as it likes.
pub trait Source: Send + 'static {
    /// A path, say, or a frame.
    type Item: Send + 'static;

    /// The next item, or `None` at the end. A step that opens a file should go through `turns`.
    fn next(&mut self, turns: &Turns) -> Option<Self::Item>;
}

/// What is done with each item, by many threads at once.
pub trait Work<Item>: Send + Sync + 'static {
    /// What an item comes to, failures included.
    type Output: Send + 'static;

    /// Does one item. Once it knows how much memory that needs, it takes it from `budget`, at most once.
    fn run(&self, item: &Item, budget: &Budget) -> Self::Output;

    /// Whether the system ran short of something. The item is then run once more, while nothing else is.
    fn ran_short(&self, output: &Self::Output) -> bool;
}

/// An item, and what it came to.
pub type Finished<Item, Output> = (Item, Result<Output, Panic>);

/// An item for a worker, and where its result goes.
type Task<Item, Output> = (Item, Sender<Finished<Item, Output>>);

/// An iterator over the results. Dropping it stops the work, and waits for the items that workers have begun.
pub struct Pipeline<Item, Output> {
    /// For each item in order, where its result will arrive.
    pending: Receiver<Receiver<Finished<Item, Output>>>,
    turns: Turns,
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
        budget: Budget,
    ) -> io::Result<Self> {
        let workers = workers.max(1);
        let (to_workers, tasks) = bounded(workers);
        let (to_reader, pending) = bounded(AHEAD_PER_WORKER * workers);
        let (running, stopped) = bounded(0);
        let turns = Turns::default();
        let budget = Arc::new(budget);

        let feeders_turns = turns.clone();
        let feeder = thread::Builder::new()
            .spawn(move || feed(source, &feeders_turns, &to_workers, &to_reader))?;
        let mut pipeline = Self {
            pending,
            turns,
            feeder: Some(feeder),
            workers: Vec::new(),
            running: Some(running),
        };
        for started in 0..workers {
            let worker = Worker {
                work: work.clone(),
                turns: pipeline.turns.clone(),
                budget: budget.clone(),
            };
            let tasks = tasks.clone();
            let stopped = stopped.clone();
            match thread::Builder::new()
                .name("faceloc-worker".into())
                .spawn(move || worker.serve(&tasks, &stopped))
            {
                Ok(thread) => pipeline.workers.push(thread),
                Err(error) if started == 0 => return Err(error),
                Err(error) => {
                    log::warn!(
                        "going on with {started} of {workers} workers, since no more threads start: {error}"
                    );
                    break;
                }
            }
        }
        Ok(pipeline)
    }

    /// For another thread that opens files while the pipeline runs.
    pub fn turns(&self) -> Turns {
        self.turns.clone()
    }
}

impl<Item, Output> Iterator for Pipeline<Item, Output> {
    type Item = Finished<Item, Output>;

    /// A source's panic goes on from here, after the results of its items, so that it cannot pass for their end.
    fn next(&mut self) -> Option<Self::Item> {
        if let Ok(result) = self.pending.recv() {
            return Some(
                result
                    .recv()
                    .expect("workers answer every task until they are stopped"),
            );
        }
        if let Err(panic) = self.feeder.take()?.join() {
            std::panic::resume_unwind(panic);
        }
        None
    }
}

impl<Item, Output> Drop for Pipeline<Item, Output> {
    /// The feeder is not waited for, since its source may block for ever. It ends when it next has an item.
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
    turns: &Turns,
    to_workers: &Sender<Task<S::Item, Output>>,
    to_reader: &Sender<Receiver<Finished<S::Item, Output>>>,
) {
    while let Some(item) = source.next(turns) {
        let (reply, result) = bounded(1);
        if to_reader.send(result).is_err() || to_workers.send((item, reply)).is_err() {
            return;
        }
    }
}

struct Worker<W> {
    work: Arc<W>,
    turns: Turns,
    budget: Arc<Budget>,
}

impl<W> Worker<W> {
    fn serve<Item>(&self, tasks: &Receiver<Task<Item, W::Output>>, stopped: &Receiver<()>)
    where
        W: Work<Item>,
    {
        loop {
            let task = select_biased! {
                recv(stopped) -> _ => None,
                recv(tasks) -> task => task.ok(),
            };
            let Some((item, reply)) = task else { return };
            let result = panics::catch(|| {
                self.turns.attempt(
                    || self.work.run(&item, &self.budget),
                    |output| self.work.ran_short(output),
                )
            });
            // The reader may have gone.
            let _ = reply.send((item, result));
        }
    }
}
