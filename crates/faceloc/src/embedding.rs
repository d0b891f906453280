//! The numbers that an ONNX encoder gives a face.

use std::sync::Arc;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::comparison::Metric;
use crate::encoder_id::EncoderId;
use crate::error::Error;

/// Numbers whose length is this near to 1 have been scaled already, and only rounded since.
const ROUNDING: f64 = 1e-6;

/// A vector of length 1 that points in nearly the same direction for two photos of one person.
///
/// It knows the encoder that made it, since the numbers of two encoders have nothing to do with
/// each other. An embedding identifies a person, which makes it biometric data.
///
/// ```
/// use faceloc::Embedding;
///
/// // Real embeddings come with the faces of a detector that has an encoder.
/// let first = Embedding::new("sface:fb143eea07838aa5".parse()?, &[1.0, 0.0])?;
/// let second = Embedding::new(first.encoder().clone(), &[0.0, 3.0])?;
/// assert_eq!(second.values(), [0.0, 1.0]);
/// assert_eq!(first.distance(&second)?, 1.0);
///
/// let foreign = Embedding::new("w600k_r50:4c06341c33c2ca1f".parse()?, &[1.0, 0.0])?;
/// assert!(first.distance(&foreign).is_err());
/// # Ok::<(), faceloc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Embedding {
    encoder: EncoderId,
    values: Arc<[f32]>,
    norm: f32,
}

impl Embedding {
    /// Makes an embedding from stored numbers, which are scaled to length 1 unless they have it.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidInput`], if a number is not finite or none differs from 0.
    pub fn new(encoder: EncoderId, values: &[f32]) -> Result<Self, Error> {
        let squares = values.iter().map(|&value| f64::from(value).powi(2));
        let length = squares.sum::<f64>().sqrt();
        if !length.is_finite() {
            let cause = "an embedding has a number that is not finite";
            return Err(Error::InvalidInput(cause.into()));
        }
        if length == 0.0 {
            let cause = "an embedding has no number other than 0";
            return Err(Error::InvalidInput(cause.into()));
        }
        let is_scaled = (length - 1.0).abs() <= ROUNDING;
        let divisor = if is_scaled { 1.0 } else { length };
        let scale = |&value: &f32| (f64::from(value) / divisor) as f32;
        Ok(Self {
            encoder,
            values: values.iter().map(scale).collect(),
            norm: divisor as f32,
        })
    }

    /// The numbers, which have length 1. SFace gives 128 of them, and ArcFace 512.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The length that the numbers had before they were scaled. OpenCV's feature, and InsightFace's
    /// `embedding`, are the [values](Self::values) times this. It is neither serialised nor
    /// compared by `==`.
    pub fn norm(&self) -> f32 {
        self.norm
    }

    /// The encoder that made the numbers.
    pub fn encoder(&self) -> &EncoderId {
        &self.encoder
    }

    /// 1 − cosine, which runs from 0 to 2. Strangers are about 0.9 apart.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidInput`], if the two are from different encoders.
    pub fn distance(&self, other: &Self) -> Result<f32, Error> {
        self.check_comparable(other)?;
        Ok(Metric::Cosine.distance(&self.values, &other.values) as f32)
    }

    /// Refuses an embedding of another encoder.
    pub(crate) fn check_comparable(&self, other: &Self) -> Result<(), Error> {
        if self.encoder != other.encoder {
            return Err(Error::InvalidInput(format!(
                "embeddings of {} cannot be compared with those of {}; make them all with one \
                 encoder",
                self.encoder, other.encoder
            )));
        }
        if self.values.len() != other.values.len() {
            return Err(Error::InvalidInput(format!(
                "one embedding of {} has {} numbers, and another has {}",
                self.encoder,
                self.values.len(),
                other.values.len()
            )));
        }
        Ok(())
    }
}

impl PartialEq for Embedding {
    fn eq(&self, other: &Self) -> bool {
        self.encoder == other.encoder && self.values == other.values
    }
}

impl Serialize for Embedding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Embedding", 2)?;
        fields.serialize_field("embedding", self.values())?;
        fields.serialize_field("encoder", &self.encoder)?;
        fields.end()
    }
}

#[derive(Deserialize)]
#[serde(rename = "Embedding")]
struct StoredEmbedding {
    embedding: Vec<f32>,
    encoder: EncoderId,
}

impl<'de> Deserialize<'de> for Embedding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredEmbedding::deserialize(deserializer)?;
        Self::new(stored.encoder, &stored.embedding).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn embedding(values: &[f32]) -> Result<Embedding, Error> {
        Embedding::new("test:0123456789abcdef".parse()?, values)
    }

    #[test]
    fn stored_numbers_come_back_bit_for_bit() {
        let values: Vec<f32> = (0..512).map(|index| (index as f32).sin()).collect();
        let made = embedding(&values).unwrap();
        assert!((made.norm() - 16.0).abs() < 0.1);
        let text = serde_json::to_string(&made).unwrap();
        assert_eq!(serde_json::from_str::<Embedding>(&text).unwrap(), made);
    }

    #[test]
    fn numbers_without_a_direction_are_refused() {
        for values in [&[][..], &[0.0, 0.0], &[1.0, f32::NAN], &[f32::INFINITY]] {
            assert!(embedding(values).is_err(), "{values:?}");
        }
    }

    #[test]
    fn two_lengths_are_not_compared() {
        let short = embedding(&[1.0]).unwrap();
        assert!(short.distance(&embedding(&[1.0, 0.0]).unwrap()).is_err());
        assert_eq!(short.distance(&embedding(&[-2.0]).unwrap()).unwrap(), 2.0);
    }
}
