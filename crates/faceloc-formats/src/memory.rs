//! Allocations that can fail.
//!
//! Rust ends the process when an ordinary allocation fails, so our own large buffers come from
//! here. Most decoders allocate in the ordinary way, so each runs under a [`MemoryClaim`] for all
//! that it will need.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{hint, io, thread};

use bytemuck::Zeroable;
pub use faceloc_cpu::hints::prefer_huge_pages;

use crate::error::{self, Cause};

pub const MEGABYTE: u64 = 1 << 20;

/// What a claim leaves free, for a decoder's tables and for other threads' small allocations.
const SPARE_BYTES: usize = 16 << 20;

/// No system has this much memory, and a sum of larger claims could overflow.
const MOST_CLAIMED_BYTES: u64 = 1 << 47;

/// A claim fails once it has been refused this often while there was no other. One refusal proves
/// little, since another thread may have been trying its own claim at that moment.
const MOST_REFUSALS_ALONE: usize = 3;

const PAUSE: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The sum of all claims. A lock would not do, since a process may fork while a thread decodes.
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

/// Memory that the system had free when a decoder began, and that no other decoder will count on.
#[must_use]
pub struct MemoryClaim {
    bytes: usize,
}

impl Drop for MemoryClaim {
    fn drop(&mut self) {
        CLAIMED.fetch_sub(self.bytes, Ordering::SeqCst);
    }
}

/// Checks that `bytes` can be had beside all that other decoders have claimed, and otherwise waits
/// for those to end.
///
/// A thread holds one claim at a time, or it would wait for itself.
pub fn claim(bytes: usize) -> io::Result<MemoryClaim> {
    if bytes as u64 > MOST_CLAIMED_BYTES {
        return Err(shortage(bytes));
    }
    let start = Instant::now();
    let mut refusals_alone = 0;
    loop {
        let others = CLAIMED.fetch_add(bytes, Ordering::SeqCst);
        let claim = MemoryClaim { bytes };
        if can_be_had(others + bytes + SPARE_BYTES) {
            return Ok(claim);
        }
        drop(claim);
        if others == 0 {
            refusals_alone += 1;
        }
        if refusals_alone == MOST_REFUSALS_ALONE || start.elapsed() > LONGEST_WAIT {
            return Err(shortage(bytes));
        }
        thread::sleep(PAUSE);
    }
}

/// Allocates and frees `bytes`. No page is touched, so this takes no time to speak of.
fn can_be_had(bytes: usize) -> bool {
    // The compiler may leave out an allocation that nothing uses.
    hint::black_box(with_capacity::<u8>(bytes)).is_ok()
}

pub fn with_capacity<T>(len: usize) -> io::Result<Vec<T>> {
    let mut values = Vec::new();
    values
        .try_reserve_exact(len)
        .map_err(|_| shortage(len.saturating_mul(size_of::<T>())))?;
    Ok(values)
}

pub fn zeroed<T: Zeroable>(len: usize) -> io::Result<Vec<T>> {
    let values = bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| shortage(len.saturating_mul(size_of::<T>())))?;
    prefer_huge_pages(&values);
    Ok(values)
}

/// A copy of `parts`, one after the other.
pub fn joined(parts: &[&[u8]]) -> io::Result<Vec<u8>> {
    filled_up(parts, 0, 0)
}

/// A copy of `parts`, followed by `len` times the byte `filler`.
pub fn filled_up(parts: &[&[u8]], filler: u8, len: usize) -> io::Result<Vec<u8>> {
    let total = parts
        .iter()
        .map(|part| part.len())
        .fold(len, usize::saturating_add);
    let mut bytes = with_capacity(total)?;
    for part in parts {
        bytes.extend_from_slice(part);
    }
    bytes.resize(total, filler);
    Ok(bytes)
}

/// The error for a file that needs `bytes` which the system has refused.
pub fn shortage(bytes: usize) -> io::Error {
    let megabytes = (bytes as u64).div_ceil(MEGABYTE);
    let text = format!("there is not enough memory: reading this file needs about {megabytes} MB");
    io::Error::new(io::ErrorKind::OutOfMemory, text)
}

/// Whether a decoder has failed for a shortage, which says nothing against the file.
pub fn is_shortage(cause: &Cause) -> bool {
    cause.downcast_ref().is_some_and(error::is_shortage)
}
