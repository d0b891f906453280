//! Faces at an image's border. MMOD finds one that is half outside, where YuNet is unsure of it and boxes only what it sees.
//!
//! So YuNet is shown the image in a frame of its own reflection, in which a cut face looks more whole. Near the border a
//! far lower score counts, and each proposal stands for faces of several sizes that go on outside.

use faceloc_tensor::{Pixels, Size};

use crate::face::Point;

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
    /// `None` if there is no memory for it.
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

/// The squares that a face may have of which YuNet has boxed the visible part. There are none if the box is not near the
/// border. All boxes are left, top, right and bottom.
pub fn squares_for_cut_face(edges: [f64; 4], image: Size) -> Vec<[f64; 4]> {
    let [left, top, right, bottom] = edges;
    let long_side = (right - left).max(bottom - top);
    let near = NEAR * long_side;
    let spans = [
        (left, right, image.width as f64),
        (top, bottom, image.height as f64),
    ];
    if spans
        .iter()
        .all(|&(start, end, len)| start >= near && end <= len - near)
    {
        return Vec::new();
    }
    let square = |multiple: f64| {
        let side = multiple * long_side;
        // The face's side that is away from the border is the one that YuNet has seen.
        let [x, y] = spans.map(|(start, end, len)| {
            if start < near {
                (end - side / 2.0).max(LEAST_INSIDE * side)
            } else if end > len - near {
                (start + side / 2.0).min(len - LEAST_INSIDE * side)
            } else {
                (start + end) / 2.0
            }
        });
        [
            x - side / 2.0,
            y - side / 2.0,
            x + side / 2.0,
            y + side / 2.0,
        ]
    };
    SIDES.map(square).into()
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
