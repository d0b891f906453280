//! Shares a budget of the card's memory among a few slots, and lends those to callers.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::problem::Result;
use crate::slot::Slot;

/// A caller stages one while one is copied and one computes, and a long batch has two callers.
pub const SLOTS_FOR_A_CALLER: usize = 3;
const MOST_SLOTS: usize = 2 * SLOTS_FOR_A_CALLER;
/// Less memory than this is not shared among slots.
const LEAST_SLOT_BYTES: usize = 1 << 30;
/// More than this gains nothing, and it keeps every map under 2³¹ cells.
const MOST_SLOT_BYTES: usize = 4_000_000_000;

#[derive(Default)]
pub struct Slots {
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Slot>,
    lent: usize,
    /// The bytes of all slots together.
    budget: usize,
}

impl State {
    fn most(&self) -> usize {
        (self.budget / LEAST_SLOT_BYTES).clamp(1, MOST_SLOTS)
    }

    fn each(&self) -> usize {
        (self.budget / self.most()).min(MOST_SLOT_BYTES)
    }
}

/// The right to one slot, which the borrower makes if there is none yet, and the budget that it was lent under.
pub struct Loan<'a> {
    slots: &'a Slots,
    pub slot: Option<Slot>,
    pub budget: usize,
}

impl Slots {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Frees the idle slots, and then asks for the new budget.
    pub fn reset(&self, budget: impl FnOnce() -> Result<usize>) -> Result<()> {
        let mut state = self.state();
        state.idle.clear();
        budget().map(|budget| state.budget = budget)
    }

    /// A free slot. Only a caller that holds none may `wait`, or two callers could wait for each other.
    pub fn lend(&self, wait: bool) -> Option<Loan<'_>> {
        let busy = |state: &mut State| state.lent >= state.most();
        let mut state =
            self.returned.wait_while(self.state(), |state| wait && busy(state)).unwrap_or_else(PoisonError::into_inner);
        (!busy(&mut state)).then(|| {
            state.lent += 1;
            Loan { slots: self, slot: state.idle.pop(), budget: state.each() }
        })
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut state = self.slots.state();
        state.lent -= 1;
        if state.each() == self.budget {
            state.idle.extend(self.slot.take());
        }
        self.slots.returned.notify_all();
    }
}
