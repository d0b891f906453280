//! A face as users get it, and as it is while it is moved between scales and angles.

use std::sync::Arc;

use faceloc_tensor::Size;
use serde::{Deserialize, Serialize};

use crate::rect::Rect;

/// A face's box in pixels, clipped to the image as face_recognition clips it.
///
/// The box covers `left..right` and `top..bottom`, without the ends. The CNN's numbers are dlib's,
/// although dlib counts the ends in, so that its own `width()` is one more.
///
/// A detector returns faces. You can also make one from another detector's box, or read back one
/// that you have stored, and then track or encode it:
///
/// ```
/// use faceloc::{Face, Rect, Tracker};
///
/// let face = Face::new(Rect { left: 178, top: 66, right: 270, bottom: 176 }, 0.98);
///
/// let stored = serde_json::to_string(&face)?;
/// assert_eq!(stored, r#"{"top":66,"right":270,"bottom":176,"left":178,"score":0.98}"#);
/// assert_eq!(serde_json::from_str::<Face>(&stored)?, face);
///
/// let tracked = Tracker::new().follow(vec![face], 0.0);
/// assert_eq!(tracked[0].track, 0);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "StoredFace")]
#[non_exhaustive]
pub struct Face {
    /// The top edge.
    pub top: u32,
    /// The right edge, at most the image's width.
    pub right: u32,
    /// The bottom edge, at most the image's height.
    pub bottom: u32,
    /// The left edge.
    pub left: u32,
    /// The network's confidence. A clear face scores about 1 with the CNN. YuNet's scores are from
    /// 0 to 1, and a clear face has about 0.9.
    pub score: f32,
    /// What was found, if the model was trained with labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// YuNet's five points as `[x, y]`: the person's right eye, left eye, nose, and the right and
    /// left corners of the mouth. They are not clipped to the image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keypoints: Option<[[f32; 2]; 5]>,
    /// How often the image has to be turned clockwise by a quarter for the face to be upright. It
    /// is 0 unless [`Search::rotations`](crate::Search::rotations) found the face on its side or
    /// upside down.
    #[serde(skip_serializing_if = "is_zero")]
    pub quarter_turns: u8,
    /// The box before it was clipped, which reaches outside the image if the face does.
    ///
    /// Tracks, landmarks and encodings do not depend on this box, so it is neither serialised nor
    /// compared by `==`. In a face that was made or deserialised it is [`Face::rect`].
    #[serde(skip)]
    pub unclipped: Rect<f32>,
}

impl Face {
    /// Makes an upright face with no label and no keypoints.
    pub fn new(rect: Rect<u32>, score: f32) -> Self {
        Self {
            top: rect.top,
            right: rect.right,
            bottom: rect.bottom,
            left: rect.left,
            score,
            label: None,
            keypoints: None,
            quarter_turns: 0,
            unclipped: rect.map(|edge| edge as f32),
        }
    }

    /// Gives the face its five [keypoints](Face::keypoints). Landmarks and encodings then take its
    /// box to be shaped as YuNet's are, which are taller than dlib's.
    #[must_use]
    pub fn with_keypoints(self, keypoints: [[f32; 2]; 5]) -> Self {
        Self {
            keypoints: Some(keypoints),
            ..self
        }
    }

    /// The four edges as one value.
    pub fn rect(&self) -> Rect<u32> {
        Rect {
            left: self.left,
            top: self.top,
            right: self.right,
            bottom: self.bottom,
        }
    }

    /// The width or the height, whichever is less. It is 0 for a box that is inside out.
    pub(crate) fn shorter_side(&self) -> u32 {
        let width = self.right.saturating_sub(self.left);
        let height = self.bottom.saturating_sub(self.top);
        width.min(height)
    }
}

impl PartialEq for Face {
    fn eq(&self, other: &Self) -> bool {
        self.rect() == other.rect()
            && self.score == other.score
            && self.label == other.label
            && self.keypoints == other.keypoints
            && self.quarter_turns == other.quarter_turns
    }
}

fn is_zero(number: &u8) -> bool {
    *number == 0
}

/// The fields of a [`Face`] that are serialised.
#[derive(Deserialize)]
#[serde(rename = "Face")]
struct StoredFace {
    top: u32,
    right: u32,
    bottom: u32,
    left: u32,
    score: f32,
    #[serde(default)]
    label: Option<String>,
    #[serde(default)]
    keypoints: Option<[[f32; 2]; 5]>,
    #[serde(default)]
    quarter_turns: u8,
}

impl From<StoredFace> for Face {
    fn from(stored: StoredFace) -> Self {
        let rect = Rect {
            left: stored.left,
            top: stored.top,
            right: stored.right,
            bottom: stored.bottom,
        };
        Self {
            label: stored.label,
            keypoints: stored.keypoints,
            quarter_turns: stored.quarter_turns,
            ..Self::new(rect, stored.score)
        }
    }
}

/// `x` and `y`.
pub type Point = [f64; 2];

/// A face that is not yet rounded or clipped.
#[derive(Clone, Debug)]
pub struct Detection {
    /// Left, top, right and bottom.
    pub edges: [f64; 4],
    /// Where in a pixel the coordinates are whole numbers: 0 at its corner, or 0.5 at its middle, as dlib has them.
    pub origin: f64,
    pub score: f32,
    pub label: Option<Arc<str>>,
    pub keypoints: Option<Box<[Point; 5]>>,
    pub quarter_turns: u8,
}

impl Detection {
    /// An upright face with no label and no keypoints.
    pub fn new(edges: [f64; 4], origin: f64, score: f32) -> Self {
        Self {
            edges,
            origin,
            score,
            label: None,
            keypoints: None,
            quarter_turns: 0,
        }
    }

    /// The same face in another image. `to` takes and gives distances from an image's top left corner.
    pub fn moved(mut self, to: impl Fn(Point) -> Point) -> Self {
        let origin = self.origin;
        let moved =
            |point: Point| to(point.map(|value| value + origin)).map(|value| value - origin);
        let [left, top, right, bottom] = self.edges;
        let [x1, y1] = moved([left, top]);
        let [x2, y2] = moved([right, bottom]);
        self.edges = [x1.min(x2), y1.min(y2), x1.max(x2), y1.max(y2)];
        if let Some(points) = &mut self.keypoints {
            **points = points.map(moved);
        }
        self
    }

    pub fn clip(self, image: Size) -> Face {
        let [left, top, right, bottom] = self.edges.map(f64::round);
        let [left, right] = [left, right].map(|x| x.clamp(0.0, image.width as f64) as u32);
        let [top, bottom] = [top, bottom].map(|y| y.clamp(0.0, image.height as f64) as u32);
        let to_hundredths =
            |point: Point| point.map(|value| ((value * 100.0).round() / 100.0) as f32);
        let keypoints = self.keypoints.map(|points| points.map(to_hundredths));
        let label = self.label.as_deref().map(Into::into);
        let quarter_turns = self.quarter_turns;
        let unclipped = Rect {
            left: self.edges[0],
            top: self.edges[1],
            right: self.edges[2],
            bottom: self.edges[3],
        }
        .map(|edge| edge.round() as f32);
        Face {
            top,
            right,
            bottom,
            left,
            score: self.score,
            label,
            keypoints,
            quarter_turns,
            unclipped,
        }
    }
}
