//! One budget of memory for all that a detector has on a card.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc_gpu::Budget;

/// wgpu does not tell how much memory is free. So the budget plans for all that is allowed, and
/// learns from the card's refusals.
const UNKNOWN: usize = usize::MAX / 2;

pub struct Allowance {
    budget: Mutex<Budget>,
    /// What there was before anything was set aside.
    pub whole: usize,
}

/// Bytes that the arena cannot have while this lives.
pub struct SetAside {
    allowance: Arc<Allowance>,
    pub bytes: usize,
}

impl Allowance {
    /// `allowed` is the user's limit, and more than `useful` would gain nothing.
    pub fn new(allowed: Option<usize>, useful: usize) -> Arc<Self> {
        let budget = Budget::new(allowed, useful, UNKNOWN);
        Arc::new(Self {
            whole: budget.bytes(),
            budget: Mutex::new(budget),
        })
    }

    fn budget(&self) -> MutexGuard<'_, Budget> {
        self.budget.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What the arena may take now.
    pub fn bytes(&self) -> usize {
        self.budget().bytes()
    }

    pub fn set_aside(self: &Arc<Self>, bytes: usize) -> SetAside {
        self.budget().set_aside(bytes);
        let allowance = self.clone();
        SetAside { allowance, bytes }
    }

    /// Notes that a group has got its bytes.
    pub fn granted(&self, bytes: usize) {
        let mut budget = self.budget();
        if budget.note_group(bytes) {
            budget.review(UNKNOWN);
        }
    }

    /// Notes that the card has refused a group these bytes.
    pub fn refused(&self, bytes: usize) {
        self.budget().shrink(bytes);
    }

    /// Plans for all that is allowed again, since a shortage may have passed.
    pub fn look_again(&self) {
        self.budget().grow(UNKNOWN);
    }
}

impl SetAside {
    pub fn resize(&mut self, bytes: usize) {
        let mut budget = self.allowance.budget();
        budget.set_aside(bytes.saturating_sub(self.bytes));
        budget.give_back(self.bytes.saturating_sub(bytes));
        self.bytes = bytes;
    }
}

impl Drop for SetAside {
    fn drop(&mut self) {
        self.allowance.budget().give_back(self.bytes);
    }
}
