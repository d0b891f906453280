//! The part of a face that a tracker follows.

use crate::face::Face;
use crate::rect::Rect;

/// A face's box and keypoints. Unlike a [`Face`], it may reach outside the image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outline {
    /// The box, in pixels.
    pub rect: Rect<f64>,
    /// The five points of [`Face::keypoints`].
    pub keypoints: Option<[[f32; 2]; 5]>,
}

impl Outline {
    /// The outline of a face's clipped box.
    pub fn of(face: &Face) -> Self {
        Self {
            rect: face.rect().map(f64::from),
            keypoints: face.keypoints,
        }
    }

    /// The box's longer side, and at least one pixel. Distances and speeds are measured in this.
    pub(super) fn side(&self) -> f64 {
        self.rect.width().max(self.rect.height()).max(1.0)
    }

    /// The middle of the box, as `[x, y]`.
    pub(super) fn middle(&self) -> [f64; 2] {
        let x = (self.rect.left + self.rect.right) / 2.0;
        let y = (self.rect.top + self.rect.bottom) / 2.0;
        [x, y]
    }

    /// A square at the top of the image, without keypoints.
    #[cfg(test)]
    pub(super) fn square(left: f64, side: f64) -> Self {
        let rect = Rect {
            left,
            top: 0.0,
            right: left + side,
            bottom: side,
        };
        Self {
            rect,
            keypoints: None,
        }
    }
}
