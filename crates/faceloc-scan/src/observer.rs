//! The hook for showing how a run goes.

use faceloc::internal::pipeline::{RetryGate, Source};
use faceloc_rows::Row;

use crate::walk::{Input, Inputs};

/// Is told what a run does, on the thread that started the run. `()` ignores it all.
pub trait Observer {
    /// The run has started. There is a `counter` if its inputs can be counted in advance.
    fn started(&mut self, _counter: Option<InputCounter>) {}

    /// A row is finished, and the caller has taken it. It may hold a warning or a failure.
    fn row(&mut self, _row: &Row) {}

    /// An input is left out, since it has its rows from an earlier run.
    fn done_before(&mut self) {}

    /// Work that gives no rows has started, and has about this much to do. It is a run of its own.
    fn stage_started(&mut self, _stage: Stage, _total: u64) {}

    /// So much more of that work is done.
    fn advanced(&mut self, _amount: u64) {}

    /// A run that has started is over, whether or not it came to its end.
    fn ended(&mut self) {}
}

impl Observer for () {}

/// Work that gives no rows.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    /// Stored rows or crops are read. Their number is not known in advance.
    Reading,
    /// Pairs of faces are compared.
    Comparing,
    /// Crops are saved.
    Saving,
}

/// Counts a run's inputs by a second walk, so that the run itself need neither wait for the total
/// nor hold all its paths.
pub struct InputCounter {
    pub(crate) inputs: Inputs,
    pub(crate) gate: RetryGate,
}

impl InputCounter {
    /// The number of inputs that get rows. This can take long, so give it a thread of its own.
    pub fn count(self) -> u64 {
        let mut walk = self.inputs.walk();
        let mut total = 0;
        while let Some(input) = walk.next(&self.gate) {
            if !matches!(input, Input::Folder(_) | Input::Other(_)) {
                total += 1;
            }
        }
        total
    }
}
