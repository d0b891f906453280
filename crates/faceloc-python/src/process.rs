//! Keeps a value from being used or dropped in a forked child.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// A value that belongs to the process that made it.
pub struct ProcessLocal<T> {
    /// This is `None` only while it is being dropped.
    value: Option<T>,
    process_id: u32,
}

impl<T> ProcessLocal<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: Some(value),
            process_id: std::process::id(),
        }
    }

    pub fn get(&self) -> PyResult<&T> {
        match &self.value {
            Some(value) if self.is_in_own_process() => Ok(value),
            _ => Err(PyRuntimeError::new_err("this belongs to another process")),
        }
    }

    fn is_in_own_process(&self) -> bool {
        self.process_id == std::process::id()
    }
}

impl<T> Drop for ProcessLocal<T> {
    fn drop(&mut self) {
        // A forked child has neither its parent's threads nor its GPU's driver, and dropping the
        // value would wait for them.
        if !self.is_in_own_process() {
            std::mem::forget(self.value.take());
        }
    }
}
