//! An image on its way to the card.

use faceloc_tensor::{Cut, Pixels, Plan, Size};

use crate::driver::ReadOnly;

/// An image in a buffer of its own, as one picture.
pub struct CardImage {
    pub memory: ReadOnly,
    pub size: Size,
}

/// Where an image's pixels come from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Host(Pixels<'a>),
    /// The pixels are on the host, and are put into this image first.
    Arriving(Pixels<'a>, &'a CardImage),
    Card(&'a CardImage),
}

/// An image to search.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub origin: Origin<'a>,
    /// The chip or the canvas that is searched in place of the image, if any. It is cut only from a
    /// [`CardImage`].
    pub cut: Option<&'a Cut>,
    pub plan: &'a Plan,
    pub threshold: f32,
    /// Whether the list needs room for all the image's cells.
    pub lists_all: bool,
}
