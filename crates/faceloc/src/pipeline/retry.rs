//! Tries a step again, alone, after the system ran short of open files or memory.
//!
//! Most such shortages are caused by the other workers, and pass once those are idle.

use std::io;
use std::sync::{Arc, Mutex, RwLock};

use crate::error::is_shortage;

/// Lets steps run side by side, and holds them all back while one is tried again. The clones of a
/// gate are the same gate.
#[derive(Clone, Default)]
pub struct RetryGate(Arc<Locks>);

/// These locks guard no data, so a poisoned one is held like any other.
#[derive(Default)]
struct Locks {
    /// Held while waiting for `running`, so that new steps cannot keep passing a retry.
    queue: Mutex<()>,
    /// First tries share this lock, and a retry has it alone.
    running: RwLock<()>,
}

impl RetryGate {
    /// Runs `step` beside the other steps. If it `ran_short`, it is run once more, alone.
    ///
    /// A step must not use the gate itself, nor wait for input that may never come: either would
    /// block a retry, and with it every other step.
    pub fn attempt<T>(&self, step: impl Fn() -> T, ran_short: impl FnOnce(&T) -> bool) -> T {
        let beside_others = self.wait_in_queue(|| self.0.running.read());
        let first_result = step();
        if !ran_short(&first_result) {
            return first_result;
        }
        drop(first_result);
        drop(beside_others);
        let _alone = self.wait_in_queue(|| self.0.running.write());
        step()
    }

    /// Does what [`RetryGate::attempt`] does, and tells a shortage by the step's I/O error.
    pub fn attempt_io<T>(&self, step: impl Fn() -> io::Result<T>) -> io::Result<T> {
        self.attempt(step, |result| result.as_ref().is_err_and(is_shortage))
    }

    fn wait_in_queue<Guard>(&self, lock: impl FnOnce() -> Guard) -> Guard {
        let _first_in_queue = self.0.queue.lock();
        lock()
    }
}
