//! A face together with its landmarks and encoding, and the choice of which of those to compute.

use serde::{Serialize, Serializer};

use crate::encoding::Encoding;
use crate::face::{Face, StoredFace};
use crate::names::Landmarks;

/// What [`Detector::describe_faces`](crate::Detector::describe_faces) computes for each face,
/// beside its box. The default is nothing.
///
/// ```
/// use faceloc::{Details, Landmarks};
///
/// let details = Details::default().landmarks(Landmarks::Large).encodings(true);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Details {
    /// The model that finds each face's landmarks, if they are wanted.
    pub landmarks: Option<Landmarks>,
    /// Whether each face gets an encoding. The face is aligned by 5 points, as in face_recognition,
    /// whichever `landmarks` are wanted.
    pub encodings: bool,
}

impl Details {
    /// Asks for each face's landmarks from this model, or with `None` for no landmarks.
    pub fn landmarks(self, landmarks: impl Into<Option<Landmarks>>) -> Self {
        let landmarks = landmarks.into();
        Self { landmarks, ..self }
    }

    /// Asks for each face's encoding.
    pub fn encodings(self, encodings: bool) -> Self {
        Self { encodings, ..self }
    }

    /// The landmark models that it takes to compute these details.
    pub(crate) fn predictors(self) -> Vec<Landmarks> {
        let mut models = Vec::new();
        if self.encodings {
            models.push(Landmarks::Small);
        }
        models.extend(self.landmarks);
        models.dedup();
        models
    }
}

/// A face with the [`Details`] that were asked for.
///
/// Serialised, it is a face of the rows that `faceloc detect --format jsonl` writes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DescribedFace {
    /// The box, the score, the keypoints and the embedding.
    #[serde(flatten, serialize_with = "as_in_a_row")]
    pub face: Face,
    /// The landmarks as `[x, y]`, in dlib's order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub landmarks: Option<Vec<[i32; 2]>>,
    /// The numbers by which this face is compared with others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Encoding>,
    /// How sharp the face is, from 0 to 1, if it has an embedding or an encoding. A face in focus
    /// has about 0.4, and one under 0.25 is too blurred to tell who it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sharpness: Option<f32>,
    /// A place for the number that a [`Tracker`](crate::Tracker) gives the face. A detector leaves
    /// it empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub track: Option<u64>,
}

impl DescribedFace {
    /// What the face is compared by: its embedding, or else its encoding.
    pub fn numbers(&self) -> Option<&[f32]> {
        match &self.face.embedding {
            Some(embedding) => Some(embedding.values()),
            None => Some(self.encoding.as_ref()?.values()),
        }
    }
}

impl From<Face> for DescribedFace {
    fn from(face: Face) -> Self {
        Self {
            face,
            landmarks: None,
            encoding: None,
            sharpness: None,
            track: None,
        }
    }
}

fn as_in_a_row<S: Serializer>(face: &Face, serializer: S) -> Result<S::Ok, S::Error> {
    StoredFace::in_row(face).serialize(serializer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rect::Rect;

    #[test]
    fn an_encoding_needs_the_small_landmark_model_once() {
        let encoded = Details::default().encodings(true);
        assert_eq!(Details::default().predictors(), []);
        assert_eq!(
            encoded.landmarks(Landmarks::Small).predictors(),
            [Landmarks::Small]
        );
        assert_eq!(
            encoded.landmarks(Landmarks::Large).predictors(),
            [Landmarks::Small, Landmarks::Large]
        );
    }

    #[test]
    fn a_turned_face_is_written_as_rows_have_it() {
        let mut face = Face::new(Rect::default(), 0.5);
        face.quarter_turns = 1;
        let mut described = DescribedFace::from(face);
        described.track = Some(7);
        assert_eq!(
            serde_json::to_string(&described).unwrap(),
            r#"{"top":0,"right":0,"bottom":0,"left":0,"score":0.5,"track":7}"#
        );
    }
}
