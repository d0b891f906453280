//! A thread that takes items, and answers each.

use std::sync::Arc;

use super::budget::MemoryBudget;
use super::panics::{self, Panic};
use super::retry::RetryGate;
use super::task_queue::TaskQueue;
use super::work::{Progress, Work};

/// A worker finishes its postponed items once it has taken this many since the first of them, so
/// that the results behind that one do not wait long.
const MOST_POSTPONED: usize = 8;

/// An item and its result.
pub type Finished<Item, Output> = (Item, Result<Output, Panic>);

/// What takes a result, on the worker's thread.
type Reply<Item, Output> = Box<dyn FnOnce(Finished<Item, Output>) + Send>;

/// An item for a worker, and where its result goes.
pub struct Task<Item, Output> {
    pub item: Item,
    pub reply: Reply<Item, Output>,
}

pub type Tasks<Item, Output> = Arc<TaskQueue<Task<Item, Output>>>;

pub struct Worker<Item, W: Work<Item>> {
    pub work: Arc<W>,
    pub gate: RetryGate,
    pub budget: Arc<MemoryBudget>,
    pub tasks: Tasks<Item, W::Output>,
}

/// Tasks that wait for their last step.
struct Batch<Item, W: Work<Item>> {
    tasks: Vec<Task<Item, W::Output>>,
    postponed: Vec<W::Postponed>,
}

impl<Item, Output> Task<Item, Output> {
    fn answer(self, result: Result<Output, Panic>) {
        (self.reply)((self.item, result));
    }
}

impl<Item, W: Work<Item>> Worker<Item, W> {
    pub fn serve(&self) {
        while let Some(first) = self.tasks.wait() {
            let mut batch = Batch::<Item, W> {
                tasks: Vec::new(),
                postponed: Vec::new(),
            };
            self.begin(first, &mut batch);
            for _ in 1..MOST_POSTPONED {
                if batch.tasks.is_empty() || self.work.fills_a_batch(&batch.postponed) {
                    break;
                }
                let may_join = |task: &Task<_, _>| self.work.may_join_a_batch(&task.item);
                let Some(task) = self.tasks.take_waiting(may_join) else {
                    break;
                };
                self.begin(task, &mut batch);
            }
            self.finish(batch);
        }
    }

    /// Answers a task, or adds it to the batch.
    fn begin(&self, task: Task<Item, W::Output>, batch: &mut Batch<Item, W>) {
        let run = || self.work.run(&task.item, &self.budget);
        let ran_short = |progress: &_| matches!(progress, Progress::Done(output) if self.work.ran_short(output));
        match panics::catch(|| self.gate.attempt(run, ran_short)) {
            Ok(Progress::Postponed(postponed)) => {
                batch.postponed.push(postponed);
                batch.tasks.push(task);
            }
            Ok(Progress::Done(output)) => task.answer(Ok(output)),
            Err(panic) => task.answer(Err(panic)),
        }
    }

    fn finish(&self, Batch { tasks, postponed }: Batch<Item, W>) {
        if tasks.is_empty() {
            return;
        }
        let finish = || self.work.finish(&postponed);
        let ran_short =
            |outputs: &Vec<W::Output>| outputs.iter().any(|output| self.work.ran_short(output));
        match panics::catch(|| self.gate.attempt(finish, ran_short)) {
            Ok(outputs) => {
                for (task, output) in tasks.into_iter().zip(outputs) {
                    task.answer(Ok(output));
                }
            }
            Err(panic) => {
                for task in tasks {
                    task.answer(Err(panic.clone()));
                }
            }
        }
    }
}
