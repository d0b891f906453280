//! The second try after a shortage. Most shortages of open files or memory are caused by the other workers, and pass
//! once those are idle.

use std::io;
use std::sync::{Arc, Mutex, RwLock};

use crate::error::is_shortage;

/// Lets steps run side by side, or one of them alone. Its clones share their turns.
#[derive(Clone, Default)]
pub struct Turns(Arc<Locks>);

/// They guard no data, so poisoning means nothing, and a poisoned lock is held like any other.
#[derive(Default)]
struct Locks {
    /// Held while waiting, so that new steps cannot keep passing one that waits to be alone.
    queue: Mutex<()>,
    running: RwLock<()>,
}

impl Turns {
    /// Runs `step` beside the others and, if it `ran_short`, once more alone. A step takes no turn of its own, and does
    /// not wait for input that may never come.
    pub fn attempt<T>(&self, step: impl Fn() -> T, ran_short: impl FnOnce(&T) -> bool) -> T {
        let beside_others = self.in_order(|| self.0.running.read());
        let first = step();
        if !ran_short(&first) {
            return first;
        }
        drop((first, beside_others));
        let _alone = self.in_order(|| self.0.running.write());
        step()
    }

    /// As [`Turns::attempt`], for a step whose error tells a shortage.
    pub fn attempt_io<T>(&self, step: impl Fn() -> io::Result<T>) -> io::Result<T> {
        self.attempt(step, |result| result.as_ref().is_err_and(is_shortage))
    }

    fn in_order<Guard>(&self, lock: impl FnOnce() -> Guard) -> Guard {
        let _first_in_queue = self.0.queue.lock();
        lock()
    }
}
