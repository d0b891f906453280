//! Images that are decoded where the card can reach them, so that no core has to copy or turn them.

use std::marker::PhantomData;
use std::sync::Arc;

use faceloc_tensor::Size;

use crate::driver::{Allocation, PinnedAllocation};

/// Memory that holds an image. Its owner writes to it only while no other `Arc` of it exists.
#[derive(Clone)]
pub enum Storage {
    Card(Arc<Allocation>),
    Pinned(Arc<PinnedAllocation>),
}

/// Packed red, green and blue, with a share in their memory, so that another thread can run them.
#[derive(Clone)]
pub struct Stored {
    storage: Storage,
    size: Size,
    orientation: u8,
}

/// An image that the card can read in place. It borrows the image that it was decoded into.
#[derive(Clone)]
pub struct Decoded<'a> {
    stored: Stored,
    /// No share in the memory outlives this borrow, so the owner is free to write again afterwards.
    _owner: PhantomData<&'a Storage>,
}

impl Decoded<'_> {
    /// Pixels of the stored `size`, to be seen with EXIF `orientation`.
    pub(super) fn new(storage: Storage, size: Size, orientation: u8) -> Self {
        let len = match &storage {
            Storage::Card(memory) => memory.len(),
            Storage::Pinned(memory) => memory.len(),
        };
        assert!(size.area() <= len / 3);
        Self {
            stored: Stored {
                storage,
                size,
                orientation,
            },
            _owner: PhantomData,
        }
    }

    pub(crate) fn stored(&self) -> &Stored {
        &self.stored
    }
}

impl Stored {
    /// It has at least three bytes for each pixel.
    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    /// Before it is turned.
    pub fn size(&self) -> Size {
        self.size
    }

    /// As in EXIF.
    pub fn orientation(&self) -> u8 {
        self.orientation
    }
}
