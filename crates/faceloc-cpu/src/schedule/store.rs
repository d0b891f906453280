//! The memory that grows with the image, and is kept for the next one.

use std::ops::Range;

use crate::buffer::Buffer;
use crate::reuse::ReusePool;

/// The most floats that stay allocated for later images.
const KEPT_FLOATS: usize = 64 << 20;

/// What one image, or one group of chips, holds whole while it is run.
#[derive(Default)]
pub struct Store {
    /// The small levels of a pyramid.
    pub levels: Buffer,
    /// The maps that are stored, at the places of a memory plan.
    pub maps: Buffer,
    /// What the threads of a batch make together within one layer, or the map halfway through a
    /// pass.
    pub common: Buffer,
}

impl Store {
    fn floats(&self) -> usize {
        self.levels.len() + self.maps.len() + self.common.len()
    }
}

/// The stores that no image is using.
#[derive(Default)]
pub struct StorePool(ReusePool<Store>);

impl StorePool {
    pub fn take(&self) -> Store {
        self.0.take()
    }

    /// Keeps a store, unless too much is kept already.
    pub fn put_back(&self, store: Store) {
        let mut idle = self.0.idle();
        let kept: usize = idle.iter().map(Store::floats).sum();
        if kept + store.floats() <= KEPT_FLOATS {
            idle.push(store);
        }
    }

    /// Frees all the stores, and tells whether there were any.
    pub fn clear(&self) -> bool {
        let freed = std::mem::take(&mut *self.0.idle());
        !freed.is_empty()
    }
}

/// The stored maps that may be read while one is being written.
#[derive(Clone, Copy)]
pub struct Readable<'a> {
    before: &'a [f32],
    after: &'a [f32],
    /// Where `after` starts among all the floats.
    offset: usize,
}

impl<'a> Readable<'a> {
    /// Splits `floats` into the part that is `written` and the rest.
    pub fn split(floats: &'a mut [f32], written: Range<usize>) -> (Self, &'a mut [f32]) {
        let (before, rest) = floats.split_at_mut(written.start);
        let (output, after) = rest.split_at_mut(written.len());
        let offset = written.end;
        (
            Self {
                before,
                after,
                offset,
            },
            output,
        )
    }

    /// The floats at a place that does not overlap the written one.
    pub fn get(self, place: Range<usize>) -> &'a [f32] {
        if place.is_empty() {
            return &[];
        }
        if place.end <= self.before.len() {
            return &self.before[place];
        }
        &self.after[place.start - self.offset..place.end - self.offset]
    }
}
