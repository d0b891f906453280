//! The 128 numbers that stand for a face.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::comparison::euclidean;

/// 128 numbers that are close for two photos of one person. They are dlib's numbers, so encodings
/// that were stored from face_recognition still match.
///
/// An encoding identifies a person, which makes it biometric data. It is serialised as a list of
/// numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoding([f32; 128]);

impl Encoding {
    /// The numbers.
    pub fn values(&self) -> &[f32; 128] {
        &self.0
    }

    /// The Euclidean distance. face_recognition takes 0.6 or less for the same person.
    pub fn distance(&self, other: &Self) -> f32 {
        euclidean(&self.0, &other.0)
    }
}

impl From<[f32; 128]> for Encoding {
    fn from(values: [f32; 128]) -> Self {
        Self(values)
    }
}

impl Serialize for Encoding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.as_slice().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Encoding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = Vec::<f32>::deserialize(deserializer)?;
        if !values.iter().all(|value| value.is_finite()) {
            return Err(serde::de::Error::custom(
                "an encoding has a number that is not finite",
            ));
        }
        let wrong_length =
            |values: Vec<f32>| serde::de::Error::invalid_length(values.len(), &"128 numbers");
        values.try_into().map(Self).map_err(wrong_length)
    }
}
