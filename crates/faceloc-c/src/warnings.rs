//! Hands the library's warnings to the program, and shows how downloads go.

use std::ffi::{c_char, c_void};
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

use faceloc::DownloadProgress;
use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::arguments::c_string;

/// A function that takes a warning, which is valid during the call, and the `context` that was
/// given together with the function.
pub type FacelocWarningHandler =
    Option<unsafe extern "C" fn(message: *const c_char, context: *mut c_void)>;

#[derive(Clone, Copy)]
struct Destination {
    handler: FacelocWarningHandler,
    /// The address of the handler's context. A pointer could not be shared between threads.
    context: usize,
}

static DESTINATION: Mutex<Destination> = Mutex::new(Destination {
    handler: None,
    context: 0,
});

/// Sends warnings, such as that a GPU goes unused, to `handler`. By default, and with null, they go
/// to standard error.
///
/// # Safety
/// Any thread may call `handler` with `context`, for as long as the library is in use. The handler
/// does not call the library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_set_warning_handler(
    handler: FacelocWarningHandler,
    context: *mut c_void,
) {
    let context = context.expose_provenance();
    *DESTINATION.lock().unwrap_or_else(PoisonError::into_inner) = Destination { handler, context };
}

/// Starts to take the library's log, unless that has been done.
pub(crate) fn listen() {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

/// Shows a step of a download, if standard error is a terminal.
pub(crate) fn show_progress(progress: DownloadProgress<'_>) {
    if std::io::stderr().is_terminal() {
        let line = progress.to_string().replace(char::is_control, "\u{fffd}");
        let _ = writeln!(std::io::stderr(), "faceloc: {line}");
    }
}

struct Logger;

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Warn && metadata.target().starts_with("faceloc")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            warn(&record.args().to_string());
        }
    }

    fn flush(&self) {}
}

fn warn(message: &str) {
    let destination = *DESTINATION.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(handler) = destination.handler else {
        let printable = message.replace(char::is_control, "\u{fffd}");
        // Standard error may be closed, and then there is nobody to tell.
        let _ = writeln!(std::io::stderr(), "faceloc: warning: {printable}");
        return;
    };
    let message = c_string(message);
    let context = std::ptr::with_exposed_provenance_mut(destination.context);
    // SAFETY: the promise made to `faceloc_set_warning_handler`, and the string outlives the call.
    unsafe { handler(message.as_ptr(), context) }
}
