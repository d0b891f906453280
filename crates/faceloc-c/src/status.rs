//! Errors and warnings on their way out.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_void};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

use faceloc::Error;
use log::{Level, Log, Metadata, Record};

/// `FACELOC_OK` or one of the errors, of which there may be more in later versions.
pub type FacelocStatus = i32;

/// Success.
pub const FACELOC_OK: FacelocStatus = 0;
/// A null pointer, or a setting or pixel buffer that makes no sense.
pub const FACELOC_ERROR_ARGUMENT: FacelocStatus = 1;
/// An image file cannot be read or decoded.
pub const FACELOC_ERROR_IMAGE: FacelocStatus = 2;
/// The weights are missing, or are not a model that faceloc runs.
pub const FACELOC_ERROR_WEIGHTS: FacelocStatus = 3;
/// The device or kernels that were insisted on cannot run.
pub const FACELOC_ERROR_DEVICE: FacelocStatus = 4;
/// The image is past the limit on pixels.
pub const FACELOC_ERROR_TOO_LARGE: FacelocStatus = 5;
/// A fault in faceloc itself.
pub const FACELOC_ERROR_INTERNAL: FacelocStatus = 6;
/// The system refused the memory that a search needs.
pub const FACELOC_ERROR_MEMORY: FacelocStatus = 7;

/// Takes a warning, which is valid during the call, and the pointer that was given with the handler.
pub type FacelocWarningHandler =
    Option<unsafe extern "C" fn(message: *const c_char, context: *mut c_void)>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

static HANDLER: Mutex<(FacelocWarningHandler, usize)> = Mutex::new((None, 0));

/// The message of this thread's last error, in UTF-8. It is valid until this thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_last_error() -> *const c_char {
    LAST_ERROR
        .try_with(|message| message.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

/// Sends warnings, such as a GPU that goes unused, to `handler`. By default, and with null, they go to standard error.
///
/// # Safety
/// Any thread may call `handler` with `context`, for as long as the library is in use. It does not call the library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_set_warning_handler(
    handler: FacelocWarningHandler,
    context: *mut c_void,
) {
    *HANDLER.lock().unwrap_or_else(PoisonError::into_inner) =
        (handler, context.expose_provenance());
}

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Info && metadata.target().starts_with("faceloc")
    }

    fn log(&self, record: &Record<'_>) {
        let message = record.args().to_string();
        let handler = *HANDLER.lock().unwrap_or_else(PoisonError::into_inner);
        match handler {
            _ if !self.enabled(record.metadata()) => {}
            _ if record.level() == Level::Info => {
                faceloc::internal::weights::show_progress(record.args())
            }
            // SAFETY: the promise made to `faceloc_set_warning_handler`; the string outlives the call.
            (Some(handler), context) => unsafe {
                handler(
                    text(&message).as_ptr(),
                    std::ptr::with_exposed_provenance_mut(context),
                )
            },
            _ => drop(writeln!(
                std::io::stderr(),
                "faceloc: warning: {}",
                message.replace(char::is_control, "\u{fffd}")
            )),
        }
    }

    fn flush(&self) {}
}

pub(crate) fn text(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// Runs `work`, and hands its result to `out`, which is null after any failure.
pub(crate) fn deliver<T>(
    out: Option<&mut *mut T>,
    work: impl FnOnce() -> Result<T, Error>,
) -> FacelocStatus {
    attempt(|| {
        let out =
            out.ok_or_else(|| Error::InvalidInput("the pointer for the result is null".into()))?;
        *out = std::ptr::null_mut();
        work().map(|value| *out = Box::into_raw(Box::new(value)))
    })
}

/// Runs `work`, and keeps the message of its error. No panic gets past this.
pub(crate) fn attempt(work: impl FnOnce() -> Result<(), Error>) -> FacelocStatus {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
    let result = catch_unwind(AssertUnwindSafe(work));
    let status = match &result {
        Ok(Ok(())) => return FACELOC_OK,
        Ok(Err(Error::InvalidInput(_))) => FACELOC_ERROR_ARGUMENT,
        Ok(Err(Error::Image { .. })) => FACELOC_ERROR_IMAGE,
        Ok(Err(Error::Weights { .. } | Error::WeightsMissing(_))) => FACELOC_ERROR_WEIGHTS,
        Ok(Err(Error::Device(_))) => FACELOC_ERROR_DEVICE,
        Ok(Err(Error::TooLarge(_))) => FACELOC_ERROR_TOO_LARGE,
        Ok(Err(Error::OutOfMemory(_))) => FACELOC_ERROR_MEMORY,
        _ => FACELOC_ERROR_INTERNAL,
    };
    let message = result
        .ok()
        .and_then(Result::err)
        .map_or("faceloc failed inside".into(), |error| error.to_string());
    // A thread that is ending has nowhere to keep it.
    let _ = LAST_ERROR.try_with(|last| last.replace(text(&message)));
    status
}

/// # Safety
/// `value` is null, or came from [`deliver`] and is not used again.
pub(crate) unsafe fn free<T>(value: *mut T) {
    if !value.is_null() {
        // SAFETY: the caller's promise.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(unsafe { Box::from_raw(value) })));
    }
}
