//! The probes of a stage: the pixels whose brightness its trees compare.

use faceloc_tensor::Pixels;

use super::forest::Brightness;
use crate::face_box::Frame;
use crate::similarity::Similarity;

/// Adding this to a whole number leaves that number in the low bits of the float.
const TO_LOW_BITS: f64 = (1u64 << 52) as f64;

/// The byte offset of a probe that is outside the image.
const OUTSIDE: u64 = u64::MAX;

/// Each probe is tied to one point of the shape, and moves with it.
pub struct Probes {
    /// The index of the point that each probe is tied to.
    pub anchors: Vec<u8>,
    /// Where each probe is, relative to its point, in the mean shape.
    pub offsets: Vec<[f32; 2]>,
}

/// Reads the probes of one face, stage after stage, into buffers that it keeps.
pub struct ProbeReader<'a> {
    image: Pixels<'a>,
    frame: Frame,
    /// The present place of each probe's point.
    anchors: Vec<[f32; 2]>,
    /// Where each probe's pixel is among the image's bytes.
    byte_offsets: Vec<u64>,
    /// This is boxed, since its 64 KB would be half of a small thread's stack.
    brightness: Box<Brightness>,
}

// The methods are inlined so that they are compiled for the instructions that the caller enables.
impl<'a> ProbeReader<'a> {
    #[inline(always)]
    pub fn new(image: Pixels<'a>, frame: Frame) -> Self {
        let black = vec![0; size_of::<Brightness>()];
        Self {
            image,
            frame,
            anchors: Vec::new(),
            byte_offsets: Vec::new(),
            brightness: black.try_into().expect("the length is its type's"),
        }
    }

    /// The brightness of each probe, where a probe outside the image is black. `fit` turns and
    /// scales the mean shape to `shape`.
    #[inline(always)]
    pub fn read(&mut self, probes: &Probes, shape: &[[f32; 2]], fit: Similarity) -> &Brightness {
        // This is a loop of its own, so that the one in `locate` can work on whole vectors.
        let anchors = probes.anchors.iter().map(|&at| shape[usize::from(at)]);
        self.anchors.clear();
        self.anchors.extend(anchors);
        self.locate(&probes.offsets, fit);
        self.look_up();
        &self.brightness
    }

    /// Fills in `byte_offsets`. The loop has no branch and no cast, so that it can use vectors.
    #[inline(always)]
    fn locate(&mut self, offsets: &[[f32; 2]], fit: Similarity) {
        let (_, stride, channels) = self.image.raw();
        let row_bytes = stride as f64;
        let pixel_bytes = channels.bytes as f64;
        let width = self.image.size().width as f64;
        let height = self.image.size().height as f64;
        let frame = self.frame;
        let cos = fit.cos as f32;
        let sin = fit.sin as f32;

        self.byte_offsets.resize(self.anchors.len(), OUTSIDE);
        let probes = self.anchors.iter().zip(offsets);
        for (byte_offset, (&[x, y], &[dx, dy])) in self.byte_offsets.iter_mut().zip(probes) {
            let [x, y] = frame.in_image([cos * dx - sin * dy + x, sin * dx + cos * dy + y]);
            let is_inside = (x >= 0.0) & (x < width) & (y >= 0.0) & (y < height);
            let inside = to_integer(y.floor() * row_bytes + x.floor() * pixel_bytes);
            *byte_offset = if is_inside { inside } else { OUTSIDE };
        }
    }

    /// Fills in `brightness`, which for a pixel in colour is the mean of its three colours.
    #[inline(always)]
    fn look_up(&mut self) {
        let (bytes, _, channels) = self.image.raw();
        for (brightness, &offset) in self.brightness.iter_mut().zip(&self.byte_offsets) {
            let pixel = bytes.get(offset as usize..).unwrap_or_default();
            *brightness = match *pixel {
                // The colours are the first three bytes of a pixel, in some order.
                [first, second, third, ..] if channels.bytes >= 3 => {
                    ((u32::from(first) + u32::from(second) + u32::from(third)) / 3) as u8
                }
                [gray, ..] => gray,
                [] => 0,
            };
        }
    }
}

/// Converts a whole number from 0 to 2⁵². Unlike a cast, this works on whole vectors.
#[inline(always)]
fn to_integer(whole_number: f64) -> u64 {
    (whole_number + TO_LOW_BITS).to_bits() ^ TO_LOW_BITS.to_bits()
}
