//! Finds the faces of a photo, a page or a frame in each way that a viewer may show it.

use std::ops::RangeInclusive;

use faceloc::hide::Hider;
use faceloc::internal::traits_of;
use faceloc::{Details, Detector, Rect, Search};
use faceloc_formats::{Raster, lay_on};
use faceloc_video::resized;
use image::{GrayImage, RgbImage};

use crate::error::CopyError;
use crate::marks::is_same_face;
use crate::selection::{Selection, judged};
use crate::sighted::{Sighted, Verdict};

/// A picture is searched again with square pixels if a pixel's longer side is this many times its
/// shorter one. Less does the detector no harm, and more is a fault in the file's numbers.
const STRETCHES: RangeInclusive<f64> = 1.15..=8.0;

/// A stretched picture has to stay this far below the limit on pixels, since its sides are rounded
/// up.
const ROOM_BELOW_LIMIT: f64 = 1.1;

const BLACK: u8 = 0;
const WHITE: u8 = u8::MAX;

type Faces = Vec<Sighted>;

/// The searches that a picture gets beyond the plain one.
#[derive(Clone, Copy)]
pub struct ThoroughSearch<'a> {
    detector: &'a Detector,
    upsample: u32,
    /// A face that would be hidden along with an earlier one is not added.
    hider: Hider,
    /// It judges the faces, unless all are to be hidden.
    pub selection: Option<&'a Selection>,
    /// The picture's left and right edges meet, as in a panorama.
    pub has_seam: bool,
    /// How many times as wide as high a pixel is.
    pub pixel_aspect: f64,
}

impl<'a> ThoroughSearch<'a> {
    /// A search for pictures with square pixels and no seam.
    pub fn new(
        detector: &'a Detector,
        upsample: u32,
        hider: Hider,
        selection: Option<&'a Selection>,
    ) -> Self {
        Self {
            detector,
            upsample,
            hider,
            selection,
            has_seam: false,
            pixel_aspect: 1.0,
        }
    }

    /// All the faces of a picture. `plain` are those of a plain search of its colours, if one was
    /// made.
    pub fn faces(&self, raster: &Raster, plain: Option<Faces>) -> Result<Faces, CopyError> {
        let mut faces = self.in_each_shape(&raster.image, plain)?;
        let Some(alpha) = &raster.alpha else {
            return Ok(faces);
        };
        // Hiding a face that transparency has erased would show where it was.
        faces.retain(|face| !is_erased(face.rect, alpha));
        for background in [BLACK, WHITE] {
            let mut shown = raster.image.clone();
            lay_on(background, &mut shown, alpha);
            if shown != raster.image {
                self.add_uncovered(&mut faces, self.in_each_shape(&shown, None)?);
            }
        }
        Ok(faces)
    }

    /// The faces at the line where an image's left and right edges meet. Their boxes are counted
    /// from the left edge, so those that reach across the line start at a negative `x`.
    pub fn on_the_seam(&self, image: &RgbImage) -> Result<Faces, CopyError> {
        let quarter = image.width() / 4;
        let mut faces = self.at_each_scale(&joined_ends(image, quarter), None)?;
        for face in &mut faces {
            face.rect = face.rect.shifted(-(quarter as f32), 0.0);
        }
        // A face that is more than its own width from the seam was searched with all that is round
        // it.
        let distance_from_seam = |face: Rect<f32>| face.left.max(-face.right);
        faces.retain(|face| distance_from_seam(face.rect) < face.rect.width());
        Ok(faces)
    }

    /// All the faces of an image that has no transparency.
    pub fn in_each_shape(
        &self,
        image: &RgbImage,
        plain: Option<Faces>,
    ) -> Result<Faces, CopyError> {
        let mut faces = self.at_each_scale(image, plain)?;
        if self.has_seam {
            self.add_uncovered(&mut faces, self.on_the_seam(image)?);
        }
        let stretch = self.pixel_aspect.max(self.pixel_aspect.recip());
        if STRETCHES.contains(&stretch) {
            self.add_uncovered(&mut faces, self.with_square_pixels(image)?);
        }
        Ok(faces)
    }

    fn at_each_scale(&self, image: &RgbImage, plain: Option<Faces>) -> Result<Faces, CopyError> {
        let settings = self.detector.settings();
        let mut faces = match plain {
            Some(faces) => faces,
            None => self.detect(image, settings.search(self.upsample))?,
        };
        if let Some(pixels) = traits_of(settings.model.unwrap_or_default()).hiding_min_face {
            let other_scale = Search::min_face(pixels).rotations(settings.rotations);
            self.add_uncovered(&mut faces, self.detect(image, other_scale)?);
        }
        Ok(faces)
    }

