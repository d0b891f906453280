//! Finds the faces of a photo, a page or a frame in each way that a viewer may show it.

use anyhow::Result;
use faceloc::{Detector, Face, Model, Search};
use faceloc_formats::{Raster, lay_on};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{ResizeOptions, Resizer};
use image::{GenericImage, GrayImage, RgbImage, imageops};

use faceloc::hide::Hider;

/// This makes YuNet search at half the scale. Its levels are four times apart, and it misses some faces that lie between.
const HALF_SCALE_FACE: u32 = 64;

/// How many times as long as its other side a pixel's side has to be for a search with square pixels. Less does the
/// detector no harm, and more is a fault in the file's numbers.
const STRETCHES: std::ops::RangeInclusive<f64> = 1.15..=8.0;

#[derive(Clone, Copy)]
pub struct Looking<'a> {
    pub detector: &'a Detector,
    pub upsample: u32,
    pub hiding: Hider,
    /// Whether the left and right edges meet, as in a panorama.
    pub has_seam: bool,
    /// How many times as wide as high a pixel is.
    pub pixel_aspect: f64,
}

impl Looking<'_> {
    /// Of each face only the unclipped box counts. `known` are those of a plain search of the colours, if it was made.
    pub fn faces(&self, raster: &Raster, known: Option<Vec<Face>>) -> Result<Vec<Face>> {
        let mut faces = self.in_colors(&raster.image, known)?;
        let Some(alpha) = &raster.alpha else {
            return Ok(faces);
        };
        // Hiding a face that was erased would show where it was.
        faces.retain(|face| !is_erased(face, alpha));
        for ground in [0, u8::MAX] {
            let mut seen = raster.image.clone();
            lay_on(ground, &mut seen, alpha);
            if seen != raster.image {
                self.add_uncovered(&mut faces, self.in_colors(&seen, None)?);
            }
        }
        Ok(faces)
    }

    fn in_colors(&self, image: &RgbImage, known: Option<Vec<Face>>) -> Result<Vec<Face>> {
        let mut faces = self.at_each_scale(image, known)?;
        if self.has_seam {
            self.add_uncovered(&mut faces, self.across_the_seam(image)?);
        }
        if STRETCHES.contains(&self.pixel_aspect.max(self.pixel_aspect.recip())) {
            self.add_uncovered(&mut faces, self.with_square_pixels(image)?);
        }
        Ok(faces)
    }

    fn at_each_scale(&self, image: &RgbImage, known: Option<Vec<Face>>) -> Result<Vec<Face>> {
        let settings = self.detector.settings();
        let mut faces = match known {
            Some(faces) => faces,
            None => self
                .detector
                .face_locations(image, settings.search(self.upsample))?,
        };
        if settings.model == Some(Model::Yunet) {
            let half_scale = Search::min_face(HALF_SCALE_FACE).rotations(settings.rotations);
            self.add_uncovered(&mut faces, self.detector.face_locations(image, half_scale)?);
        }
        Ok(faces)
    }

    /// Searches the last quarter of the image joined to the first. A box starts left of the image if it is on the seam.
    pub fn across_the_seam(&self, image: &RgbImage) -> Result<Vec<Face>> {
        let quarter = image.width() / 4;
        let mut joined = RgbImage::new(2 * quarter, image.height());
        joined.copy_from(
            &*imageops::crop_imm(image, image.width() - quarter, 0, quarter, image.height()),
            0,
            0,
        )?;
        joined.copy_from(
            &*imageops::crop_imm(image, 0, 0, quarter, image.height()),
            quarter,
            0,
        )?;

        let mut faces = self.at_each_scale(&joined, None)?;
        for face in &mut faces {
            face.unclipped = face.unclipped.shifted(-(quarter as f32), 0.0);
        }
        // A face that is more than its own width from the seam was searched with all that is round it.
        faces
            .retain(|face| face.unclipped.left.max(-face.unclipped.right) < face.unclipped.width());
        Ok(faces)
    }

    fn with_square_pixels(&self, image: &RgbImage) -> Result<Vec<Face>> {
        // The side with too few pixels is stretched, unless that would pass the limit. Then the other is shrunk.
        let mut scales = [
            self.pixel_aspect.max(1.0),
            self.pixel_aspect.recip().max(1.0),
        ];
        let growth = scales[0] * scales[1];
        let searched_pixels =
            f64::from(image.width()) * f64::from(image.height()) * 4f64.powf(self.upsample.into());
        if 1.1 * growth * searched_pixels > self.detector.settings().max_pixels() as f64 {
            scales = scales.map(|scale| scale / growth);
        }
        let width = (f64::from(image.width()) * scales[0]).ceil() as u32;
        let height = (f64::from(image.height()) * scales[1]).ceil() as u32;
        let mut square = RgbImage::new(width, height);
        let source = TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image)?;
        let mut target = TypedImage::<U8x3>::from_buffer(width, height, &mut square)?;
        Resizer::new().resize_typed(&source, &mut target, &ResizeOptions::new())?;

        let mut faces = self.at_each_scale(&square, None)?;
        for face in &mut faces {
            face.unclipped = face
                .unclipped
                .map_axes(|x| x / scales[0] as f32, |y| y / scales[1] as f32);
        }
        Ok(faces)
    }

    fn add_uncovered(&self, faces: &mut Vec<Face>, more: Vec<Face>) {
        for face in more {
            if !faces
                .iter()
                .any(|known| self.hiding.covers(known.unclipped, face.unclipped))
            {
                faces.push(face);
            }
        }
    }
}

fn is_erased(face: &Face, alpha: &GrayImage) -> bool {
    let faceloc::Rect {
        left,
        top,
        right,
        bottom,
    } = face.unclipped.map(|edge| edge as u32);
    let columns = left..right.min(alpha.width());
    (top..bottom.min(alpha.height())).all(|y| columns.clone().all(|x| alpha[(x, y)][0] == 0))
}
