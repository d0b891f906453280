//! What a pipeline's user supplies: the items, and the work on them.

use super::budget::MemoryBudget;
use super::retry::RetryGate;

/// Where items come from. A source has a thread of its own, so it may block for any time.
pub trait Source: Send + 'static {
    /// What is worked on, such as a path or a frame.
    type Item: Send + 'static;

    /// The next item, or `None` at the end. A step that opens a file should go through `gate`.
    fn next(&mut self, gate: &RetryGate) -> Option<Self::Item>;
}

/// What is done with each item, by many threads at once.
pub trait Work<Item>: Send + Sync + 'static {
    /// The result for one item, which may be a failure.
    type Output: Send + 'static;

    /// An item whose last step is faster for several together. It holds nothing of the budget.
    type Postponed;

    /// Works on one item. Once it knows how much memory that needs, it takes that from `budget`. It
    /// must not take twice, since the second could wait for ever.
    fn run(&self, item: &Item, budget: &MemoryBudget) -> Progress<Self::Output, Self::Postponed>;

    /// Whether these items are enough to finish. A worker also finishes those that it has whenever
    /// no new item is waiting.
    fn fills_a_batch(&self, items: &[Self::Postponed]) -> bool;

    /// Whether postponed items may wait for this one's work. If not, they are finished first.
    fn may_join_a_batch(&self, _item: &Item) -> bool {
        true
    }

    /// The result for each of some items.
    fn finish(&self, items: &[Self::Postponed]) -> Vec<Self::Output>;

    /// Whether the system ran short of something. The item is then run once more, alone.
    fn ran_short(&self, output: &Self::Output) -> bool;
}

/// How far the work on an item has come.
pub enum Progress<Output, Postponed> {
    /// The item has its result.
    Done(Output),
    /// The item waits for [`Work::finish`].
    Postponed(Postponed),
}
