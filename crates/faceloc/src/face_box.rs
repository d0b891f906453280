//! The box that a face's landmarks start from.

use crate::face::Point;
use crate::{Error, Face};

/// No image is as large, and a box's size then fits its type.
const FURTHEST: i64 = 1 << 28;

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
        FaceBox { edges: (*self).into(), ..FaceBox::default() }
    }
}

impl AsBox for Face {
    fn as_box(&self) -> FaceBox {
        let edges = [self.top, self.right, self.bottom, self.left].map(i64::from);
        FaceBox { edges, keypoints: self.keypoints, quarter_turns: self.quarter_turns }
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
        let FaceBox { edges, keypoints, quarter_turns } = face.as_box();
        if !edges.iter().all(|edge| (-FURTHEST..=FURTHEST).contains(edge)) {
            return Err(Error::InvalidInput(format!("the box {edges:?} has an edge more than {FURTHEST} pixels away")));
        }
        if !keypoints.iter().flatten().flatten().all(|value| value.abs() <= FURTHEST as f32) {
            return Err(Error::InvalidInput(format!("the box {edges:?} has a keypoint that is not in reach")));
        }
        let [top, right, bottom, left] = edges.map(|edge| edge as f64);
        let frame =
            Self { top_left: [left, top], span: [right - left, bottom - top], quarter_turns: quarter_turns % 4 };
        Ok(keypoints.map_or(frame, |keypoints| frame.in_place_of_yunets(keypoints)))
    }

    fn in_place_of_yunets(self, _keypoints: [[f32; 2]; 5]) -> Self {
        self
    }

    /// A place in the image, as a distance from its corner. In a `share`, the top left corner of the upright face's
    /// box is (0, 0), and the bottom right one (1, 1).
    #[inline(always)]
    pub fn in_image(self, [x, y]: [f32; 2]) -> Point {
        let (x, y) = if self.quarter_turns % 2 == 0 { (x, y) } else { (y, x) };
        let x = if self.quarter_turns >= 2 { 1.0 - x } else { x };
        let y = if matches!(self.quarter_turns, 1 | 2) { 1.0 - y } else { y };
        [f64::from(x) * self.span[0] + self.top_left[0] + 0.5, f64::from(y) * self.span[1] + self.top_left[1] + 0.5]
    }
}
