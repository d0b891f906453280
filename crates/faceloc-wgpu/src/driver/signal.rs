//! Tells one thread of something that the card has done, whichever thread learns of it.

use std::sync::{Arc, OnceLock};

#[derive(Clone, Default)]
pub struct Signal(Arc<OnceLock<bool>>);

impl Signal {
    pub fn give(&self, has_succeeded: bool) {
        self.0.get_or_init(|| has_succeeded);
    }

    /// Whether the work has succeeded, once that is known.
    pub fn outcome(&self) -> Option<bool> {
        self.0.get().copied()
    }
}
