//! An image on its way to the card.

use faceloc_tensor::{Cut, DeviceImage, Pixels, Plan, Size};

use super::jpeg::Packed;
use super::orientation::turned;
use crate::driver::Event;
use crate::memory::{CardFrame, KeptImage, SharedImage};

/// Where an image's pixels come from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Host(Pixels<'a>),
    /// A frame on this card, which may be read once the event has happened.
    Card(CardFrame, Option<&'a Event>),
    Stored(&'a SharedImage),
    Jpeg(&'a Packed),
}

/// An image to search.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub origin: Origin<'a>,
    /// The chip or the canvas that is searched in place of the image, if any.
    pub cut: Option<&'a Cut>,
    pub plan: &'a Plan,
    pub threshold: f32,
    /// Room on this card, in which the upright image is put instead of the arena.
    pub keep: Option<&'a KeptImage>,
}

impl Task<'_> {
    /// The place of the room that the image is kept in, for an arena at this address. It lies
    /// outside the arena, and a place before it wraps around.
    pub fn kept_place(&self, arena: u64) -> Option<u64> {
        let kept = self.keep?;
        assert_eq!(
            kept.size(),
            self.origin.upright_size(),
            "the room is for another image"
        );
        Some(kept.address().wrapping_sub(arena))
    }

    /// The place of what is searched, if that is the kept image itself.
    pub fn searched_place(&self, arena: u64) -> Option<u64> {
        match self.cut {
            Some(_) => None,
            None => self.kept_place(arena),
        }
    }
}

impl Origin<'_> {
    pub fn upright_size(self) -> Size {
        match self {
            Self::Host(pixels) => pixels.size(),
            Self::Card(frame, _) => frame.size,
            Self::Stored(stored) => turned(stored.size(), stored.orientation()),
            Self::Jpeg(jpeg) => turned(jpeg.size(), jpeg.orientation),
        }
    }
}
