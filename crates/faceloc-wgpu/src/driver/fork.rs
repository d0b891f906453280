//! A graphics driver does not work in a child of a process that has started it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use faceloc_tensor::BackendError;

use crate::Result;

/// The process that has started the drivers, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Notes that this process is about to start the drivers.
pub fn claim() -> Result<()> {
    check()?;
    OWNER.store(std::process::id(), Relaxed);
    Ok(())
}

/// Fails if this process was forked after the drivers were started.
pub fn check() -> Result<()> {
    let owner = OWNER.load(Relaxed);
    if owner == 0 || owner == std::process::id() {
        return Ok(());
    }
    let reason = "a graphics driver does not work in a process that was forked after using it";
    let fix = "start processes by spawning, as multiprocessing's \"spawn\" does";
    Err(BackendError::new(reason).fix(fix))
}
