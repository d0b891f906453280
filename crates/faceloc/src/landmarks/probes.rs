//! The probes of a stage: the pixels whose brightness its trees compare.

use faceloc_tensor::{Pixels, Size, Window};

use super::forest::Brightness;
use crate::face_box::Frame;
use crate::similarity::Similarity;

/// Adding this to a whole number leaves that number in the low bits of the float.
const TO_LOW_BITS: f64 = (1u64 << 52) as f64;

/// The offset of a probe that is outside the image.
const OUTSIDE: u64 = u64::MAX;

/// Each probe is tied to one point of the shape, and moves with it.
pub struct Probes {
    /// The index of the point that each probe is tied to.
    pub anchors: Vec<u8>,
    /// Where each probe is, relative to its point, in the mean shape.
    pub offsets: Vec<[f32; 2]>,
}

/// The pixels of an image that are at hand.
#[derive(Clone, Copy)]
pub struct ImagePart<'a> {
    pixels: Pixels<'a>,
    /// The column and the row that the first of those has in the image.
    corner: [usize; 2],
    image: Size,
}

impl<'a> ImagePart<'a> {
    /// The `pixels` of a window in an image of this size.
    pub fn new(pixels: Pixels<'a>, window: &Window, image: Size) -> Self {
        let corner = [window.columns.start, window.rows.start];
        Self {
            pixels,
            corner,
            image,
        }
    }

    pub fn whole(pixels: Pixels<'a>) -> Self {
        Self::new(pixels, &Window::whole(pixels.size()), pixels.size())
    }

    /// What a row and a column count for in a probe's offset. For packed pixels the offset is that
    /// of their bytes, and for any others it has the column in its low bits.
    #[inline(always)]
    fn steps(&self) -> (usize, usize) {
        match self.pixels.as_packed() {
            Some((plane, channels)) => (plane.stride, channels.bytes),
            None => (self.pixels.size().width.next_power_of_two(), 1),
        }
    }
}

/// Reads the probes of one face, stage after stage, into buffers that it keeps.
pub struct ProbeReader<'a> {
    image: ImagePart<'a>,
    frame: Frame,
    /// The present place of each probe's point.
    anchors: Vec<[f32; 2]>,
    /// Where each probe's pixel is among those at hand.
    pixel_offsets: Vec<u64>,
    /// This is boxed, since its 64 KB would be half of a small thread's stack.
    brightness: Box<Brightness>,
}

// The methods are inlined so that they are compiled for the instructions that the caller enables.
impl<'a> ProbeReader<'a> {
    #[inline(always)]
    pub fn new(image: ImagePart<'a>, frame: Frame) -> Self {
        let black = vec![0; size_of::<Brightness>()];
        Self {
            image,
            frame,
            anchors: Vec::new(),
            pixel_offsets: Vec::new(),
            brightness: black.try_into().expect("the length is its type's"),
        }
    }

    /// The brightness of each probe, where a probe outside the image is black. `fit` turns and
    /// scales the mean shape to `shape`. The result is `None` if a probe's pixel is not at hand.
    #[inline(always)]
    pub fn read(
        &mut self,
        probes: &Probes,
        shape: &[[f32; 2]],
        fit: Similarity,
    ) -> Option<&Brightness> {
        // This is a loop of its own, so that the one in `locate` can work on whole vectors.
        let anchors = probes.anchors.iter().map(|&at| shape[usize::from(at)]);
        self.anchors.clear();
        self.anchors.extend(anchors);
        if !self.locate(&probes.offsets, fit) {
            return None;
        }
        self.look_up();
        Some(&self.brightness)
    }

    /// Fills in `pixel_offsets`, and tells whether all the pixels are at hand. The loop has no
    /// branch and no cast, so that it can use vectors.
    #[inline(always)]
    fn locate(&mut self, offsets: &[[f32; 2]], fit: Similarity) -> bool {
        let (row_step, pixel_step) = self.image.steps();
        let as_floats = |size: Size| [size.width as f64, size.height as f64];
        let [width, height] = as_floats(self.image.image);
        let [part_width, part_height] = as_floats(self.image.pixels.size());
        let [left, top] = self.image.corner.map(|place| place as f64);
        let frame = self.frame;
        let cos = fit.cos as f32;
        let sin = fit.sin as f32;

        self.pixel_offsets.resize(self.anchors.len(), OUTSIDE);
        let mut has_all = true;
        let probes = self.anchors.iter().zip(offsets);
        for (pixel_offset, (&[x, y], &[dx, dy])) in self.pixel_offsets.iter_mut().zip(probes) {
            let [x, y] = frame.in_image([cos * dx - sin * dy + x, sin * dx + cos * dy + y]);
            let is_in_image = (x >= 0.0) & (x < width) & (y >= 0.0) & (y < height);
            let column = x.floor() - left;
            let row = y.floor() - top;
            let is_at_hand =
                (column >= 0.0) & (column < part_width) & (row >= 0.0) & (row < part_height);
            has_all &= is_at_hand | !is_in_image;
            let inside = to_integer(row * row_step as f64 + column * pixel_step as f64);
            *pixel_offset = if is_at_hand { inside } else { OUTSIDE };
        }
        has_all
    }

    /// Fills in `brightness`, which for a pixel in colour is the mean of its three colours.
    #[inline(always)]
    fn look_up(&mut self) {
        let probes = self.brightness.iter_mut().zip(&self.pixel_offsets);
        let Some((plane, channels)) = self.image.pixels.as_packed() else {
            let (row_step, _) = self.image.steps();
            for (brightness, &offset) in probes {
                let column = offset as usize & (row_step - 1);
                let row = offset as usize >> row_step.trailing_zeros();
                *brightness = match offset {
                    OUTSIDE => 0,
                    _ => mean(self.image.pixels.pixel(column, row)),
                };
            }
            return;
        };
        for (brightness, &offset) in probes {
            let pixel = plane.bytes.get(offset as usize..).unwrap_or_default();
            *brightness = match *pixel {
                // The colours are the first three bytes of a pixel, in some order.
                [first, second, third, ..] if channels.bytes >= 3 => mean([first, second, third]),
                [gray, ..] => gray,
                [] => 0,
            };
        }
    }
}

#[inline(always)]
fn mean([first, second, third]: [u8; 3]) -> u8 {
    ((u32::from(first) + u32::from(second) + u32::from(third)) / 3) as u8
}

/// Converts a whole number from 0 to 2⁵². Unlike a cast, this works on whole vectors.
#[inline(always)]
fn to_integer(whole_number: f64) -> u64 {
    (whole_number + TO_LOW_BITS).to_bits() ^ TO_LOW_BITS.to_bits()
}
