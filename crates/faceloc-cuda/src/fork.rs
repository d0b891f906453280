//! CUDA does not work in a child of a process that has started it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::driver::Driver;
use faceloc_tensor::BackendError;

/// The process that has started the driver, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Why this process cannot use CUDA, if it was forked after the driver was started.
pub fn spoiled() -> Option<BackendError> {
    let is_forked = ![0, std::process::id()].contains(&OWNER.load(Relaxed));
    let reason = "CUDA does not work in a process that was forked after using it";
    is_forked.then(|| {
        BackendError::new(reason)
            .fix("start processes by spawning, as multiprocessing's \"spawn\" does")
    })
}

/// Starts the driver, and returns `None` on a machine that has none. A driver that a fork has spoiled is not touched.
pub fn probe() -> Option<Driver> {
    if let Some(error) = spoiled() {
        return Some(Driver {
            library: None,
            version: None,
            cards: Err(error),
        });
    }
    let driver = Driver::probe()?;
    if driver.cards.is_ok() {
        OWNER.store(std::process::id(), Relaxed);
    }
    Some(driver)
}
