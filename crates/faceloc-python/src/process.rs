//! What belongs to the process that made it.

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

pub struct OfProcess<T> {
    /// Empty only while this is dropped.
    value: Option<T>,
    process: u32,
}

impl<T> OfProcess<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: Some(value),
            process: std::process::id(),
        }
    }

    pub fn get(&self) -> PyResult<&T> {
        let value = self
            .value
            .as_ref()
            .filter(|_| self.process == std::process::id());
        value.ok_or_else(|| PyRuntimeError::new_err("this belongs to another process"))
    }
}

impl<T> Drop for OfProcess<T> {
    fn drop(&mut self) {
        // A forked child has neither its parent's threads nor its CUDA context, and would wait for them.
        if self.process != std::process::id() {
            std::mem::forget(self.value.take());
        }
    }
}
