//! Finds the faces of a photo, a page or a frame in each way that a viewer may show it.

use std::ops::RangeInclusive;

use faceloc::hide::Hider;
use faceloc::internal::traits_of;
use faceloc::{Detector, Rect, Search};
use faceloc_formats::{Raster, lay_on};
use faceloc_video::resized;
use image::{GrayImage, RgbImage};

use crate::error::CopyError;

/// A picture is searched again with square pixels if a pixel's longer side is this many times its
/// shorter one. Less does the detector no harm, and more is a fault in the file's numbers.
const STRETCHES: RangeInclusive<f64> = 1.15..=8.0;

/// A stretched picture has to stay this far below the limit on pixels, since its sides are rounded
/// up.
const ROOM_BELOW_LIMIT: f64 = 1.1;

const BLACK: u8 = 0;
const WHITE: u8 = u8::MAX;

/// Unclipped boxes.
type Faces = Vec<Rect<f32>>;

/// The searches that a picture gets beyond the plain one.
#[derive(Clone, Copy)]
pub struct ThoroughSearch<'a> {
    detector: &'a Detector,
    upsample: u32,
    /// A face that would be hidden along with an earlier one is not added.
    pub hider: Hider,
    /// The picture's left and right edges meet, as in a panorama.
    pub has_seam: bool,
    /// How many times as wide as high a pixel is.
    pub pixel_aspect: f64,
}

impl<'a> ThoroughSearch<'a> {
    /// A search for pictures with square pixels and no seam.
    pub fn new(detector: &'a Detector, upsample: u32, hider: Hider) -> Self {
        Self {
            detector,
            upsample,
            hider,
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
        faces.retain(|&face| !is_erased(face, alpha));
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
            *face = face.shifted(-(quarter as f32), 0.0);
        }
        // A face that is more than its own width from the seam was searched with all that is round
        // it.
        let distance_from_seam = |face: &Rect<f32>| face.left.max(-face.right);
        faces.retain(|face| distance_from_seam(face) < face.width());
        Ok(faces)
    }

    fn in_each_shape(&self, image: &RgbImage, plain: Option<Faces>) -> Result<Faces, CopyError> {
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
            *face = face.map_axes(|x| x / scale_x as f32, |y| y / scale_y as f32);
        }
        Ok(faces)
    }

    fn detect(&self, image: &RgbImage, search: Search) -> Result<Faces, CopyError> {
        let faces = self.detector.face_locations(image, search)?;
        Ok(faces.iter().map(|face| face.unclipped).collect())
    }

    fn add_uncovered(&self, faces: &mut Faces, more: Faces) {
        for face in more {
            if !faces.iter().any(|&known| self.hider.covers(known, face)) {
                faces.push(face);
            }
        }
    }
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
