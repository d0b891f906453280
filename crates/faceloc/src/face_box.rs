//! The box that a face's landmarks start from.

use crate::face::Point;
use crate::{Error, Face};

/// No image is as large, and a box's size then fits its type.
const FURTHEST: i64 = 1 << 28;

/// The side of dlib's box, as a share of that of a square with the area of YuNet's.
const SIDE_FOR_YUNET: f64 = 0.95;

/// Where a face is. The box may reach outside the image.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FaceBox {
    /// Top, right, bottom and left, as face_recognition has them.
    pub edges: [i64; 4],
    /// As [`Face::keypoints`]. With these the box is taken for YuNet's, and is moved to where dlib's would be.
    pub keypoints: Option<[[f32; 2]; 5]>,
    /// As [`Face::quarter_turns`].
    pub quarter_turns: u8,
}

/// A [`Face`], a [`FaceBox`], or `(top, right, bottom, left)`.
pub trait AsBox {
    /// Where the face is.
    fn as_box(&self) -> FaceBox;
}

impl AsBox for FaceBox {
    fn as_box(&self) -> FaceBox {
        *self
    }
}

impl AsBox for (i64, i64, i64, i64) {
    fn as_box(&self) -> FaceBox {
        FaceBox {
            edges: (*self).into(),
            ..FaceBox::default()
        }
    }
}

impl AsBox for Face {
    fn as_box(&self) -> FaceBox {
        let edges = [self.top, self.right, self.bottom, self.left].map(i64::from);
        FaceBox {
            edges,
            keypoints: self.keypoints,
            quarter_turns: self.quarter_turns,
        }
    }
}

impl<T: AsBox + ?Sized> AsBox for &T {
    fn as_box(&self) -> FaceBox {
        (**self).as_box()
    }
}

/// A box as dlib's detectors give it, within [`FURTHEST`] of the image's corner. It may be empty or inside out.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    top_left: Point,
    /// From that corner to the opposite one.
    span: Point,
    quarter_turns: u8,
}

impl Frame {
    pub fn of(face: &impl AsBox) -> Result<Self, Error> {
        let FaceBox {
            edges,
            keypoints,
            quarter_turns,
        } = face.as_box();
        if !edges
            .iter()
            .all(|edge| (-FURTHEST..=FURTHEST).contains(edge))
        {
            return Err(Error::InvalidInput(format!(
                "the box {edges:?} has an edge more than {FURTHEST} pixels away"
            )));
        }
        let [top, right, bottom, left] = edges.map(|edge| edge as f64);
        let given = [left, top, right, bottom];
        let [left, top, right, bottom] = if keypoints.is_some() {
            square_for_yunets(given)
        } else {
            given
        };
        Ok(Self {
            top_left: [left, top],
            span: [right - left, bottom - top],
            quarter_turns: quarter_turns % 4,
        })
    }

    /// A place in the image, as a distance from its corner. In a `share`, the top left corner of the upright face's
    /// box is (0, 0), and the bottom right one (1, 1).
    #[inline(always)]
    pub fn in_image(self, [x, y]: [f32; 2]) -> Point {
        let (x, y) = if self.quarter_turns.is_multiple_of(2) {
            (x, y)
        } else {
            (y, x)
        };
        let x = if self.quarter_turns >= 2 { 1.0 - x } else { x };
        let y = if matches!(self.quarter_turns, 1 | 2) {
            1.0 - y
        } else {
            y
        };
        [
            f64::from(x) * self.span[0] + self.top_left[0] + 0.5,
            f64::from(y) * self.span[1] + self.top_left[1] + 0.5,
        ]
    }
}

/// The square that dlib would give for a box of YuNet's, which is taller and has about the same middle. Both are left,
/// top, right and bottom.
pub fn square_for_yunets([left, top, right, bottom]: [f64; 4]) -> [f64; 4] {
    let half = SIDE_FOR_YUNET * ((right - left) * (bottom - top)).abs().sqrt() / 2.0;
    let x = (left + right) / 2.0;
    let y = (top + bottom) / 2.0;
    [x - half, y - half, x + half, y + half]
}
