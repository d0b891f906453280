//! Asks for memory in such a way that a refusal is an error, and not the end of the process.

use std::collections::TryReserveError;

use crate::hints::prefer_huge_pages;

/// What a thread may allocate in small parts during a run: tables, single rows, and the kernels'
/// scratch.
const HEADROOM_BYTES: usize = 4 << 20;

/// The system refused memory.
#[derive(Debug)]
pub struct Shortage;

impl From<TryReserveError> for Shortage {
    fn from(_: TryReserveError) -> Self {
        Self
    }
}

pub fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>, Shortage> {
    bytemuck::allocation::try_zeroed_vec(len)
        .inspect(prefer_huge_pages)
        .map_err(|()| Shortage)
}

/// Fails if the large buffers have left too little for the small allocations, whose failure would
/// end the process.
pub fn check_headroom(threads: usize) -> Result<(), Shortage> {
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(threads * HEADROOM_BYTES)?;
    std::hint::black_box(&probe);
    Ok(())
}
