//! Decides how much of the card's memory to plan for. The budget shrinks when the card refuses
//! some, and grows back by itself.

use faceloc_tensor::{BackendError, Size};

/// This covers what the driver rounds allocations up by, and the kernels' code.
const OVERHEAD_BYTES: usize = 8 << 20;

/// The *patience* is how many groups run between a refusal and the next try for more. Each try that
/// is refused doubles it, so that a lasting shortage costs few tries.
const LEAST_PATIENCE: usize = 2;
const MOST_PATIENCE: usize = 256;

/// While nothing is refused, this many groups run between two looks at the free memory.
const QUIET_PATIENCE: usize = 32;

/// The bytes that the groups on one card may take together.
pub struct Budget {
    bytes: usize,
    /// More than this is not allowed, or of no use.
    limit: usize,
    /// What the programs' weights and the kept images take of the limit.
    set_aside: usize,
    /// How many more groups run before the next look at the free memory.
    groups_until_due: usize,
    /// How many groups will run after the next refusal.
    patience: usize,
    /// Whether the card has refused memory since the budget last grew.
    is_short: bool,
    /// The bytes that the card refused last.
    last_refused: usize,
}

impl Budget {
    /// `allowed` is the user's limit, and more than `useful` would gain nothing. In all these
    /// methods, `available` counts both the free bytes and those that are already ours.
    pub fn new(allowed: Option<usize>, useful: usize, available: usize) -> Self {
        let limit = allowed
            .unwrap_or(usize::MAX)
            .min(useful.saturating_add(OVERHEAD_BYTES));
        let mut budget = Self {
            bytes: 0,
            limit,
            set_aside: 0,
            groups_until_due: 0,
            patience: LEAST_PATIENCE,
            is_short: false,
            last_refused: 0,
        };
        budget.grow(available);
        budget
    }

    /// What may be planned for now.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// What may be planned for. An eighth is left to others.
    fn share_of(&self, available: usize) -> usize {
        (available - available / 8)
            .min(self.limit)
            .saturating_sub(OVERHEAD_BYTES + self.set_aside)
    }

    /// Takes some bytes away from the groups.
    pub fn set_aside(&mut self, bytes: usize) {
        self.set_aside += bytes;
        self.bytes = self.bytes.saturating_sub(bytes);
    }

    /// Gives them back. The next review plans for them again.
    pub fn give_back(&mut self, bytes: usize) {
        self.set_aside -= bytes;
    }

    /// Plans for a quarter less than the bytes that the card has just refused a group.
    pub fn shrink(&mut self, refused: usize) {
        self.bytes = self.bytes.min(refused) / 4 * 3;
        self.last_refused = refused;
        if !self.is_short {
            self.is_short = true;
            self.groups_until_due = self.patience;
            self.patience = (2 * self.patience).min(MOST_PATIENCE);
        }
    }

    /// Notes that a group has got its bytes, and tells whether a [`review`](Self::review) is due.
    /// None is while the budget is at its limit, since asking the driver for the free memory is
    /// slow.
    pub fn note_group(&mut self, bytes: usize) -> bool {
        if bytes >= self.last_refused {
            self.patience = LEAST_PATIENCE;
        }
        self.groups_until_due = self.groups_until_due.saturating_sub(1);
        self.groups_until_due == 0 && self.bytes < self.share_of(usize::MAX)
    }

    /// Grows, unless the gain is too small to be worth allocating everything anew.
    pub fn review(&mut self, available: usize) {
        let is_worth_it = self.is_short || self.share_of(available) > self.bytes + self.bytes / 8;
        self.grow(if is_worth_it { available } else { 0 });
    }

    /// Takes the share of the available memory, if that is more than the budget has.
    pub fn grow(&mut self, available: usize) {
        self.bytes = self.bytes.max(self.share_of(available));
        self.is_short = false;
        self.groups_until_due = QUIET_PATIENCE;
    }
}

/// The error for an image that does not fit in a `budget` of bytes, even in bands.
pub fn too_large(Size { width, height }: Size, budget: usize) -> BackendError {
    BackendError::out_of_memory(format!(
        "{width}×{height} pixels do not fit in the {} MB of GPU memory at hand",
        budget >> 20
    ))
}
