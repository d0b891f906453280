//! Images that are decoded where the card can reach them, so that no core has to copy or turn them.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc_tensor::Size;

use crate::args::View;
use crate::canvas::Input;
use crate::device::{Context, Pinned};
use crate::problem::{Problem, Result};

/// Pinned memory cannot be paged out, so larger images are staged in rounds, and no more than this is kept idle.
const MOST_BYTES: usize = 160 << 20;
const MOST_IDLE_BYTES: usize = 1 << 30;

/// Packed red, green and blue that the card can read for as long as this is borrowed.
#[derive(Clone, Copy)]
pub struct Decoded<'a> {
    pub(crate) input: Input<'static>,
    pub(crate) size: Size,
    owner: PhantomData<&'a ()>,
}

impl Decoded<'_> {
    /// Pixels of the `stored` size, to be seen with EXIF `orientation`.
    pub(crate) fn new(place: impl FnOnce(View) -> Input<'static>, stored: Size, orientation: u8) -> Self {
        let view = upright(stored, orientation);
        Self { input: place(view), size: Size::new(view.width as usize, view.height as usize), owner: PhantomData }
    }
}

/// The stored pixels, walked so that they come out upright.
fn upright(size: Size, orientation: u8) -> View {
    let (mut across, mut down) = ((size.width as i32, 3), (size.height as i32, 3 * size.width as i32));
    let mut offset = 0;
    for (axis, reversed) in [(&mut across, [2, 3, 7, 8]), (&mut down, [3, 4, 6, 7])] {
        if reversed.contains(&orientation) {
            offset += (axis.0 - 1) as u64 * axis.1 as u64;
            axis.1 = -axis.1;
        }
    }
    let ((width, pixel_step), (height, row_step)) =
        if (5..=8).contains(&orientation) { (down, across) } else { (across, down) };
    View { offset, width, height, channels: 3, pixel_step, row_step, channel_step: 1 }
}

/// Pinned memory, kept from image to image because pinning is slow.
#[derive(Default)]
pub struct PinnedPool(Mutex<Vec<Pinned>>);

/// Room for one image in pinned memory.
pub struct PinnedImage<'a> {
    pool: &'a PinnedPool,
    /// Empty only while this is dropped.
    memory: Option<Pinned>,
    size: Size,
}

impl PinnedPool {
    fn idle(&self) -> MutexGuard<'_, Vec<Pinned>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self, context: &Arc<Context>, size: Size) -> Result<PinnedImage<'_>> {
        let bytes = size.area().saturating_mul(3);
        if bytes > MOST_BYTES {
            return Err(Problem::new("the image is too large to pin"));
        }
        let idle = self.idle().pop();
        let memory =
            idle.filter(|idle| idle.len >= bytes).map_or_else(|| Pinned::new(context, bytes + bytes / 4), Ok)?;
        Ok(PinnedImage { pool: self, memory: Some(memory), size })
    }
}

impl PinnedImage<'_> {
    /// Black pixels, to decode into.
    pub fn cleared(&mut self) -> &mut [u8] {
        // SAFETY: the card copies from this memory only for a `Decoded`, which borrows `self`. A copy that a failed run
        // left behind only reads, and nothing uses its result.
        let bytes =
            self.memory.as_mut().map_or(&mut [][..], |memory| unsafe { &mut memory.bytes()[..3 * self.size.area()] });
        bytes.fill(0);
        bytes
    }

    /// The pixels, to be seen with EXIF `orientation`.
    pub fn decoded(&self, orientation: u8) -> Decoded<'_> {
        let address = self.memory.as_ref().map_or(0, |memory| memory.handle.0.expose_provenance());
        Decoded::new(|view| Input::Pinned(address, view), self.size, orientation)
    }
}

impl Drop for PinnedImage<'_> {
    fn drop(&mut self) {
        let mut idle = self.pool.idle();
        if idle.iter().chain(&self.memory).map(|memory| memory.len).sum::<usize>() <= MOST_IDLE_BYTES {
            idle.extend(self.memory.take());
        }
    }
}
