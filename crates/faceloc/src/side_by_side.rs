//! Does two things at once.

use std::panic::resume_unwind;
use std::thread;

/// Runs `first` on a thread of its own if one can be had, while this thread runs `second`.
pub fn side_by_side<A: Send, B>(
    first: impl Fn() -> A + Sync,
    second: impl FnOnce() -> B,
) -> (A, B) {
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, &first);
        let second_result = second();
        let first_result = match helper {
            Ok(helper) => helper.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(_) => first(),
        };
        (first_result, second_result)
    })
}
