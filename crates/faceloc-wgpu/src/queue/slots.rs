//! Lends the buffers that a group needs while it is under way.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::staging::Staging;
use crate::driver::Memory;

/// One group is staged while a second computes and a third is read.
pub const SLOTS: usize = 3;

#[derive(Default)]
pub struct Slot {
    pub staging: Staging,
    /// The buffer that a list comes back in, while none is on its way.
    pub readback: Option<Memory>,
}

/// Callers are served in the order in which they came, so a long batch holds up nobody for long.
pub struct Slots {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Slot>,
    /// How many callers have asked for a slot, and how many of them have been served.
    asked: u64,
    served: u64,
}

/// A slot, which goes back when this is dropped.
pub struct Loan<'a> {
    pub slot: Slot,
    lender: &'a Slots,
}

impl Slots {
    pub fn new() -> Self {
        let state = State {
            idle: (0..SLOTS).map(|_| Slot::default()).collect(),
            ..State::default()
        };
        Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a slot. The caller holds none, or all callers might wait for each other.
    pub fn lend(&self) -> Loan<'_> {
        let mut state = self.state();
        let turn = state.asked;
        state.asked += 1;
        loop {
            if state.served == turn
                && let Some(slot) = state.idle.pop()
            {
                state.served += 1;
                self.changed.notify_all();
                return Loan { slot, lender: self };
            }
            state = self
                .changed
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// A slot that is idle, and that nobody is waiting for.
    pub fn lend_spare(&self) -> Option<Loan<'_>> {
        let mut state = self.state();
        if state.served < state.asked {
            return None;
        }
        let slot = state.idle.pop()?;
        Some(Loan { slot, lender: self })
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.lender
            .state()
            .idle
            .push(std::mem::take(&mut self.slot));
        self.lender.changed.notify_all();
    }
}
