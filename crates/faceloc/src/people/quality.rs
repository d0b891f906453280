//! Which faces are good enough to tell who they are.
//!
//! An encoder gives numbers to any face. Those of tiny and blurred faces say little about the
//! person, and lie near each other, so such faces would form large groups of strangers.

use crate::comparison::Comparison;
use crate::details::DescribedFace;

/// A box's shorter side has to have this many pixels.
const LEAST_SIDE: f32 = 32.0;

/// Below this sharpness, SFace knows under half of the faces, and confuses strangers ten times as
/// often as in sharp photos.
const LEAST_SHARPNESS: f32 = 0.25;

/// Below this sharpness, a face is more than twice as often far from its own person's photos.
const FULL_SHARPNESS: f32 = 0.3;

/// Much of what a detector with keypoints finds below this score is no face.
const LEAST_SCORE: f32 = 0.5;

/// A face is in profile if its eyes are less far apart than this share of the way from them to the
/// mouth.
const EYES_APART_IN_PROFILE: f32 = 0.8;

/// What is known of how good a face's picture is. What is not known does not count against it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quality {
    /// The shorter side of its box, in pixels.
    pub side: Option<f32>,
    /// Its [sharpness](DescribedFace::sharpness).
    pub sharpness: Option<f32>,
    /// The detector's score.
    pub score: Option<f32>,
    /// Its [keypoints](crate::Face::keypoints).
    pub keypoints: Option<[[f32; 2]; 5]>,
}

impl Quality {
    /// The quality of a face that has just been found.
    pub fn of(described: &DescribedFace) -> Self {
        Self {
            side: Some(described.face.shorter_side() as f32),
            sharpness: described.sharpness,
            score: Some(described.face.score),
            keypoints: described.face.keypoints,
        }
    }

    /// Whether the face's numbers can be trusted, if they are compared in this way.
    pub fn is_enough_for(&self, comparison: Comparison) -> bool {
        let is_below = |value: Option<f32>, least| value.is_some_and(|value| value < least);
        let may_be_no_face = self.keypoints.is_some() && is_below(self.score, LEAST_SCORE);
        let is_too_turned = self.is_in_profile() && !comparison.knows_profiles;
        !(is_below(self.side, LEAST_SIDE)
            || is_below(self.sharpness, LEAST_SHARPNESS)
            || may_be_no_face
            || is_too_turned)
    }

    /// Whether the face is in profile or a little blurred, and so may be far from its own person's.
    pub fn is_hard_to_know(&self) -> bool {
        self.is_in_profile() || self.sharpness.is_some_and(|it| it < FULL_SHARPNESS)
    }

    /// Whether the keypoints show the face from the side.
    fn is_in_profile(&self) -> bool {
        let Some([right_eye, left_eye, _, mouth_right, mouth_left]) = self.keypoints else {
            return false;
        };
        let between = |a: [f32; 2], b: [f32; 2]| [(a[0] + b[0]) / 2.0, (a[1] + b[1]) / 2.0];
        let distance = |a: [f32; 2], b: [f32; 2]| (a[0] - b[0]).hypot(a[1] - b[1]);
        let eyes = between(right_eye, left_eye);
        let mouth = between(mouth_right, mouth_left);
        distance(right_eye, left_eye) < EYES_APART_IN_PROFILE * distance(eyes, mouth)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn good_face(eyes_apart: f32) -> Quality {
        let mouth = [eyes_apart / 2.0, 40.0];
        Quality {
            side: Some(32.0),
            sharpness: Some(0.25),
            score: Some(0.5),
            keypoints: Some([[0.0, 0.0], [eyes_apart, 0.0], mouth, mouth, mouth]),
        }
    }

    #[test]
    fn each_fault_alone_is_enough_to_distrust_a_face() {
        let is_trusted = |quality: Quality| quality.is_enough_for(Comparison::OF_EMBEDDINGS);
        assert!(is_trusted(good_face(40.0)) && is_trusted(Quality::default()));
        let mut faces = [good_face(40.0); 3];
        faces[0].side = Some(31.0);
        faces[1].sharpness = Some(0.249);
        faces[2].score = Some(0.49);
        assert_eq!(faces.map(is_trusted), [false; 3]);
    }

    #[test]
    fn only_dlibs_encoder_is_not_trusted_with_profiles() {
        assert!(good_face(20.0).is_enough_for(Comparison::OF_EMBEDDINGS));
        assert!(!good_face(20.0).is_enough_for(Comparison::OF_ENCODINGS));
        assert!(good_face(40.0).is_enough_for(Comparison::OF_ENCODINGS));
    }
}