    fn with_square_pixels(&self, image: &RgbImage) -> Result<Faces, CopyError> {
        let width = f64::from(image.width());
        let height = f64::from(image.height());
        // The side with too few pixels is stretched. If that would pass the limit, the other is
        // shrunk.
        let mut scale_x = self.pixel_aspect.max(1.0);
        let mut scale_y = self.pixel_aspect.recip().max(1.0);
        let growth = scale_x * scale_y;
        let searched_pixels = width * height * 4f64.powf(self.upsample.into());
        let max_pixels = self.detector.settings().max_pixels() as f64;
        if ROOM_BELOW_LIMIT * growth * searched_pixels > max_pixels {
            scale_x /= growth;
            scale_y /= growth;
        }

        let new_width = (width * scale_x).ceil() as u32;
        let new_height = (height * scale_y).ceil() as u32;
        let mut faces = self.at_each_scale(&resized(image, new_width, new_height)?, None)?;
        for face in &mut faces {
            face.rect = face
                .rect
                .map_axes(|x| x / scale_x as f32, |y| y / scale_y as f32);
        }
        Ok(faces)
    }

    fn detect(&self, image: &RgbImage, search: Search) -> Result<Faces, CopyError> {
        let details = details_for(self.detector, self.selection);
        let faces = self.detector.describe_faces(image, search, details)?;
        Ok(judged(&faces, self.selection))
    }

    fn add_uncovered(&self, faces: &mut Faces, more: Faces) {
        for face in more {
            if !faces.iter().any(|known| self.stands_for(known, &face)) {
                faces.push(face);
            }
        }
    }

    /// Whether a face that another search has found adds nothing to one that is `known`. A face
    /// that may yet be shown hides nobody beside it.
    fn stands_for(&self, known: &Sighted, face: &Sighted) -> bool {
        if known.verdict == Verdict::Hide {
            return self.hider.covers(known.rect, face.rect);
        }
        is_same_face(known.rect, face.rect) && face.verdict != Verdict::Hide
    }
}

/// What each face needs beside its box. A detector that has an encoder gives embeddings by itself.
pub fn details_for(detector: &Detector, selection: Option<&Selection>) -> Details {
    Details::default().encodings(selection.is_some() && detector.encoder().is_none())
}

/// Whether every pixel of a box is wholly transparent.
fn is_erased(face: Rect<f32>, alpha: &GrayImage) -> bool {
    let face = face.map(|edge| edge as u32);
    let columns = face.left..face.right.min(alpha.width());
    let mut rows = face.top..face.bottom.min(alpha.height());
    rows.all(|y| columns.clone().all(|x| alpha[(x, y)][0] == 0))
}

/// An image's last `columns`, followed by as many of its first.
fn joined_ends(image: &RgbImage, columns: u32) -> RgbImage {
    let row_bytes = 3 * image.width() as usize;
    let end_bytes = 3 * columns as usize;
    let mut joined = RgbImage::new(2 * columns, image.height());
    for y in 0..image.height() as usize {
        let row = &image.as_raw()[y * row_bytes..][..row_bytes];
        let joined_row = &mut joined.as_mut()[y * 2 * end_bytes..][..2 * end_bytes];
        joined_row[..end_bytes].copy_from_slice(&row[row_bytes - end_bytes..]);
        joined_row[end_bytes..].copy_from_slice(&row[..end_bytes]);
    }
    joined
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;

    #[test]
    fn the_right_end_is_joined_to_the_left() {
        let image = RgbImage::from_fn(9, 2, |x, y| Rgb([(10 * y + x) as u8; 3]));
        let joined: Vec<u8> = joined_ends(&image, 2).pixels().map(|it| it[0]).collect();
        assert_eq!(joined, [7, 8, 0, 1, 17, 18, 10, 11]);
    }

    #[test]
    fn a_face_is_erased_only_if_nothing_of_it_shows() {
        let face = Rect {
            left: -2.0,
            top: 2.0,
            right: 3.0,
            bottom: 9.0,
        };
        let mut alpha = GrayImage::new(4, 4);
        alpha[(3, 3)][0] = 1;
        assert!(is_erased(face, &alpha));
        alpha[(2, 3)][0] = 1;
        assert!(!is_erased(face, &alpha));
    }
}
