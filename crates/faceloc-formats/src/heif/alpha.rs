//! An image's transparency, which is a second, gray image that refers to it.

use heifer::heifer_isobmff::ItemId;
use heifer::heifer_isobmff::boxes::Property;
use image::{GrayImage, imageops};

use super::{Layout, SPARE_PIXELS};
use crate::{Cause, Decoded, LOST_ALPHA, memory, pixels};

/// How HEVC and the other codings each say that an image is another's alpha.
const ALPHA_NAMES: [&str; 2] = [
    "urn:mpeg:hevc:2015:auxid:1",
    "urn:mpeg:mpegB:cicp:systems:auxiliary:alpha",
];

impl Layout<'_> {
    pub(super) fn has_alpha(&self) -> bool {
        let is_composed = self.pictures.is_empty();
        is_composed
            || self
                .alpha_item(self.id)
                .or_else(|| self.alpha_item(self.pictures[0]))
                .is_some()
    }

    /// Gives the decoded and cropped image its alpha. A picture of that which is damaged stays transparent, since
    /// garbled alpha would uncover what was erased.
    pub(super) fn add_alpha(&self, decoded: &mut Decoded) -> Result<(), Cause> {
        let layout = self.alpha_layout()?;
        let gray = layout
            .decode_coded()
            .map_err(|cause| match memory::is_shortage(&cause) {
                true => cause,
                false => LOST_ALPHA.into(),
            })?;
        // Some writers give the crop to the colours alone.
        let geometry = if layout.coded_size == self.coded_size {
            &self.geometry
        } else {
            &layout.geometry
        };
        let cropped = geometry.cut_out(gray.image)?;
        let mut alpha: GrayImage = pixels::black(geometry.size)?;
        pixels::to_alpha(&cropped, 3, &mut alpha, |opacity| opacity);
        drop(cropped);
        if alpha.dimensions() != decoded.image.dimensions() {
            alpha = imageops::resize(
                &alpha,
                decoded.image.width(),
                decoded.image.height(),
                imageops::Nearest,
            );
        }

        decoded.alpha = Some(alpha);
        decoded.flaw = decoded.flaw.max(gray.flaw);
        if !self
            .container
            .file
            .referenced_items(self.id, b"prem")
            .is_empty()
        {
            decoded.divide_by_alpha();
        }
        Ok(())
    }

    fn alpha_item(&self, image: ItemId) -> Option<ItemId> {
        let file = &self.container.file;
        let says_alpha = |property: &Property| matches!(property, Property::AuxiliaryType(name) if ALPHA_NAMES.contains(&&name[..]));
        let is_alpha = |&id: &ItemId| {
            file.item_properties(id)
                .is_ok_and(|mut all| all.any(says_alpha))
        };
        file.referencing_items(image, b"auxl")
            .into_iter()
            .find(is_alpha)
    }

    fn alpha_layout(&self) -> Result<Self, Cause> {
        let mut layout = match self.alpha_item(self.id) {
            Some(id) => Self::of_item(self.container.clone(), id)?,
            // Each picture of a grid may have its own instead.
            None => {
                let pictures: Option<Vec<ItemId>> = self
                    .pictures
                    .iter()
                    .map(|&id| self.alpha_item(id))
                    .collect();
                Self {
                    pictures: pictures.ok_or(LOST_ALPHA)?,
                    ..self.clone()
                }
            }
        };
        layout.is_alpha = true;
        if layout.pictures.is_empty() {
            return Err("its transparency is composed in a way that is not supported".into());
        }
        let most_pixels = self.largest_part().area().saturating_add(SPARE_PIXELS);
        if layout.largest_part().area() > most_pixels || layout.geometry.size.area() == 0 {
            return Err("the size of its transparency does not fit its image".into());
        }
        Ok(layout)
    }
}
