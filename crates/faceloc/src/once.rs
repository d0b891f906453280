//! A value that is made on first use, by a function that may fail.

use std::sync::{Mutex, OnceLock, PoisonError};

pub struct Once<T> {
    value: OnceLock<T>,
    /// Other callers sleep on this, and they may be all the workers of a pool. So making a value must wait for no pool.
    making: Mutex<()>,
}

impl<T> Once<T> {
    pub const fn new() -> Self {
        Self {
            value: OnceLock::new(),
            making: Mutex::new(()),
        }
    }

    /// After a failure, the next caller tries again.
    pub fn get_or_make<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let _only_one = self.making.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let value = make()?;
        Ok(self.value.get_or_init(|| value))
    }
}
