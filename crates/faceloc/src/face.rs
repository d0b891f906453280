//! A face as users get it.

use serde::{Deserialize, Serialize, Serializer};

use crate::embedding::Embedding;
use crate::encoder_id::EncoderId;
use crate::error::Error;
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
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "StoredFace")]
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
    pub label: Option<String>,
    /// The five points of YuNet or SCRFD as `[x, y]`: the person's right eye, left eye, nose, and
    /// the right and left corners of the mouth. They are not clipped to the image.
    pub keypoints: Option<[[f32; 2]; 5]>,
    /// How often the image has to be turned clockwise by a quarter for the face to be upright. It
    /// is 0 unless [`Search::rotations`](crate::Search::rotations) found the face on its side or
    /// upside down.
    pub quarter_turns: u8,
    /// The numbers by which this face is compared with others, if the detector has an
    /// [encoder](crate::DetectorBuilder::encoder).
    ///
    /// It is serialised as the fields `embedding` and `encoder`, and is read back only where both
    /// are there. The command's rows have one `encoder` for all their faces, so give that and a
    /// face's numbers to [`Embedding::new`].
    pub embedding: Option<Embedding>,
    /// The box before it was clipped, which reaches outside the image if the face does. SCRFD's
    /// keeps its fractions of a pixel.
    ///
    /// Tracks, landmarks and encodings do not depend on this box, so it is neither serialised nor
    /// compared by `==`. In a face that was made or deserialised it is [`Face::rect`].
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
            embedding: None,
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
            && self.embedding == other.embedding
    }
}

fn is_zero(number: &u8) -> bool {
    *number == 0
}

/// The fields of a [`Face`] that are serialised.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Face")]
pub struct StoredFace {
    top: u32,
    right: u32,
    bottom: u32,
    left: u32,
    score: f32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    keypoints: Option<[[f32; 2]; 5]>,
    #[serde(default, skip_serializing_if = "is_zero")]
    quarter_turns: u8,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    embedding: Option<Vec<f32>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    encoder: Option<EncoderId>,
}

impl StoredFace {
    fn of(face: &Face) -> Self {
        let embedding = face.embedding.as_ref();
        Self {
            top: face.top,
            right: face.right,
            bottom: face.bottom,
            left: face.left,
            score: face.score,
            label: face.label.clone(),
            keypoints: face.keypoints,
            quarter_turns: face.quarter_turns,
            embedding: embedding.map(|own| own.values().to_vec()),
            encoder: embedding.map(|own| own.encoder().clone()),
        }
    }

    /// The fields that a face has in a row. A row has no quarter turns, and names the encoder once.
    pub fn in_row(face: &Face) -> Self {
        Self {
            quarter_turns: 0,
            encoder: None,
            ..Self::of(face)
        }
    }
}

impl Serialize for Face {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredFace::of(self).serialize(serializer)
    }
}

impl TryFrom<StoredFace> for Face {
    type Error = Error;

    fn try_from(stored: StoredFace) -> Result<Self, Error> {
        let embedding = match (stored.encoder, stored.embedding) {
            (Some(encoder), Some(values)) => Some(Embedding::new(encoder, &values)?),
            _ => None,
        };
        let rect = Rect {
            left: stored.left,
            top: stored.top,
            right: stored.right,
            bottom: stored.bottom,
        };
        Ok(Self {
            embedding,
            label: stored.label,
            keypoints: stored.keypoints,
            quarter_turns: stored.quarter_turns,
            ..Self::new(rect, stored.score)
        })
    }
}

/// `x` and `y`.
pub type Point = [f64; 2];
