//! The copy of a photo: its upright pixels, its transparency and its colour profile.

use std::path::Path;

use anyhow::{Context, Result};
use faceloc::described::Photo;
use faceloc::saving::Replacement;
use faceloc::{Detector, Model, Search};
use image::{GrayImage, RgbImage};

use super::hide::{Edges, Hiding};
use super::{Blurrer, note_if_faceless};
use crate::detect::Searched;
use crate::encode::{Format, Picture, encode, lay_on};
use crate::names::cannot_save;
use crate::plane::Plane;

/// This makes YuNet search at half the scale. Its levels are four times apart, and it misses some faces that lie between.
const HALF_SCALE_FACE: u32 = 64;

impl Blurrer {
    pub(super) fn save_photo(&self, Searched { path, photo, faces, detector, .. }: Searched<'_, '_>) -> Result<()> {
        let &mut Photo::File { file, .. } = photo else { return Ok(()) };
        let target = self.targets.of(path)?;
        if file.is_animated() {
            log::warn!("{}: it is animated, and only its first frame is saved", path.display());
        }
        let (image, alpha) = (photo.image()?, file.alpha()?);
        let mut boxes: Vec<_> = faces.iter().map(|face| face.face.unclipped).collect();
        self.search_again(detector, image, alpha.as_ref(), &mut boxes)?;
        note_if_faceless(path, boxes.is_empty());
        let copy = Picture { image, alpha, profile: file.color_profile() };
        let bytes = hidden(copy, &boxes, self.hiding, target).with_context(|| cannot_save(target))?;
        Replacement::of(target).and_then(|file| file.finish_with(&bytes)).with_context(|| cannot_save(target))
    }

    /// Adds the faces that show at another scale, or only where transparency lets a background through.
    fn search_again(
        &self,
        detector: &Detector,
        image: &RgbImage,
        alpha: Option<&GrayImage>,
        boxes: &mut Vec<Edges>,
    ) -> Result<()> {
        let (settings, mut faces) = (detector.settings(), Vec::new());
        if settings.model == Some(Model::Yunet) {
            faces = detector.face_locations(image, Search::min_face(HALF_SCALE_FACE).rotations(settings.rotations))?;
        }
        for (alpha, ground) in alpha.into_iter().flat_map(|alpha| [(alpha, 0), (alpha, u8::MAX)]) {
            let mut seen = image.clone();
            lay_on(ground, &mut seen, alpha);
            faces.extend(detector.face_locations(&seen, settings.search(self.upsample))?);
        }
        for face in faces {
            if !boxes.iter().any(|&known| self.hiding.covers(known, face.unclipped)) {
                boxes.push(face.unclipped);
            }
        }
        Ok(())
    }
}

/// The bytes of `target`, which shows the picture with these boxes hidden.
fn hidden(mut picture: Picture<'_>, boxes: &[Edges], hiding: Hiding, target: &Path) -> Result<Vec<u8>> {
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
