//! A set of weights for the unit tests.

use super::file::sha256;
use super::sets::{Role, WeightSet};

/// The contents of the file of [`made_up_set`].
pub const CONTENTS: &[u8] = b"made-up weights";

/// A set that is small enough to be written in a test, and that has no publisher.
pub fn made_up_set() -> WeightSet {
    WeightSet {
        name: "made_up".into(),
        role: Role::Detector,
        model: None,
        files: vec!["published.dat".into()],
        used_by: String::new(),
        licence: String::new(),
        restriction: None,
        bytes: CONTENTS.len() as u64,
        sha256: sha256(CONTENTS),
        url: "http://127.0.0.1:9/published.dat".into(),
        needs_acceptance: false,
        second_url: None,
        pack: None,
        pip: None,
    }
}
