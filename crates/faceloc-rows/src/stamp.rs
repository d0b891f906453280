//! What tells whether a file has changed since it was searched.

use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use faceloc_formats::sidecar;
use serde::{Deserialize, Serialize};

/// A file's size and time of change, and the orientation in its sidecar.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub(crate) bytes: u64,
    /// In nanoseconds since 1970.
    modified: i64,
    /// The EXIF number that the photo's sidecar gives it. A photo manager can turn a photo without
    /// touching its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sidecar_orientation: Option<u8>,
}

impl Stamp {
    /// The stamp that a file has now, if the file can be looked at.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let modified = match metadata.modified().ok()?.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i64,
            Err(before) => (before.duration().as_nanos() as i64).wrapping_neg(),
        };
        let orientation = sidecar::orientation(path);
        Some(Self {
            bytes: metadata.len(),
            modified,
            sidecar_orientation: orientation.map(|orientation| orientation.to_exif()),
        })
    }
}
