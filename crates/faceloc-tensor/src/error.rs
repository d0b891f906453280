//! The error of every runtime.

/// Why a runtime cannot start or gave no result, in words for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct BackendError {
    /// What happened.
    pub reason: String,
    /// What the user can do, if anything.
    pub fix: Option<String>,
    /// Whether the device can still be used.
    pub kind: ErrorKind,
}

/// What an error means for the device that it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The device, or this tier of kernels on it, is not to be trusted any more.
    Failed,
    /// These images did not fit in memory, and others may.
    OutOfMemory,
    /// The caller asked for the run to stop.
    Cancelled,
}

impl BackendError {
    /// A failure with no known fix.
    pub fn new(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            fix: None,
            kind: ErrorKind::Failed,
        }
    }

    /// These images did not fit in memory.
    pub fn out_of_memory(reason: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::OutOfMemory,
            ..Self::new(reason)
        }
    }

    /// The caller asked for the run to stop.
    pub fn cancelled() -> Self {
        Self {
            kind: ErrorKind::Cancelled,
            ..Self::new("the run was cancelled")
        }
    }

    /// Adds what the user can do.
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self {
            fix: Some(fix.into()),
            ..self
        }
    }

    /// Whether the images did not fit in memory.
    pub fn is_out_of_memory(&self) -> bool {
        self.kind == ErrorKind::OutOfMemory
    }

    /// The reason, followed by the fix if there is one.
    pub fn with_fix(&self) -> String {
        match &self.fix {
            Some(fix) => format!("{}. Fix: {fix}", self.reason),
            None => self.reason.clone(),
        }
    }
}
