//! The library's errors and warnings, as Python's.

use std::cell::RefCell;

use faceloc::Error;
use faceloc::internal::cancel_when;
use log::{Level, Log, Metadata, Record};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(faceloc._errors, DeviceError);
import_exception!(faceloc._errors, ImageError);
import_exception!(faceloc._errors, WeightsError);

thread_local! {
    /// The library warns on its caller's thread, and a lock here could be held across a fork.
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    /// What a signal's handler raised while this thread was in the library.
    static INTERRUPTION: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

struct Collector;

impl Log for Collector {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Info && metadata.target().starts_with("faceloc")
    }

    fn log(&self, record: &Record<'_>) {
        match record.level() {
            _ if !self.enabled(record.metadata()) => {}
            Level::Info => faceloc::internal::weights::show_progress(record.args()),
            _ => WARNINGS.with_borrow_mut(|warnings| warnings.push(record.args().to_string())),
        }
    }

    fn flush(&self) {}
}

/// This thread's warnings since the last call.
pub fn take() -> Vec<String> {
    WARNINGS.take()
}

/// Runs Python's handlers for the signals that have come, and tells whether one raised, as that of Ctrl-C does.
fn a_signal_handler_raised() -> bool {
    let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) else {
        return false;
    };
    INTERRUPTION.set(Some(raised));
    true
}

/// Runs `work` without the GIL, and then raises what it had to say. Ctrl-C stops it.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    // Not at import, since the command has a logger of its own.
    if log::max_level() == log::LevelFilter::Off && log::set_logger(&Collector).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
    let result = py.detach(|| cancel_when(a_signal_handler_raised, work));
    let warnings = take();
    if let Some(raised) = INTERRUPTION.take() {
        return Err(raised);
    }
    // Ctrl-C also reaches pip, whose failure would then be reported in its place.
    py.check_signals()?;
    for warning in warnings {
        py.import("faceloc._errors")?
            .call_method1("warn", (warning,))?;
    }
    result.map_err(|error| match &error {
        Error::Image { path, cause, .. } => {
            ImageError::new_err((path.as_os_str().to_owned(), cause.clone()))
        }
        Error::Weights { .. } | Error::WeightsMissing(_) => {
            WeightsError::new_err(error.to_string())
        }
        Error::Device(_) => DeviceError::new_err(error.to_string()),
        Error::OutOfMemory(_) => PyMemoryError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    })
}
