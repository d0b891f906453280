//! Tells whether a sidecar is still as faceloc wrote it.
//!
//! Such a sidecar holds nothing of the user's, so each run starts it anew from the photo. It then
//! never hides what the photo has gained, and never keeps what a replaced photo had.
//!
//! The seal is a hash of the sidecar. It is in the attribute where every program that writes XMP
//! puts its own name, so any other program breaks it.

use faceloc_formats::sidecar::OUR_TOOLKIT;
use sha2::{Digest, Sha256};

/// The first tag of a new sidecar, before it is sealed.
pub const UNSEALED_START: &str = r#"<x:xmpmeta xmlns:x="adobe:ns:meta/">"#;

const HASH_BYTES: usize = 8;

/// Seals a text that begins with [`UNSEALED_START`].
pub fn sealed(text: &str) -> String {
    let body = text.strip_prefix(UNSEALED_START).unwrap_or(text);
    sealed_start(body) + body
}

pub fn is_intact(text: &str) -> bool {
    let Some(start_end) = text.find('>') else {
        return false;
    };
    let (start, body) = text.split_at(start_end + 1);
    start == sealed_start(body)
}

/// The first tag of a sidecar that has this `body` after it.
fn sealed_start(body: &str) -> String {
    let digest = Sha256::digest(body);
    let hash = hex::encode(&digest[..HASH_BYTES]);
    format!(r#"<x:xmpmeta xmlns:x="adobe:ns:meta/" {OUR_TOOLKIT}{hash}">"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_change_breaks_the_seal() {
        let unsealed = format!("{UNSEALED_START}abc");
        let text = sealed(&unsealed);
        assert!(text.ends_with(r#"x:xmptk="faceloc ba7816bf8f01cfea">abc"#));
        assert!(is_intact(&text));
        assert!(!is_intact(&format!("{text} ")));
        assert!(!is_intact(&unsealed));
    }
}
