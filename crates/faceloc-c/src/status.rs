//! Runs the work of a call, and turns its error or panic into a status.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use faceloc::{CancelToken, Error};

use crate::arguments::{c_string, not_null};
use crate::warnings;

/// `FACELOC_OK` or one of the errors. Later versions may add more errors.
pub type FacelocStatus = i32;

/// Success.
pub const FACELOC_OK: FacelocStatus = 0;
/// A pointer is null, or a setting or a pixel buffer makes no sense.
pub const FACELOC_ERROR_ARGUMENT: FacelocStatus = 1;
/// An image file cannot be read or decoded.
pub const FACELOC_ERROR_IMAGE: FacelocStatus = 2;
/// The weights are missing, or are not a model that faceloc runs.
pub const FACELOC_ERROR_WEIGHTS: FacelocStatus = 3;
/// The device or kernels that were insisted on cannot run.
pub const FACELOC_ERROR_DEVICE: FacelocStatus = 4;
/// The image is past the limit on pixels.
pub const FACELOC_ERROR_TOO_LARGE: FacelocStatus = 5;
/// faceloc itself has a fault.
pub const FACELOC_ERROR_INTERNAL: FacelocStatus = 6;
/// The system refused the memory that a search needs.
pub const FACELOC_ERROR_MEMORY: FacelocStatus = 7;
/// The token that was given to `faceloc_set_cancel_token` has stopped the call.
pub const FACELOC_ERROR_CANCELLED: FacelocStatus = 8;

// A thread that is ending may still make calls after these are gone, hence `try_with`.
thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
    static CANCEL_TOKEN: RefCell<Option<CancelToken>> = const { RefCell::new(None) };
}

/// The message of this thread's last error, in UTF-8. It is valid until this thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_last_error() -> *const c_char {
    LAST_ERROR
        .try_with(|message| message.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

/// Sets the token under which [`attempt`] runs this thread's calls.
pub(crate) fn set_cancel_token(token: Option<CancelToken>) {
    let _ = CANCEL_TOKEN.try_with(|current| current.replace(token));
}

/// Runs `work`, and keeps the message of its error. No panic gets past this.
pub(crate) fn attempt(work: impl FnOnce() -> Result<(), Error>) -> FacelocStatus {
    warnings::listen();
    let cancellable_work = || match CANCEL_TOKEN.try_with(|token| token.borrow().clone()) {
        Ok(Some(token)) => token.run(work),
        _ => work(),
    };
    match catch_unwind(AssertUnwindSafe(cancellable_work)) {
        Ok(Ok(())) => FACELOC_OK,
        Ok(Err(error)) => fail(status_of(&error), &error.to_string()),
        Err(_) => fail(FACELOC_ERROR_INTERNAL, "faceloc failed inside"),
    }
}

/// Runs `work`, and hands its result to the program through `out`, which is null after a failure.
pub(crate) fn deliver<T>(
    out: Option<&mut *mut T>,
    work: impl FnOnce() -> Result<T, Error>,
) -> FacelocStatus {
    attempt(|| {
        let out = not_null(out, "the pointer for the result")?;
        *out = std::ptr::null_mut();
        *out = hand_over(work()?);
        Ok(())
    })
}

/// Makes a value the program's, until it gives the pointer back to [`free`].
pub(crate) fn hand_over<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// # Safety
/// `value` is null, or came from [`hand_over`] and is not used again.
pub(crate) unsafe fn free<T>(value: *mut T) {
    if value.is_null() {
        return;
    }
    // SAFETY: the caller's promise.
    let value = unsafe { Box::from_raw(value) };
    let _ = catch_unwind(AssertUnwindSafe(|| drop(value)));
}

fn fail(status: FacelocStatus, message: &str) -> FacelocStatus {
    let _ = LAST_ERROR.try_with(|last| last.replace(c_string(message)));
    status
}

fn status_of(error: &Error) -> FacelocStatus {
    match error {
        Error::InvalidInput(_) => FACELOC_ERROR_ARGUMENT,
        Error::Image { .. } => FACELOC_ERROR_IMAGE,
        Error::Weights { .. } | Error::WeightsMissing(_) => FACELOC_ERROR_WEIGHTS,
        Error::Device(_) => FACELOC_ERROR_DEVICE,
        Error::TooLarge(_) => FACELOC_ERROR_TOO_LARGE,
        Error::OutOfMemory(_) => FACELOC_ERROR_MEMORY,
        Error::Cancelled => FACELOC_ERROR_CANCELLED,
        _ => FACELOC_ERROR_INTERNAL,
    }
}
