//! Shares the budget among a few slots, and lends those to the callers of all programs on a card.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use faceloc_gpu::Budget;

use crate::driver::Context;
use crate::problem::Result;
use crate::program::{NetworkId, Slot};

/// A caller stages one group while a second is copied and a third computes.
pub const SLOTS_FOR_A_CALLER: usize = 3;
/// A long batch has two callers.
const MOST_SLOTS: usize = 2 * SLOTS_FOR_A_CALLER;
/// Less memory than this is not shared among slots.
const LEAST_SLOT_BYTES: usize = 1 << 30;
/// More than this gains nothing. The limit also keeps every stack of maps under 2³¹ values, which
/// the kernels rely on.
const MOST_SLOT_BYTES: usize = 4_000_000_000;

pub struct Slots {
    context: Arc<Context>,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    idle: Vec<Slot>,
    lent: usize,
    /// How often the shares have changed.
    generation: u64,
    /// The slots that were lent under earlier shares, and have not come back.
    outdated: usize,
    budget: Budget,
}

/// How a budget is cut.
#[derive(Clone, Copy, PartialEq)]
struct Shares {
    slots: usize,
    bytes_each: usize,
}

impl State {
    fn shares(&self) -> Shares {
        let slots = (self.budget.bytes() / LEAST_SLOT_BYTES).clamp(1, MOST_SLOTS);
        Shares {
            slots,
            bytes_each: (self.budget.bytes() / slots).min(MOST_SLOT_BYTES),
        }
    }

    fn is_busy(&self) -> bool {
        self.lent >= self.shares().slots
    }

    /// An idle slot, or `None` if a new one should be made. A detector and an encoder that take
    /// turns get one each, so that both can replay their searches.
    fn take_idle(&mut self, network: NetworkId) -> Option<Slot> {
        let suits = |slot: &Slot| {
            slot.last_search()
                .is_none_or(|last| last.network == network)
        };
        if let Some(index) = self.idle.iter().rposition(suits) {
            return Some(self.idle.remove(index));
        }
        if self.lent + self.idle.len() < self.shares().slots {
            return None;
        }
        self.idle.pop()
    }
}

/// The right to one slot. Dropping the loan waits until the card is done with the slot.
pub struct Loan<'a> {
    slots: &'a Slots,
    slot: Option<Slot>,
    shares: Shares,
    generation: u64,
}

/// A part of the budget that the slots do not get. It comes back when this is dropped.
pub struct SetAside {
    slots: Arc<Slots>,
    pub bytes: usize,
}

impl SetAside {
    /// Whether all slots are known to keep out of this part.
    pub fn is_free(&self) -> bool {
        self.slots.state().outdated == 0
    }
}

impl Drop for SetAside {
    fn drop(&mut self) {
        self.slots
            .change_budget(|budget| budget.give_back(self.bytes));
    }
}

impl Slots {
    /// `limit` is the most bytes that the user allows.
    pub fn new(context: &Arc<Context>, limit: Option<usize>) -> Result<Self> {
        let useful = MOST_SLOTS.saturating_mul(MOST_SLOT_BYTES);
        let budget = Budget::new(limit, useful, context.available_memory()?);
        let state = State {
            idle: Vec::new(),
            lent: 0,
            generation: 0,
            outdated: 0,
            budget,
        };
        Ok(Self {
            context: context.clone(),
            state: Mutex::new(state),
            changed: Condvar::new(),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lends a free slot. Only a caller that holds none may `wait`, or two callers could wait for
    /// each other.
    pub fn lend(&self, network: NetworkId, wait: bool) -> Option<Loan<'_>> {
        let waited = self
            .changed
            .wait_while(self.state(), |state| wait && state.is_busy());
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if state.is_busy() {
            return None;
        }
        let slot = state.take_idle(network);
        state.lent += 1;
        Some(Loan {
            slots: self,
            slot,
            shares: state.shares(),
            generation: state.generation,
        })
    }

    /// The bytes that all the slots may take together.
    pub fn budget(&self) -> usize {
        self.state().budget.bytes()
    }

    /// Takes some bytes out of the budget, until the result is dropped.
    pub fn set_aside(self: &Arc<Self>, bytes: usize) -> SetAside {
        self.change_budget(|budget| budget.set_aside(bytes));
        SetAside {
            slots: self.clone(),
            bytes,
        }
    }

    /// Notes that the card has refused a group this many bytes.
    pub fn refused(&self, bytes: usize) {
        self.change_budget(|budget| budget.shrink(bytes));
    }

    /// Notes that the card has given a group this many bytes.
    pub fn granted(&self, bytes: usize) -> Result<()> {
        let is_due = self.state().budget.note_group(bytes);
        if is_due {
            let available = self.context.available_memory()?;
            self.change_budget(|budget| budget.review(available));
        }
        Ok(())
    }

    /// Takes at once whatever memory has come free.
    pub fn look_again(&self) -> Result<()> {
        let available = self.context.available_memory()?;
        self.change_budget(|budget| budget.grow(available));
        Ok(())
    }

    /// Changes the budget. Slots that were made for other shares are freed: the idle ones now, and
    /// the others when they come back.
    fn change_budget(&self, change: impl FnOnce(&mut Budget)) {
        let mut state = self.state();
        let before = state.shares();
        change(&mut state.budget);
        if state.shares() != before {
            log::debug!(
                "planning for {} MB of GPU memory",
                state.budget.bytes() >> 20
            );
            state.idle.clear();
            state.generation += 1;
            state.outdated = state.lent;
            self.changed.notify_all();
        }
    }
}

impl Loan<'_> {
    /// The bytes that the slot may take.
    pub fn budget(&self) -> usize {
        self.shares.bytes_each
    }

    /// The slot itself, which is made on first use.
    pub fn slot(&mut self) -> Result<&mut Slot> {
        Ok(match &mut self.slot {
            Some(slot) => slot,
            empty => empty.insert(Slot::new(&self.slots.context)?),
        })
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        // A run that failed or panicked leaves work under way, and that work reads memory which its
        // caller is about to give up. A slot that cannot be waited for is not used again.
        if let Some(slot) = &mut self.slot
            && slot.settle().is_err()
        {
            self.slot = None;
        }
        let mut state = self.slots.state();
        // A slot that no longer fits is freed before another caller can allocate its replacement.
        if state.generation == self.generation {
            state.idle.extend(self.slot.take());
        } else {
            self.slot = None;
            state.outdated -= 1;
        }
        state.lent -= 1;
        self.slots.changed.notify_all();
    }
}
