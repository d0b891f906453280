//! The threshold of a run, and the way to cancel it.

use std::sync::atomic::{AtomicBool, Ordering};

/// How some jobs are run.
#[derive(Clone, Copy, Debug)]
pub struct RunOptions<'a> {
    /// Only the cells that score above this come back.
    pub threshold: f32,
    /// Once another thread sets this flag, the run soon ends with an error.
    pub cancel: Option<&'a AtomicBool>,
}

impl RunOptions<'_> {
    /// Every cell comes back.
    pub const ALL_CELLS: Self = Self::above(f32::NEG_INFINITY);

    /// A run that cannot be cancelled, for the cells that score above `threshold`.
    pub const fn above(threshold: f32) -> Self {
        Self {
            threshold,
            cancel: None,
        }
    }

    /// Whether the caller has asked for the run to stop.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }
}
