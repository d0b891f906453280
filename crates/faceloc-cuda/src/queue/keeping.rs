//! Gives the images that stay on the card a part of the budget, from when the first one comes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc_tensor::Size;

use super::slots::{SetAside, Slots};
use crate::driver::Context;
use crate::memory::{KeptImage, KeptPool};

/// Kept images get a quarter of the budget.
const SHARE: usize = 4;

/// This holds a photo of 12 megapixels for each of a hundred workers.
const MOST_BYTES: usize = 4 << 30;

pub struct Keeper {
    pub pool: Arc<KeptPool>,
    slots: Arc<Slots>,
    /// Each image that is being given room holds a clone of this.
    room: Mutex<Option<Arc<SetAside>>>,
}

impl Keeper {
    pub fn new(context: &Arc<Context>, slots: &Arc<Slots>) -> Self {
        Self {
            pool: KeptPool::new(context),
            slots: slots.clone(),
            room: Mutex::default(),
        }
    }

    fn room(&self) -> MutexGuard<'_, Option<Arc<SetAside>>> {
        self.room.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Room for an image, if there is some now. The caller holds no slot.
    pub fn take(&self, size: Size) -> Option<Arc<KeptImage>> {
        let room = self.room_for(KeptPool::bytes_for(size))?;
        // A slot that was lent before the part was set aside may still have those bytes.
        if !room.is_free() {
            return None;
        }
        self.pool.take(size, room.bytes).map(Arc::new)
    }

    /// The part of the budget, unless that would not hold so many bytes.
    fn room_for(&self, bytes: usize) -> Option<Arc<SetAside>> {
        let mut room = self.room();
        if room.is_none() {
            let part = (self.slots.budget() / SHARE).min(MOST_BYTES);
            *room = (bytes <= part).then(|| Arc::new(self.slots.set_aside(part)));
        }
        room.clone()
    }

    /// Gives the part back to the slots, unless an image is using it.
    pub fn give_way(&self) {
        let mut room = self.room();
        if room
            .as_ref()
            .is_some_and(|room| Arc::strong_count(room) == 1)
            && self.pool.free_idle()
        {
            *room = None;
        }
    }
}
