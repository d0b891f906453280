//! A face as users get it.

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
