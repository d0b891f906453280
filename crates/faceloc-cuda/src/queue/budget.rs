//! How much of the card's memory to plan for. It shrinks when the card refuses some, and grows back by itself.

/// What the driver rounds allocations up by, and the kernels' code.
const OVERHEAD_BYTES: usize = 8 << 20;

/// Groups that run between a refusal and the next try for more. Each try that is refused doubles them, so that a
/// shortage that lasts costs few tries.
const LEAST_PATIENCE: usize = 2;
const MOST_PATIENCE: usize = 256;

/// Groups that run between two looks at the free memory, when nothing was refused.
const QUIET_PATIENCE: usize = 32;

pub struct Budget {
    bytes: usize,
    /// More than this is not allowed, or of no use.
    limit: usize,
    /// What the programs' weights take of the limit.
    weights: usize,
    groups_until_due: usize,
    /// What the next refusal will wait.
    patience: usize,
    /// Whether it was refused since it last grew.
    is_short: bool,
    last_refused: usize,
}

impl Budget {
    /// `allowed` is the user's limit. `available` counts the free bytes and our own, here and below.
    pub fn new(allowed: Option<usize>, useful: usize, available: usize) -> Self {
        let limit = allowed
            .unwrap_or(usize::MAX)
            .min(useful.saturating_add(OVERHEAD_BYTES));
        let mut budget = Self {
            bytes: 0,
            limit,
            weights: 0,
            groups_until_due: 0,
            patience: LEAST_PATIENCE,
            is_short: false,
            last_refused: 0,
        };
        budget.grow(available);
        budget
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// What may be planned for. An eighth is left to others.
    fn share_of(&self, available: usize) -> usize {
        (available - available / 8)
            .min(self.limit)
            .saturating_sub(OVERHEAD_BYTES + self.weights)
    }

    /// A program is about to take this many bytes, which it keeps.
    pub fn add_weights(&mut self, bytes: usize) {
        self.weights += bytes;
        self.bytes = self.bytes.saturating_sub(bytes);
    }

    /// That program is gone. The next review plans for its bytes again.
    pub fn remove_weights(&mut self, bytes: usize) {
        self.weights -= bytes;
    }

    /// The card has refused a group this many bytes.
    pub fn shrink(&mut self, refused: usize) {
        (self.bytes, self.last_refused) = (self.bytes.min(refused) / 4 * 3, refused);
        if !std::mem::replace(&mut self.is_short, true) {
            self.groups_until_due = self.patience;
            self.patience = (2 * self.patience).min(MOST_PATIENCE);
        }
    }

    /// Notes that a group has got its bytes, and tells whether it is time to [`review`](Self::review). It never is
    /// while the budget is at its limit, since asking the driver for the free memory is slow.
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

    pub fn grow(&mut self, available: usize) {
        self.bytes = self.bytes.max(self.share_of(available));
        (self.is_short, self.groups_until_due) = (false, QUIET_PATIENCE);
    }
}
