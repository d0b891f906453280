//! A path in JSON, which can hold only text.

use std::path::{Path, PathBuf};

use faceloc_saving::paths;
use serde::{Deserialize, Serialize};

/// A path as text and, if it is not UTF-8, also as its exact bytes in hexadecimal.
#[derive(Serialize, Deserialize)]
pub struct StoredPath {
    /// The path, with a replacement for each byte that is not UTF-8.
    #[serde(rename = "path")]
    pub text: String,
    /// Its bytes, if the text is not exact.
    #[serde(rename = "path_hex", skip_serializing_if = "Option::is_none")]
    pub hex: Option<String>,
}

impl StoredPath {
    /// The form in which a path is stored.
    pub fn of(path: &Path) -> Self {
        let bytes = path.as_os_str().as_encoded_bytes();
        let hex = match path.to_str() {
            Some(_) => None,
            None => Some(hex::encode(bytes)),
        };
        Self {
            text: path.to_string_lossy().into(),
            hex,
        }
    }

    /// The path that was stored.
    pub fn to_path(&self) -> PathBuf {
        let Some(hex) = &self.hex else {
            return PathBuf::from(&self.text);
        };
        let byte = |index: usize| u8::from_str_radix(hex.get(2 * index..2 * index + 2)?, 16).ok();
        paths::from_bytes((0..).map_while(byte).collect())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_not_text_comes_back_exactly() {
        let path = paths::from_bytes(b"a\xff.png".to_vec());
        let stored = StoredPath::of(&path);
        assert_eq!(stored.hex.as_deref(), Some("61ff2e706e67"));
        assert_eq!(stored.to_path(), path);
        assert!(StoredPath::of("ä.png".as_ref()).hex.is_none());
    }
}
