//! Lets a binding stop a long call, as Python's Ctrl-C has to.
//!
//! Downloads and long lists of faces call [`check`] as they go. It asks the function that the calling thread has set.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::Error;

/// Asking can be slow, since Python has to wait for its interpreter's lock. A call that is shorter never asks.
const BETWEEN_QUESTIONS: Duration = Duration::from_millis(200);

/// How long a thread that waits for another thread or a process may sleep between two checks.
pub(crate) const LONGEST_SLEEP: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
enum State {
    Unwatched,
    Watched {
        should_stop: fn() -> bool,
        last_asked: Instant,
    },
    Stopped,
}

thread_local! {
    static STATE: Cell<State> = const { Cell::new(State::Unwatched) };
}

/// Puts a state back when it is dropped, also by a panic.
struct Restore(State);

impl Drop for Restore {
    fn drop(&mut self) {
        STATE.set(self.0);
    }
}

/// Runs `work`, which ends early with an error once `should_stop` has returned true. That is called on this thread.
pub fn watch<T>(should_stop: fn() -> bool, work: impl FnOnce() -> T) -> T {
    let _restore = Restore(STATE.replace(State::Watched {
        should_stop,
        last_asked: Instant::now(),
    }));
    work()
}

/// Fails if this thread's call is to stop, and from then on each time.
pub(crate) fn check() -> Result<(), Error> {
    if let State::Watched {
        should_stop,
        last_asked,
    } = STATE.get()
        && last_asked.elapsed() >= BETWEEN_QUESTIONS
    {
        let state = if should_stop() {
            State::Stopped
        } else {
            State::Watched {
                should_stop,
                last_asked: Instant::now(),
            }
        };
        STATE.set(state);
    }
    match STATE.get() {
        State::Stopped => Err(Error::Interrupted),
        _ => Ok(()),
    }
}
