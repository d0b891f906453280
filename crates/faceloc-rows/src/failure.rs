//! An error that costs one row, and lets the run go on.

use std::error::Error;
use std::io;

use faceloc_formats::is_shortage;

use crate::causes::{find_cause, with_causes};

/// Why an input has no faces in its row, or lacks something that should have been saved for it.
#[derive(Clone, Debug)]
pub struct Failure {
    /// The message. It does not name the input, since the row does.
    pub cause: String,
    /// Whether the system ran out of memory or open files. Nothing is then known to be wrong with
    /// the input, and another try may work.
    pub is_shortage: bool,
}

impl Failure {
    /// A failure that another try would not mend.
    pub fn lasting(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            is_shortage: false,
        }
    }

    /// The failure for any error, with all its causes.
    pub fn of(error: &(dyn Error + 'static)) -> Self {
        Self {
            cause: with_causes(error),
            is_shortage: find_cause(error).is_some_and(is_shortage),
        }
    }

    /// The failure for an error in saving something for an input whose search went well.
    pub fn of_saving(error: &(dyn Error + 'static)) -> Self {
        let Some(library_error) = find_cause::<faceloc::Error>(error) else {
            return Self::of(error);
        };
        let mut failure = Self::from(library_error);
        failure.cause.insert_str(0, "cannot save its pictures: ");
        failure
    }
}

impl From<&io::Error> for Failure {
    fn from(error: &io::Error) -> Self {
        Self {
            cause: error.to_string(),
            is_shortage: is_shortage(error),
        }
    }
}

impl From<&faceloc::Error> for Failure {
    fn from(error: &faceloc::Error) -> Self {
        let cause = match error {
            faceloc::Error::Image { cause, .. } => cause.clone(),
            other => other.to_string(),
        };
        Self {
            cause,
            is_shortage: error.is_shortage(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_shortage_is_worth_another_try() {
        assert!(Failure::of(&io::Error::from(io::ErrorKind::OutOfMemory)).is_shortage);
        assert!(!Failure::of(&io::Error::from(io::ErrorKind::NotFound)).is_shortage);
    }

    #[test]
    fn an_error_of_the_library_in_saving_says_what_failed() {
        let failure = Failure::of_saving(&faceloc::Error::OutOfMemory("no memory".into()));
        assert_eq!(failure.cause, "cannot save its pictures: no memory");
        assert!(failure.is_shortage);
    }
}
