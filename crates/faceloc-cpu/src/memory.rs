//! Memory that grows with the image: asked for so that a refusal is an error, and kept for the next image.

use std::collections::TryReserveError;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::buffer::Buffer;
use crate::hints::prefer_huge_pages;

/// The most floats that stay allocated for later images.
const KEPT_FLOATS: usize = 64 << 20;

/// What a thread may allocate in small parts during a run: tables, single rows, and the kernels' scratch.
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

/// Fails if the large buffers have left too little for the small allocations, whose failure would end the process.
pub fn check_headroom(parallel: bool) -> Result<(), Shortage> {
    let threads = if parallel {
        rayon::current_num_threads()
    } else {
        1
    };
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(threads * HEADROOM_BYTES)?;
    std::hint::black_box(&probe);
    Ok(())
}

/// Things that are slow to make, put by between uses.
#[derive(Default)]
pub struct Shelf<T>(Mutex<Vec<T>>);

impl<T: Default> Shelf<T> {
    /// A panic cannot leave the list half changed.
    fn idle(&self) -> MutexGuard<'_, Vec<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self) -> T {
        self.idle().pop().unwrap_or_default()
    }

    /// Runs `work` with one of them, which is then put back.
    pub fn lend<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut thing = self.take();
        let result = work(&mut thing);
        self.idle().push(thing);
        result
    }

    /// Frees them all, and tells whether there were any.
    pub fn clear(&self) -> bool {
        !std::mem::take(&mut *self.idle()).is_empty()
    }
}

impl Shelf<Buffer> {
    /// Keeps a buffer, unless too much is kept already.
    pub fn put_back(&self, buffer: Buffer) {
        let mut idle = self.idle();
        if buffer.len() + idle.iter().map(|kept| kept.len()).sum::<usize>() <= KEPT_FLOATS {
            idle.push(buffer);
        }
    }
}
