//! The tasks that wait for a worker, and the workers that wait for a task.
//!
//! The worker that was last at work gets the next task, since its caches are still warm. A channel
//! would take the workers in turn, which makes each lone task start a tenth of a millisecond later.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};

pub struct TaskQueue<T> {
    state: Mutex<State<T>>,
    most_waiting: usize,
    has_room: Condvar,
}

struct State<T> {
    tasks: VecDeque<T>,
    /// The workers that sleep, with the latest to have come last.
    idle: Vec<Thread>,
    is_closed: bool,
}

impl<T> TaskQueue<T> {
    pub fn new(most_waiting: usize) -> Self {
        Self {
            state: Mutex::new(State {
                tasks: VecDeque::new(),
                idle: Vec::new(),
                is_closed: false,
            }),
            most_waiting,
            has_room: Condvar::new(),
        }
    }

    /// Adds a task once there is room. Returns false if the queue is closed.
    pub fn push(&self, task: T) -> bool {
        let is_full = |state: &mut State<T>| state.tasks.len() >= self.most_waiting;
        let waited = self.has_room.wait_while(self.state(), is_full);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if state.is_closed {
            return false;
        }
        state.tasks.push_back(task);
        let sleeper = state.idle.pop();
        drop(state);
        if let Some(worker) = sleeper {
            worker.unpark();
        }
        true
    }

    /// The next task, if one is waiting and `is_wanted`.
    pub fn take_waiting(&self, is_wanted: impl FnOnce(&T) -> bool) -> Option<T> {
        let mut state = self.state();
        if !state.tasks.front().is_some_and(is_wanted) {
            return None;
        }
        self.take_from(&mut state)
    }

    /// Waits for the next task. There is none once the queue is closed.
    pub fn wait(&self) -> Option<T> {
        let this = thread::current();
        let mut state = self.state();
        while state.tasks.is_empty() && !state.is_closed {
            state.idle.push(this.clone());
            drop(state);
            thread::park();
            state = self.state();
            // A thread can wake for no reason, and is then still on the list.
            state.idle.retain(|worker| worker.id() != this.id());
        }
        self.take_from(&mut state)
    }

    /// Drops the tasks that are waiting, and wakes every thread.
    pub fn close(&self) {
        let mut state = self.state();
        state.is_closed = true;
        let _tasks = std::mem::take(&mut state.tasks);
        for worker in state.idle.drain(..) {
            worker.unpark();
        }
        drop(state);
        self.has_room.notify_all();
    }

    fn take_from(&self, state: &mut State<T>) -> Option<T> {
        if state.tasks.len() == self.most_waiting {
            self.has_room.notify_all();
        }
        state.tasks.pop_front()
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_worker_to_sleep_gets_the_task_and_closing_wakes_the_rest() {
        let queue = TaskQueue::new(1);
        thread::scope(|scope| {
            let workers = [1, 2].map(|sleepers| {
                let worker = scope.spawn(|| queue.wait());
                while queue.state().idle.len() < sleepers {
                    thread::yield_now();
                }
                worker
            });
            let [first, latest] = workers;
            assert!(queue.push(7));
            assert_eq!(latest.join().unwrap(), Some(7));
            queue.close();
            assert_eq!(first.join().unwrap(), None);
        });
    }

    #[test]
    fn a_full_queue_holds_its_feeder_until_there_is_room_or_it_is_closed() {
        let queue = TaskQueue::new(1);
        thread::scope(|scope| {
            let feeder = scope.spawn(|| (0..).take_while(|&task| queue.push(task)).count());
            assert_eq!([(); 3].map(|()| queue.wait()), [0, 1, 2].map(Some));
            queue.close();
            assert!((3..=4).contains(&feeder.join().unwrap()));
        });
        assert_eq!(queue.take_waiting(|_| true), None);
    }
}
