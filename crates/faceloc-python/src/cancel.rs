//! Cancel tokens.
//!
//! Python's `CancelToken.run` enters its token, calls the user's function, and leaves the token
//! again. The function is not called from Rust, since Python may end a daemon thread in the middle
//! of it, which must not happen above a Rust frame.

use std::cell::RefCell;

use pyo3::prelude::*;

thread_local! {
    /// The tokens whose `run` this thread is in, from the outermost to the innermost.
    static ENTERED: RefCell<Vec<faceloc::CancelToken>> = const { RefCell::new(Vec::new()) };
}

#[pyclass(frozen, module = "faceloc._native")]
pub struct CancelToken(faceloc::CancelToken);

#[pymethods]
impl CancelToken {
    #[new]
    fn new() -> Self {
        Self(faceloc::CancelToken::new())
    }

    fn cancel(&self) {
        self.0.cancel();
    }

    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Puts this thread's calls under the token, until the matching `leave`.
    fn enter(&self) {
        ENTERED.with_borrow_mut(|tokens| tokens.push(self.0.clone()));
    }

    fn leave(&self) {
        ENTERED.with_borrow_mut(Vec::pop);
    }
}

/// Runs `work` under all the tokens that this thread has entered.
pub fn under_entered_tokens<T>(work: impl FnOnce() -> T) -> T {
    under_all(&ENTERED.with_borrow(Vec::clone), work)
}

fn under_all<T>(tokens: &[faceloc::CancelToken], work: impl FnOnce() -> T) -> T {
    match tokens.split_first() {
        Some((outermost, inner)) => outermost.run(|| under_all(inner, work)),
        None => work(),
    }
}
