//! Tells a picture by its contents, whatever it is called.

use std::ffi::OsStr;
use std::path::Path;
use std::{fmt, io};

use faceloc_formats::{ReadOptions, read_regular};

use crate::folder::short_hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fingerprint {
    /// In bytes. It rules most files out before they are read.
    pub size: u64,
    hash: u64,
}

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        Self {
            size: bytes.len() as u64,
            hash: short_hash([bytes]),
        }
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        let bytes = read_regular(path, ReadOptions::default().max_bytes())?;
        Ok(Self::of(&bytes))
    }

    /// Reads what [`fmt::Display`] has written.
    pub fn parse(text: &str) -> Option<Self> {
        let (hash, size) = text.split_once('-')?;
        Some(Self {
            size: size.parse().ok()?,
            hash: u64::from_str_radix(hash, 16).ok()?,
        })
    }

    /// A registered crop is named after its contents and its `person`. One that the user has
    /// changed, renamed or given to somebody else no longer is, and is then the user's.
    pub fn name_when_registered(self, person: &OsStr) -> String {
        let hash = short_hash([format!("{self} {}", person.display())]);
        format!("registered-{hash:012x}.jpg")
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:012x}-{}", self.hash, self.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fingerprint_is_stored_as_it_always_was() {
        let fingerprint = Fingerprint::of(b"abc");
        assert_eq!(fingerprint.to_string(), "ba7816bf8f01-3");
        assert_eq!(Fingerprint::parse("ba7816bf8f01-3"), Some(fingerprint));
        assert_eq!(
            fingerprint.name_when_registered("Ada".as_ref()),
            "registered-c3dc067bc895.jpg"
        );
    }
}
