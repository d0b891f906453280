//! Stops long calls from another thread.

use faceloc::CancelToken;

use crate::status::{FacelocStatus, deliver, free, set_cancel_token};

/// Lets one thread stop the searches, landmarks, encodings and downloads of others. A token stays
/// cancelled, so make a new one for each job.
pub struct FacelocCancelToken(CancelToken);

/// Makes a token that is not cancelled.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_cancel_token_new(
    token: Option<&mut *mut FacelocCancelToken>,
) -> FacelocStatus {
    deliver(token, || Ok(FacelocCancelToken(CancelToken::new())))
}

/// Puts the later calls of this thread under `token`, or with null under none. Once the token is
/// cancelled, they end early with `FACELOC_ERROR_CANCELLED`. Several threads may share a token.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_set_cancel_token(token: Option<&FacelocCancelToken>) {
    set_cancel_token(token.map(|token| token.0.clone()));
}

/// Stops the calls that run under `token`, now and later, and does not wait for them to end. Any
/// thread may call this, but a signal handler may not.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_cancel(token: Option<&FacelocCancelToken>) {
    if let Some(token) = token {
        token.0.cancel();
    }
}

/// Frees a token. A thread that has set it stays under it, cancelled or not, until it sets another.
///
/// # Safety
/// `token` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_cancel_token_free(token: *mut FacelocCancelToken) {
    // SAFETY: the caller's promise.
    unsafe { free(token) }
}
