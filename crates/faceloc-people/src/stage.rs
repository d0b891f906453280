//! Tells an observer of work that gives no rows.

use faceloc_scan::{Observer, Stage};

/// Runs `work`, which calls its argument with each amount that it has done of about `total`.
pub fn watched<T>(
    observer: &mut dyn Observer,
    stage: Stage,
    total: usize,
    work: impl FnOnce(&mut dyn FnMut(u64)) -> T,
) -> T {
    observer.stage_started(stage, total as u64);
    let result = work(&mut |amount| observer.advanced(amount));
    observer.ended();
    result
}
