//! Threads that work on items as they come, and answer each when it is done.

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::budget::MemoryBudget;
use super::retry::RetryGate;
use super::task_queue::TaskQueue;
use super::work::Work;
use super::worker::{Finished, Task, Tasks, Worker};

/// Some workers. Dropping this stops them, and waits for the items that they have begun.
pub struct WorkerThreads {
    threads: Vec<JoinHandle<()>>,
    close_queue: Box<dyn Fn() + Send>,
}

impl WorkerThreads {
    /// Starts `workers` threads, or as many as the system gives if that is at least one.
    pub(super) fn start<Item: Send + 'static, W: Work<Item>>(
        tasks: &Tasks<Item, W::Output>,
        work: &Arc<W>,
        workers: usize,
        budget: MemoryBudget,
        gate: &RetryGate,
    ) -> io::Result<Self> {
        let queue = tasks.clone();
        let mut workers_so_far = Self {
            threads: Vec::new(),
            close_queue: Box::new(move || queue.close()),
        };
        let budget = Arc::new(budget);
        for started in 0..workers.max(1) {
            let worker = Worker {
                work: work.clone(),
                gate: gate.clone(),
                budget: budget.clone(),
                tasks: tasks.clone(),
            };
            let builder = thread::Builder::new().name("faceloc-worker".into());
            match builder.spawn(move || worker.serve()) {
                Ok(thread) => workers_so_far.threads.push(thread),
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
        Ok(workers_so_far)
    }
}

impl Drop for WorkerThreads {
    fn drop(&mut self) {
        (self.close_queue)();
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

/// The way to some workers, for items whose results need no order. Its queue has no limit, so the
/// caller has to set one.
pub struct Pool<Item, Output>(Tasks<Item, Output>);

impl<Item: Send + 'static, Output: Send + 'static> Pool<Item, Output> {
    /// Starts the workers. They serve the pool until their own handle is dropped.
    pub fn start(
        work: impl Work<Item, Output = Output>,
        workers: usize,
        budget: MemoryBudget,
    ) -> io::Result<(Self, WorkerThreads)> {
        let tasks = Arc::new(TaskQueue::new(usize::MAX));
        let gate = RetryGate::default();
        let threads = WorkerThreads::start(&tasks, &Arc::new(work), workers, budget, &gate)?;
        Ok((Self(tasks), threads))
    }

    /// Queues an item. A worker calls `reply` with its result, unless the workers stop first.
    pub fn submit(&self, item: Item, reply: impl FnOnce(Finished<Item, Output>) + Send + 'static) {
        let reply = Box::new(reply);
        self.0.push(Task { item, reply });
    }
}
