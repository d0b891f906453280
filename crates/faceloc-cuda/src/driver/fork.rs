//! CUDA does not work in a child of a process that has started it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use faceloc_tensor::BackendError;

use super::Driver;

/// The process that has started the driver, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Why this process cannot use CUDA, if it was forked after the driver was started.
pub fn spoiled() -> Option<BackendError> {
    let owner = OWNER.load(Relaxed);
    if owner == 0 || owner == std::process::id() {
        return None;
    }
    let reason = "CUDA does not work in a process that was forked after using it";
    let fix = "start processes by spawning, as multiprocessing's \"spawn\" does";
    Some(BackendError::new(reason).fix(fix))
}

/// Starts the driver unless this process has done so, and fails if there is no card to use.
pub fn start() -> Result<(), BackendError> {
    if OWNER.load(Relaxed) == std::process::id() {
        return Ok(());
    }
    let driver = probe().ok_or_else(|| BackendError::new("no NVIDIA driver is installed"))?;
    driver.cards.map(drop)
}

/// Starts the driver, and returns `None` on a machine that has none. A driver that a fork has
/// spoiled is not touched.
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
