//! The copy of a photo: its upright pixels, its transparency and its colour profile.

use std::path::Path;

use anyhow::{Context, Result};

use super::hide::{Edges, Hiding};
use crate::encode::{Format, Picture, encode};
use crate::plane::Plane;

/// The bytes of `target`, which shows the picture with these boxes hidden.
pub fn hidden(mut picture: Picture<'_>, boxes: &[Edges], hiding: Hiding, target: &Path) -> Result<Vec<u8>> {
    let Picture { image, alpha, .. } = &mut picture;
    let format = Format::of(target).context("its copy's ending is not a photo's")?;
    let size = [image.width(), image.height()].map(|side| side as usize);
    for channel in 0..3 {
        hiding.hide(Plane { values: &mut image.as_mut()[channel..], stride: 3, size, step: 1, black: 0 }, boxes);
    }
    // A face can be drawn in the transparency too.
    if let Some(values) = alpha {
        hiding.hide(Plane { values, stride: 1, size, step: 1, black: u8::MAX }, boxes);
    }

    encode(picture, format, target)
}
