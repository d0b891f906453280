//! A short stand-in for a path.

use std::path::{Path, PathBuf};

use faceloc_saving::paths::case_folded_on_windows;
use sha2::{Digest, Sha256};

/// Stands for a path in little memory. `a`, `./a` and the full path of `a` have one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PathKey([u8; 16]);

impl PathKey {
    /// The key of a path, which need not exist.
    pub fn of(path: &Path) -> Self {
        let full = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let normal: PathBuf = full.components().collect();
        let folded = case_folded_on_windows(&normal);
        let hash = Sha256::digest(folded.as_os_str().as_encoded_bytes());
        Self(std::array::from_fn(|index| hash[index]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_spellings_of_a_path_have_one_key() {
        let key = PathKey::of("a/b".as_ref());
        assert_eq!(PathKey::of("./a//b".as_ref()), key);
        assert_eq!(PathKey::of(&std::path::absolute("a/b").unwrap()), key);
        assert_ne!(PathKey::of("a/c".as_ref()), key);
    }
}
