//! Tells whether a sidecar is still as faceloc wrote it. Such a one holds nothing of the user's, so each run starts it anew
//! from the photo, and it never hides what the photo has gained, or keeps what a replaced photo had.
//!
//! The seal is a hash of the sidecar, in the attribute where each program that writes XMP puts its own name.

use faceloc_formats::sidecar::OUR_TOOLKIT;
use sha2::{Digest, Sha256};

/// The first tag of a new sidecar, before it is sealed. Format 2 has no seal.
pub const START: &str = r#"<x:xmpmeta xmlns:x="adobe:ns:meta/">"#;

const HASH_BYTES: usize = 8;

/// `text` begins with [`START`].
pub fn sealed(text: &str) -> String {
    let rest = text.strip_prefix(START).unwrap_or(text);
    let hash: String = Sha256::digest(rest)[..HASH_BYTES]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    format!(r#"<x:xmpmeta xmlns:x="adobe:ns:meta/" {OUR_TOOLKIT}{hash}">{rest}"#)
}

pub fn is_intact(text: &str) -> bool {
    text.split_once('>')
        .is_some_and(|(_, rest)| sealed(&format!("{START}{rest}")) == text)
}
