//! Looks along the chain of an error's causes.

use std::error::Error;

/// An error from code that this crate does not know.
pub type BoxedError = Box<dyn Error + Send + Sync>;

/// An error and its causes. A [`faceloc::Error`] ends the chain, since it speaks for all below it.
fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| {
        if error.is::<faceloc::Error>() {
            None
        } else {
            error.source()
        }
    })
}

/// The first error of type `T` among an error and its causes.
pub fn find_cause<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    chain(error).find_map(|cause| cause.downcast_ref())
}

/// An error's message, followed by those of its causes that it does not hold already.
pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let mut message = error.to_string();
    for cause in chain(error).skip(1) {
        let text = cause.to_string();
        if !message.contains(&text) {
            message = format!("{message}: {text}");
        }
    }
    message
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[derive(Debug, thiserror::Error)]
    enum Wrapper {
        #[error("cannot save")]
        LeavesItsCauseOut(#[source] io::Error),
        #[error("cannot save: {0}")]
        HoldsItsCause(#[source] io::Error),
    }

    #[test]
    fn a_cause_is_found_and_is_said_once() {
        for wrap in [Wrapper::LeavesItsCauseOut, Wrapper::HoldsItsCause] {
            let error = wrap(io::Error::other("the disk is full"));
            assert_eq!(with_causes(&error), "cannot save: the disk is full");
            assert!(find_cause::<io::Error>(&error).is_some());
            assert!(find_cause::<faceloc::Error>(&error).is_none());
        }
    }
}
