//! Images that are decoded into memory that the card can read, so that the CPU neither copies nor
//! turns them.

use std::marker::PhantomData;
use std::sync::Arc;

use faceloc_tensor::Size;

use crate::driver::{Allocation, PinnedAllocation};

/// A pixel has a byte each of red, green and blue.
pub(super) const BYTES_PER_PIXEL: usize = 3;

/// Memory that holds an image. Its owner writes to it only while no other `Arc` of it exists.
#[derive(Clone)]
pub enum Storage {
    Card(Arc<Allocation>),
    Pinned(Arc<PinnedAllocation>),
}

impl Storage {
    fn len(&self) -> usize {
        match self {
            Self::Card(memory) => memory.len(),
            Self::Pinned(memory) => memory.len(),
        }
    }
}

/// Packed RGB pixels. This value keeps their memory alive, so it can be sent to another thread.
#[derive(Clone)]
pub struct SharedImage {
    storage: Storage,
    size: Size,
    orientation: u8,
}

impl SharedImage {
    /// The memory, which has at least three bytes for each pixel.
    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    /// The size of the image before it is turned upright.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The EXIF orientation, from 1 to 8.
    pub fn orientation(&self) -> u8 {
        self.orientation
    }
}

/// An image that the card can read in place, borrowed from the buffer that it was decoded into.
#[derive(Clone)]
pub struct DecodedImage<'a> {
    shared: SharedImage,
    /// No `Arc` of the memory outlives this borrow, so the owner may write to it again afterwards.
    _owner: PhantomData<&'a Storage>,
}

impl DecodedImage<'_> {
    /// Wraps pixels that are stored at `size`, and are to be turned by the EXIF `orientation`.
    pub(super) fn new(storage: Storage, size: Size, orientation: u8) -> Self {
        assert!(size.area() <= storage.len() / BYTES_PER_PIXEL);
        Self {
            shared: SharedImage {
                storage,
                size,
                orientation,
            },
            _owner: PhantomData,
        }
    }

    pub(crate) fn shared(&self) -> &SharedImage {
        &self.shared
    }
}
