//! The pixels that a stage's trees look at. Each moves with one point of the shape.

use faceloc_tensor::Pixels;

use super::forest::Brightness;
use crate::face_box::Frame;
use crate::similarity::Similarity;

/// Adding this leaves a whole number in the low bits of a float. Unlike a cast, that works on whole vectors.
const TO_LOW_BITS: f64 = (1u64 << 52) as f64;

/// The place of a probe that is outside the image.
const NOWHERE: u64 = u64::MAX;

pub struct Probes {
    /// The index of each one's point.
    pub anchors: Vec<u8>,
    /// From that point, in the mean shape.
    pub offsets: Vec<[f32; 2]>,
}

/// What is reused from stage to stage.
#[derive(Default)]
pub struct Scratch {
    anchors: Vec<[f32; 2]>,
    /// Among the image's bytes.
    places: Vec<u64>,
}

impl Probes {
    /// `fit` turns and scales the mean shape to `shape`. All that is outside the image counts as black.
    #[inline(always)]
    pub fn read(
        &self,
        (image, frame): (Pixels<'_>, Frame),
        (shape, fit): (&[[f32; 2]], Similarity),
        scratch: &mut Scratch,
        brightness: &mut Brightness,
    ) {
        let Scratch { anchors, places } = scratch;
        let (bytes, stride, channels) = image.raw();
        anchors.clear();
        anchors.extend(self.anchors.iter().map(|&point| shape[usize::from(point)]));

        let cos = fit.cos as f32;
        let sin = fit.sin as f32;
        let [width, height, stride, pixel_bytes] = [
            image.size().width,
            image.size().height,
            stride,
            channels.bytes,
        ]
        .map(|n| n as f64);
        places.resize(anchors.len(), NOWHERE);
        for ((place, &[x, y]), &[dx, dy]) in places.iter_mut().zip(&*anchors).zip(&self.offsets) {
            let [x, y] = frame.in_image([cos * dx - sin * dy + x, sin * dx + cos * dy + y]);
            let is_inside = (x >= 0.0) & (x < width) & (y >= 0.0) & (y < height);
            let at = (y.floor() * stride + x.floor() * pixel_bytes + TO_LOW_BITS).to_bits()
                ^ TO_LOW_BITS.to_bits();
            *place = if is_inside { at } else { NOWHERE };
        }

        // Colours are the first three bytes of a pixel, in some order.
        for (brightness, &place) in brightness.iter_mut().zip(&*places) {
            let pixel = bytes.get(place as usize..).unwrap_or_default();
            *brightness = match *pixel {
                [first, second, third, ..] if channels.bytes >= 3 => {
                    ((u32::from(first) + u32::from(second) + u32::from(third)) / 3) as u8
                }
                [gray, ..] => gray,
                [] => 0,
            };
        }
    }
}
