//! The published sets of weights, which `models.json` lists.

use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

use super::file::{sha256, unpacked};
use crate::error::Cause;

/// A published set of weights.
#[derive(Debug, Deserialize)]
pub struct WeightSet {
    /// The name that `--weights` and `faceloc models` take.
    pub name: String,
    /// What the weights are for.
    #[serde(default)]
    pub role: Role,
    /// The name of the model that runs the weights, if they are a detector's.
    pub model: Option<String>,
    /// What the publishers call the file. The first name is the usual one.
    pub files: Vec<String>,
    /// The programs that give the same results.
    pub used_by: String,
    /// The licence, as an SPDX identifier if it has one.
    pub licence: String,
    /// What the terms of the weights or of their training data forbid.
    pub restriction: Option<String>,
    /// The length of the file, once it is decompressed.
    pub bytes: u64,
    /// The hash of the file, once it is decompressed.
    pub sha256: String,
    /// Whether the set is downloaded only once the user has accepted its restriction.
    #[serde(default)]
    pub needs_acceptance: bool,
    /// The address of the publisher's file at a fixed commit, or that of the pack.
    pub url: String,
    /// Another of the publisher's addresses, which is tried if the first fails.
    pub second_url: Option<String>,
    /// The zip file in which the set is published, if it is in one.
    pub pack: Option<Pack>,
    /// The publisher's Python package, if there is one.
    pub pip: Option<PipPackage>,
}

/// What a set of weights is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Finding faces.
    #[default]
    Detector,
    /// Finding a face's 5 landmarks.
    #[strum(to_string = "5 landmarks")]
    SmallLandmarks,
    /// Finding a face's 68 landmarks.
    #[strum(to_string = "68 landmarks")]
    LargeLandmarks,
    /// Turning a face into its encoding or its embedding.
    Encoder,
}

/// One of InsightFace's zip files of models. Its members are pinned by their hashes.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct Pack {
    /// The name without `.zip`, which is also that of the folder that InsightFace unpacks it into.
    pub name: String,
    /// About how long the zip file is.
    pub about_bytes: u64,
}

/// A Python source package that holds sets of weights.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct PipPackage {
    /// The package's name and version, as pip takes them.
    pub requirement: String,
    /// The hash of the package's archive.
    pub sha256: String,
}

/// The published sets. The first set of each model is its default.
pub fn sets() -> &'static [WeightSet] {
    static SETS: LazyLock<Vec<WeightSet>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../models.json")).expect("the manifest is valid")
    });
    &SETS
}

/// The set that `weights` names, if that is a set's name and not a path.
pub fn named(weights: &Path) -> Option<&'static WeightSet> {
    sets().iter().find(|set| weights.as_os_str() == &*set.name)
}

/// The default set for a role.
pub fn set_for(role: Role) -> &'static WeightSet {
    sets()
        .iter()
        .find(|set| set.role == role)
        .expect("the manifest has a set for each role")
}

impl WeightSet {
    /// Whether this is an encoder other than dlib's.
    pub fn gives_embeddings(&self) -> bool {
        self.role == Role::Encoder && self.published_name().ends_with(".onnx")
    }

    /// About how many bytes the publisher sends for this set.
    #[cfg(feature = "download")]
    pub(super) fn download_bytes(&self) -> u64 {
        let pack = self.pack.as_ref();
        pack.map_or(self.bytes, |pack| pack.about_bytes)
    }

    /// What the publishers usually call the file.
    pub(super) fn published_name(&self) -> &str {
        &self.files[0]
    }

    /// The set's own name with its format's ending. Unlike the published name, this is unique.
    pub(super) fn file_name(&self) -> String {
        let ending = self.published_name().rsplit('.').next().unwrap_or_default();
        format!("{}.{ending}", self.name)
    }

    /// The names that the file may have in a folder or on a mirror.
    pub(super) fn file_names(&self) -> Vec<String> {
        let mut names = vec![self.file_name()];
        names.extend(self.files.iter().cloned());
        names.dedup();
        names
    }

    /// Decompresses a file, and checks that it is this set.
    pub(super) fn verify(&self, file: Vec<u8>) -> Result<Vec<u8>, Cause> {
        let bytes = unpacked(file.into(), self.bytes)?.into_owned();
        let hash = sha256(&bytes);
        if hash == self.sha256 {
            return Ok(bytes);
        }
        let Self { name, sha256, .. } = self;
        let cause = match sets().iter().find(|set| set.sha256 == hash) {
            Some(other) => format!("it holds the {} weights, not the {name} ones", other.name),
            None => format!("its SHA-256 is {hash}, and the {name} weights have {sha256}"),
        };
        Err(cause.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::weights::made_up::{CONTENTS, made_up_set};

    #[test]
    fn no_two_sets_share_a_name_or_a_hash() {
        for (index, set) in sets().iter().enumerate() {
            for other in &sets()[..index] {
                assert_ne!(set.name, other.name);
                assert_ne!(set.sha256, other.sha256);
            }
        }
    }

    #[test]
    fn a_file_is_accepted_by_its_hash_alone() {
        let set = made_up_set();
        assert_eq!(set.verify(CONTENTS.to_vec()).unwrap(), CONTENTS);
        let refusal = set.verify(b"other".to_vec()).unwrap_err().to_string();
        assert!(refusal.contains(&set.sha256), "{refusal}");
    }
}
