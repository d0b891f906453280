//! A face as a model finds it, while it is still moved between scales and angles.

use std::sync::Arc;

use faceloc_tensor::Size;

use crate::error::Error;
use crate::face::{Face, Point};
use crate::rect::Rect;

/// The [`Detection::origin`] of a model whose whole coordinates are the corners of pixels.
pub const PIXEL_CORNER: f64 = 0.0;

/// The [`Detection::origin`] of a model whose whole coordinates are the middles of pixels, as
/// dlib's are.
pub const PIXEL_MIDDLE: f64 = 0.5;

/// A face that is not yet rounded or clipped.
#[derive(Clone, Debug)]
pub struct Detection {
    pub rect: Rect<f64>,
    /// How far from the image's corner the coordinates are 0, along both axes.
    pub origin: f64,
    pub score: f32,
    pub label: Option<Arc<str>>,
    pub keypoints: Option<Box<[Point; 5]>>,
    pub quarter_turns: u8,
    /// Whether [`Face::unclipped`] keeps the fractions of a pixel.
    pub keeps_fractions: bool,
}

impl Detection {
    /// An upright face with no label and no keypoints.
    pub fn new(rect: Rect<f64>, origin: f64, score: f32) -> Self {
        Self {
            rect,
            origin,
            score,
            label: None,
            keypoints: None,
            quarter_turns: 0,
            keeps_fractions: false,
        }
    }

    /// The same face in another image. `transform` takes and gives distances from the top left
    /// corner of an image.
    pub fn moved(mut self, transform: impl Fn(Point) -> Point) -> Self {
        let origin = self.origin;
        let move_point = |point: Point| {
            let from_corner = point.map(|value| value + origin);
            transform(from_corner).map(|value| value - origin)
        };
        // A turn makes the corners change places.
        let [x1, y1] = move_point([self.rect.left, self.rect.top]);
        let [x2, y2] = move_point([self.rect.right, self.rect.bottom]);
        self.rect = Rect {
            left: x1.min(x2),
            top: y1.min(y2),
            right: x1.max(x2),
            bottom: y1.max(y2),
        };
        if let Some(points) = &mut self.keypoints {
            **points = points.map(move_point);
        }
        self
    }

    /// The face as users get it: rounded, and clipped to an image of this size.
    pub fn into_face(self, image: Size) -> Face {
        let rounded = self.rect.map(f64::round);
        let clipped = rounded.map_axes(
            |x| x.clamp(0.0, image.width as f64) as u32,
            |y| y.clamp(0.0, image.height as f64) as u32,
        );
        let unclipped = if self.keeps_fractions {
            self.rect
        } else {
            rounded
        };
        let to_hundredths =
            |point: Point| point.map(|value| ((value * 100.0).round() / 100.0) as f32);
        Face {
            label: self.label.as_deref().map(Into::into),
            keypoints: self.keypoints.map(|points| points.map(to_hundredths)),
            quarter_turns: self.quarter_turns,
            unclipped: unclipped.map(|edge| edge as f32),
            ..Face::new(clipped, self.score)
        }
    }
}

/// The error for more boxes than memory holds.
pub fn no_memory_for_boxes() -> Error {
    let cause = "there is not enough memory for the boxes; raise the threshold";
    Error::OutOfMemory(cause.into())
}
