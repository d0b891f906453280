//! Memory for decoding, had in ways that can fail.
//!
//! Rust ends the process when an ordinary allocation fails. So our own large buffers come from here, and since most
//! decoders allocate in the ordinary way, each runs under a [`Claim`] for all that it will need.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{hint, io, thread};

use bytemuck::Zeroable;
pub use faceloc_cpu::hints::prefer_huge_pages;

use super::Cause;

/// What a claim leaves free, for a decoder's tables and for other threads' small allocations.
const SPARE_BYTES: usize = 16 << 20;

pub const MEGABYTE: u64 = 1 << 20;

const PAUSE: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// The sum of all claims. It is no lock, since a process may fork while another thread decodes.
static CLAIMED: AtomicUsize = AtomicUsize::new(0);

/// Memory that the system had to give when a decoder began, and that no other decoder will count on.
#[must_use]
pub struct Claim(usize);

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.fetch_sub(self.0, Ordering::SeqCst);
    }
}

/// Checks that `bytes` can be had beside all that other decoders have claimed, and otherwise waits for those to end.
///
/// A thread holds one claim at a time, or it would wait for itself.
pub fn claim(bytes: usize) -> Result<Claim, Cause> {
    // No system has this much, and the sum of such claims could overflow.
    if bytes as u64 > 1 << 47 {
        return Err(shortage(bytes));
    }
    let start = Instant::now();
    let mut refusals_alone = 0;
    loop {
        let others = CLAIMED.fetch_add(bytes, Ordering::SeqCst);
        let claim = Claim(bytes);
        if can_be_had(others + bytes + SPARE_BYTES) {
            return Ok(claim);
        }
        drop(claim);
        // One refusal proves little: another thread may have been trying its own claim at that moment.
        refusals_alone += usize::from(others == 0);
        if refusals_alone == 3 || start.elapsed() > LONGEST_WAIT {
            return Err(shortage(bytes));
        }
        thread::sleep(PAUSE);
    }
}

/// No page is touched, so this takes no time to speak of.
fn can_be_had(bytes: usize) -> bool {
    // The compiler may leave out an allocation that nothing uses.
    hint::black_box(with_capacity::<u8>(bytes)).is_ok()
}

pub fn with_capacity<T>(len: usize) -> io::Result<Vec<T>> {
    let mut values = Vec::new();
    values
        .try_reserve_exact(len)
        .map_err(|_| refusal(len.saturating_mul(size_of::<T>())))?;
    Ok(values)
}

pub fn zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>, Cause> {
    bytemuck::allocation::try_zeroed_vec(len)
        .inspect(prefer_huge_pages)
        .map_err(|()| shortage(len.saturating_mul(size_of::<T>())))
}

/// A copy of `parts`, one after the other.
pub fn joined(parts: &[&[u8]]) -> Result<Vec<u8>, Cause> {
    let mut bytes = with_capacity(parts.iter().map(|part| part.len()).sum())?;
    for part in parts {
        bytes.extend_from_slice(part);
    }
    Ok(bytes)
}

pub fn shortage(bytes: usize) -> Cause {
    refusal(bytes).into()
}

fn refusal(bytes: usize) -> io::Error {
    let text = format!(
        "there is not enough memory: reading this file needs about {} MB",
        bytes.div_ceil(1 << 20)
    );
    io::Error::new(io::ErrorKind::OutOfMemory, text)
}

pub fn is_shortage(cause: &Cause) -> bool {
    cause.downcast_ref().is_some_and(crate::error::is_shortage)
}
