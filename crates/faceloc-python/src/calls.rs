//! Calls the library without the GIL, and turns its errors and warnings into Python's.

use std::cell::RefCell;
use std::error::Error as _;
use std::io;
use std::iter::successors;

use faceloc::Error;
use faceloc::internal::cancel_when;
use faceloc_jobs::Error as JobError;
use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::import_exception;
use pyo3::prelude::*;

use crate::cancel::under_entered_tokens;

import_exception!(faceloc._errors, CancelledError);
import_exception!(faceloc._errors, DeviceError);
import_exception!(faceloc._errors, ImageError);
import_exception!(faceloc._errors, WeightsError);

thread_local! {
    /// The warnings of this thread's call. The library warns on its caller's thread, so no lock is
    /// needed, and a lock could be left held by a fork.
    static WARNINGS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    /// What a signal's handler raised while this thread was in the library.
    static INTERRUPTION: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// Runs `work` without the GIL, and then issues its warnings and raises its error. Ctrl-C stops it,
/// and so does a cancel token.
pub fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    run_detached(py, work)?.map_err(to_exception)
}

/// Does what [`detached`] does, for a whole job.
pub fn detached_job<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, JobError> + Send,
) -> PyResult<T> {
    run_detached(py, work)?.map_err(job_exception)
}

fn run_detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    // This is not done at import, since the command has a logger of its own.
    if log::max_level() == LevelFilter::Off && log::set_logger(&WarningCollector).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
    let cancellable_work = || under_entered_tokens(work);
    let result = py.detach(|| cancel_when(a_signal_handler_raised, cancellable_work));

    let warnings = take_warnings();
    if let Some(raised) = INTERRUPTION.take() {
        return Err(raised);
    }
    // Ctrl-C also reaches pip, whose failure would otherwise be reported in its place.
    py.check_signals()?;
    for warning in warnings {
        py.import("faceloc._errors")?
            .call_method1("warn", (warning,))?;
    }
    Ok(result)
}

/// This thread's warnings since they were last taken.
pub fn take_warnings() -> Vec<String> {
    WARNINGS.take()
}

/// Runs Python's handlers for the signals that have come, and tells whether one of them raised an
/// exception, as that of Ctrl-C does.
fn a_signal_handler_raised() -> bool {
    let Some(Err(raised)) = Python::try_attach(|py| py.check_signals()) else {
        return false;
    };
    INTERRUPTION.set(Some(raised));
    true
}

fn to_exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Image { path, cause, .. } => ImageError::new_err((path.into_os_string(), cause)),
        Error::Weights { .. } | Error::WeightsMissing(_) => WeightsError::new_err(message),
        Error::Device(_) => DeviceError::new_err(message),
        Error::OutOfMemory(_) => PyMemoryError::new_err(message),
        Error::Cancelled => CancelledError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// A folder or a file that the system refuses is an `OSError` of the kind that it names.
fn job_exception(error: JobError) -> PyErr {
    let message = error.to_string();
    match error {
        JobError::Engine(error) => to_exception(error),
        JobError::Video { path, cause, .. } => ImageError::new_err((path.into_os_string(), cause)),
        _ => {
            let mut causes = successors(error.source(), |&cause| cause.source());
            match causes.find_map(|cause| cause.downcast_ref::<io::Error>()) {
                Some(cause) => io::Error::new(cause.kind(), message).into(),
                None => PyValueError::new_err(message),
            }
        }
    }
}

struct WarningCollector;

impl Log for WarningCollector {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= Level::Warn && metadata.target().starts_with("faceloc")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let warning = record.args().to_string();
            WARNINGS.with_borrow_mut(|warnings| warnings.push(warning));
        }
    }

    fn flush(&self) {}
}
