//! Turns single images from many threads into batches. Whoever finds the card free runs all that
//! are waiting, and the others sleep, which saves their launches and their spinning.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// The requests that are waiting for a card.
pub struct Combiner<Request, Reply> {
    state: Mutex<State<Request, Reply>>,
    changed: Condvar,
    most_running: usize,
}

struct State<Request, Reply> {
    waiting: Vec<(Request, Sender<Reply>)>,
    /// How many times the waiting requests were taken.
    batches: u64,
    running: usize,
}

/// Wakes the others when a batch ends, in whatever way.
struct Running<'a, Request, Reply>(&'a Combiner<Request, Reply>);

impl<Request, Reply> Drop for Running<'_, Request, Reply> {
    fn drop(&mut self) {
        self.0.state().running -= 1;
        self.0.changed.notify_all();
    }
}

impl<Request, Reply> Combiner<Request, Reply> {
    /// Up to `most_running` batches run at once. With fewer, each is larger.
    pub fn new(most_running: usize) -> Self {
        Self {
            most_running,
            state: Mutex::new(State {
                waiting: Vec::new(),
                batches: 0,
                running: 0,
            }),
            changed: Condvar::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State<Request, Reply>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the reply to `request`, which comes from this caller's `run` or from another's. That
    /// `run` has then ended and has dropped the request. If it panics, so does each caller that it
    /// served.
    pub fn call(&self, request: Request, run: impl FnOnce(&[Request]) -> Vec<Reply>) -> Reply {
        let (sender, reply) = channel();
        let mut state = self.state();
        state.waiting.push((request, sender));
        let batch = state.batches;
        // The wait ends when another caller has taken this request, or there is room to run it.
        let busy =
            |state: &mut State<_, _>| state.batches == batch && state.running >= self.most_running;
        state = self
            .changed
            .wait_while(state, busy)
            .unwrap_or_else(PoisonError::into_inner);
        if state.batches == batch {
            let (requests, senders): (Vec<_>, Vec<_>) = state.waiting.drain(..).unzip();
            state.batches += 1;
            state.running += 1;
            drop(state);
            let _running = Running(self);
            let replies = run(&requests);
            drop(requests);
            for (sender, reply) in senders.into_iter().zip(replies) {
                // Each caller keeps its receiver until it has its reply, so this cannot fail.
                let _ = sender.send(reply);
            }
        } else {
            drop(state);
        }
        reply
            .recv()
            .expect("the thread that ran this request has panicked")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MOST_RUNNING: usize = 2;

    #[test]
    fn each_caller_gets_its_own_reply_and_those_that_wait_share_a_batch() {
        let combiner = Combiner::new(MOST_RUNNING);
        let sizes = Mutex::new(Vec::new());
        let run = |requests: &[usize]| {
            sizes.lock().unwrap().push(requests.len());
            // The first batches last until every caller has come.
            while sizes.lock().unwrap().iter().sum::<usize>() + combiner.state().waiting.len() < 9 {
                std::thread::yield_now();
            }
            requests.iter().map(|request| request * 2).collect()
        };
        std::thread::scope(|scope| {
            for request in 0..9 {
                let combiner = &combiner;
                let run = &run;
                scope.spawn(move || assert_eq!(combiner.call(request, run), request * 2));
            }
        });
        assert!(sizes.lock().unwrap().len() <= MOST_RUNNING + 1);
    }

    #[test]
    fn a_panic_reaches_each_caller_of_its_batch_and_leaks_no_turn() {
        let combiner = Combiner::<usize, usize>::new(MOST_RUNNING);
        // All turns are taken until both callers wait, so that they make one batch.
        combiner.state().running = MOST_RUNNING;
        std::thread::scope(|scope| {
            let callers = [(); 2].map(|()| scope.spawn(|| combiner.call(1, |_| panic!("a bug"))));
            while combiner.state().waiting.len() < callers.len() {
                std::thread::yield_now();
            }
            for _ in 0..MOST_RUNNING {
                drop(Running(&combiner));
            }
            assert_eq!(callers.map(|caller| caller.join().is_err()), [true; 2]);
        });
        assert_eq!(combiner.state().batches, 1);
        assert_eq!(combiner.state().running, 0);
    }
}
