//! Faces at an image's border. MMOD finds one that is half outside, where YuNet is unsure of it and
//! boxes only what it sees.
//!
//! So YuNet is shown the image in a frame of its own reflection, in which a cut face looks more
//! whole. Near the border a far lower score counts, and each proposal stands for faces of several
//! sizes that go on outside.

use faceloc_tensor::{Pixels, Size};

use crate::face::Point;
use crate::rect::Rect;

/// The thickness of the frame, in the pixels that YuNet searches.
pub const FRAME: usize = 16;

/// The score that a proposal near the border needs.
pub const LEAST_SCORE: f32 = 0.02;

/// The sides that a cut face may have, as multiples of the longer side of its proposal.
const SIDES: [f64; 3] = [0.7, 1.3, 1.9];

/// MMOD's boxes have their middles at least this share of their side within the image.
const LEAST_INSIDE: f64 = 0.15;

/// A box is near the border if it is less than this share of its longer side away.
const NEAR: f64 = 0.25;

/// An image with its reflection round it.
pub struct Framed {
    bytes: Vec<u8>,
    size: Size,
    /// The frame's thickness in pixels.
    margin: usize,
}

impl Framed {
    /// Returns `None` if there is no memory for the copy.
    pub fn new(image: Pixels<'_>, margin: usize) -> Option<Self> {
        let Size { width, height } = image.size();
        let margin = margin.min(width).min(height);
        let size = Size::new(width + 2 * margin, height + 2 * margin);
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(3 * size.area()).ok()?;

        let mut spare = Vec::new();
        for y in (0..margin)
            .rev()
            .chain(0..height)
            .chain((height - margin..height).rev())
        {
            let row = image.rgb_row(y, &mut spare);
            let (pixels, _) = row.as_chunks::<3>();
            bytes.extend(pixels[..margin].iter().rev().flatten());
            bytes.extend_from_slice(row);
            bytes.extend(pixels[width - margin..].iter().rev().flatten());
        }
        Some(Self {
            bytes,
            size,
            margin,
        })
    }

    pub fn pixels(&self) -> Pixels<'_> {
        Pixels::rgb(&self.bytes, self.size).expect("the bytes were made for this size")
    }

    /// The size of the image without its frame.
    pub fn inner_size(&self) -> Size {
        Size::new(
            self.size.width - 2 * self.margin,
            self.size.height - 2 * self.margin,
        )
    }

    /// From a place in these pixels to the same one in the image.
    pub fn in_image(&self, point: Point) -> Point {
        point.map(|value| value - self.margin as f64)
    }
}

/// The squares that a face may have, of which YuNet has boxed the `visible` part. There are none if
/// that box is not near the border.
pub fn squares_for_cut_face(visible: Rect<f64>, image: Size) -> Vec<Rect<f64>> {
    let long_side = visible.width().max(visible.height());
    let near = NEAR * long_side;
    let across = Extent {
        start: visible.left,
        end: visible.right,
        image: image.width as f64,
    };
    let down = Extent {
        start: visible.top,
        end: visible.bottom,
        image: image.height as f64,
    };
    if across.is_clear_of_border(near) && down.is_clear_of_border(near) {
        return Vec::new();
    }
    let square = |multiple: f64| {
        let side = multiple * long_side;
        let centre = [across.face_centre(side, near), down.face_centre(side, near)];
        Rect::around(centre, side / 2.0, side / 2.0)
    };
    SIDES.map(square).into()
}

/// A box along one axis of its image.
#[derive(Clone, Copy)]
struct Extent {
    start: f64,
    end: f64,
    /// The length of the image.
    image: f64,
}

impl Extent {
    fn is_clear_of_border(self, near: f64) -> bool {
        self.start >= near && self.end <= self.image - near
    }

    /// The centre of a face of this `side`. Its edge away from the border is the one that YuNet has
    /// seen.
    fn face_centre(self, side: f64, near: f64) -> f64 {
        if self.start < near {
            (self.end - side / 2.0).max(LEAST_INSIDE * side)
        } else if self.end > self.image - near {
            (self.start + side / 2.0).min(self.image - LEAST_INSIDE * side)
        } else {
            (self.start + self.end) / 2.0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_frame_is_the_images_reflection() {
        let bytes = [1, 2, 3, 4, 5, 6].map(|value| [value; 3]);
        let framed = Framed::new(
            Pixels::rgb(bytes.as_flattened(), Size::new(3, 2)).unwrap(),
            9,
        )
        .unwrap();
        let first_column: Vec<u8> = (0..6).map(|y| framed.pixels().row(y)[0]).collect();
        assert_eq!(first_column, [5, 2, 2, 5, 5, 2]);
        assert_eq!(
            framed.pixels().row(2),
            [2, 1, 1, 2, 3, 3, 2].map(|value| [value; 3]).as_flattened()
        );
        assert_eq!(
            (framed.inner_size(), framed.in_image([2.0, 3.0])),
            (Size::new(3, 2), [0.0, 1.0])
        );
    }
}
