//! How a command ends.

/// How a command went that ran to its end. The number is its exit code.
#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Fine = 0,
    SomeFailed = 1,
}

/// The exit code of a command that could not start or go on.
pub const COULD_NOT_START: u8 = 2;

impl Outcome {
    pub fn failed_if(some_failed: bool) -> Self {
        if some_failed {
            Self::SomeFailed
        } else {
            Self::Fine
        }
    }
}
