//! What tells one encoder from another.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::comparison::Comparison;
use crate::error::Error;

/// The hexadecimal digits of a file's SHA-256 that an id has.
const HASH_DIGITS: usize = 16;

const LONGEST_NAME: usize = 64;

/// The name of an encoder whose file has none.
const UNNAMED: &str = "onnx";

/// The encoder that made an [`Embedding`](crate::Embedding). Store it with the numbers.
///
/// As text it is a name, a colon, and the start of the SHA-256 of the encoder's file. The name is
/// the published one, or else that of the file. Only the hash is compared, so a file is the same
/// encoder under any name, and two files of one name are two encoders.
///
/// ```
/// use faceloc::EncoderId;
///
/// let stored: EncoderId = "sface:fb143eea07838aa5".parse()?;
/// assert_eq!(stored.name(), "sface");
/// assert_eq!(stored, "renamed:fb143eea07838aa5".parse()?);
/// assert_ne!(stored, "sface:0ba9fbfa01b5270c".parse()?);
/// # Ok::<(), faceloc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EncoderId(Arc<str>);

impl EncoderId {
    /// The id of a file with this name and hash. Unusual characters in the name are replaced.
    pub(crate) fn new(name: &str, sha256: &str) -> Self {
        let plain = |character| if is_plain(character) { character } else { '_' };
        let mut name: String = name.chars().take(LONGEST_NAME).map(plain).collect();
        if name.is_empty() {
            name = UNNAMED.into();
        }
        Self(format!("{name}:{}", &sha256[..HASH_DIGITS]).into())
    }

    /// The whole id, which `parse` reads back.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The part before the colon.
    pub fn name(&self) -> &str {
        &self.0[..self.0.len() - HASH_DIGITS - 1]
    }

    /// The part after the colon.
    pub(crate) fn hash_digits(&self) -> &str {
        &self.0[self.0.len() - HASH_DIGITS..]
    }

    /// The default for the greatest distance at which a face gets a known person's name. It suits
    /// up to 60 known faces, and a [gallery](crate::people::EmbeddingGallery::tolerance) has one
    /// that suits its own size.
    pub fn naming_tolerance(&self) -> f64 {
        Comparison::OF_EMBEDDINGS.naming_tolerance
    }

    /// The default for the greatest distance at which two faces are neighbours in
    /// [`cluster_embeddings`](crate::people::cluster_embeddings).
    pub fn grouping_tolerance(&self) -> f32 {
        Comparison::OF_EMBEDDINGS.grouping_tolerance
    }
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

impl PartialEq for EncoderId {
    fn eq(&self, other: &Self) -> bool {
        self.hash_digits() == other.hash_digits()
    }
}

impl Eq for EncoderId {}

impl Hash for EncoderId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash_digits().hash(state);
    }
}

impl fmt::Display for EncoderId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for EncoderId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, digits) = text.split_once(':').unwrap_or_default();
        let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        let has_name = (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_plain);
        let has_hash = digits.len() == HASH_DIGITS && digits.bytes().all(is_digit);
        if has_name && has_hash {
            return Ok(Self(text.into()));
        }
        let start: String = text.chars().take(2 * LONGEST_NAME).collect();
        Err(Error::InvalidInput(format!(
            "{start:?} is not the id of an encoder, which is a name, a colon and {HASH_DIGITS} \
             hexadecimal digits"
        )))
    }
}

impl Serialize for EncoderId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for EncoderId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_files_name_gives_an_id_that_is_read_back() {
        let sha256 = "0123456789abcdef".repeat(4);
        for (name, expected) in [("a:b \u{1b}é", "a_b___"), ("", "onnx")] {
            let id = EncoderId::new(name, &sha256);
            assert_eq!(id.name(), expected);
            assert_eq!(id.as_str().parse::<EncoderId>().unwrap(), id);
        }
        let long = EncoderId::new(&"n".repeat(300), &sha256);
        assert!(long.as_str().parse::<EncoderId>().is_ok());
    }

    #[test]
    fn a_name_alone_is_no_id() {
        for text in [
            "sface",
            "sface:fb14",
            ":0123456789abcdef",
            "a:0123456789abcdeé",
        ] {
            assert!(text.parse::<EncoderId>().is_err(), "{text}");
        }
    }
}
