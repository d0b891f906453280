//! The box that a face's landmarks start from.

use faceloc_tensor::{Size, Window};

use crate::error::Error;
use crate::face::{Face, Point};
use crate::rect::Rect;

/// How far an edge may be from the image's corner. No image is as large, and within this limit a
/// box's size fits its type.
const FURTHEST: i64 = 1 << 28;

/// The side of dlib's box, as a share of that of a square with the area of YuNet's. SCRFD's
/// boxes have the same size and place as YuNet's.
const SIDE_FOR_YUNET: f64 = 0.95;

/// Where a face is. The box may reach outside the image.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct FaceBox {
    /// Top, right, bottom and left, as face_recognition has them.
    pub edges: [i64; 4],
    /// The face's [keypoints](Face::keypoints). With these the box is taken for YuNet's or
    /// SCRFD's, and is moved to where dlib's would be.
    pub keypoints: Option<[[f32; 2]; 5]>,
    /// The face's [quarter turns](Face::quarter_turns).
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

/// A box as dlib's detectors give it, from which a face's landmarks are found. It lies within
/// [`FURTHEST`] of the image's corner, and may be empty or inside out.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    rect: Rect<f64>,
    quarter_turns: u8,
}

impl Frame {
    /// Refuses a box that is too far away, or mirrored.
    pub fn of(face: &impl AsBox) -> Result<Self, Error> {
        let FaceBox {
            edges,
            keypoints,
            quarter_turns,
        } = face.as_box();
        let [top, right, bottom, left] = edges;
        let given = Rect {
            left,
            top,
            right,
            bottom,
        };
        check_order(given)?;
        if !edges
            .iter()
            .all(|edge| (-FURTHEST..=FURTHEST).contains(edge))
        {
            return Err(Error::InvalidInput(format!(
                "the box {edges:?} has an edge more than {FURTHEST} pixels away"
            )));
        }
        let rect = given.map(|edge| edge as f64);
        Ok(Self {
            rect: if keypoints.is_some() {
                dlib_square_for(rect)
            } else {
                rect
            },
            quarter_turns: quarter_turns % 4,
        })
    }

    /// The part of an image that lies within a `margin` of the box, as a share of its longer side.
    pub fn window(self, margin: f64, image: Size) -> Window {
        let Rect {
            left,
            top,
            right,
            bottom,
        } = self.rect;
        let reach = margin * self.rect.width().abs().max(self.rect.height().abs()) + 1.0;
        let around = |first: f64, second: f64, len: usize| {
            let inside = |place: f64| place.clamp(0.0, len as f64) as usize;
            inside(first.min(second) - reach)..inside(first.max(second) + reach + 1.0)
        };
        Window {
            columns: around(left, right, image.width),
            rows: around(top, bottom, image.height),
        }
    }

    /// Turns a place in the upright face's box into its distance from the image's corner. The box's
    /// top left corner is (0, 0), and its bottom right one (1, 1).
    #[inline(always)]
    pub fn in_image(self, place: [f32; 2]) -> Point {
        let [along, down] = place;
        let [x, y] = match self.quarter_turns {
            0 => [along, down],
            1 => [down, 1.0 - along],
            2 => [1.0 - along, 1.0 - down],
            _ => [1.0 - down, along],
        };
        [
            f64::from(x) * self.rect.width() + self.rect.left + 0.5,
            f64::from(y) * self.rect.height() + self.rect.top + 0.5,
        ]
    }
}

/// Refuses a box that is mirrored, which is what the `x1, y1, x2, y2` of other detectors become.
/// One that is reversed both ways is a face upside down, as it is for dlib.
fn check_order(
    Rect {
        left,
        top,
        right,
        bottom,
    }: Rect<i64>,
) -> Result<(), Error> {
    if (right < left && top < bottom) || (bottom < top && left < right) {
        return Err(Error::InvalidInput(format!(
            "the box with top {top}, right {right}, bottom {bottom} and left {left} is inside out; \
             another detector's (x1, y1, x2, y2) has top y1, right x2, bottom y2 and left x1"
        )));
    }
    Ok(())
}

/// The square that dlib would give for a box of YuNet's, which is taller and has about the same
/// middle.
pub fn dlib_square_for(yunet_box: Rect<f64>) -> Rect<f64> {
    let area = (yunet_box.width() * yunet_box.height()).abs();
    let half_side = SIDE_FOR_YUNET * area.sqrt() / 2.0;
    Rect::around(yunet_box.centre(), half_side, half_side)
}
