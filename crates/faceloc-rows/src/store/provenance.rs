//! What the files beside some rows tell about the photos that the rows name.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::stamp_file::StampFile;

/// Where and how the photos of some rows were read. The default is for rows with no files beside
/// them.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    working_folder: Option<PathBuf>,
    /// Whether the boxes are in the pixels as they are stored, and not in the upright image.
    pub ignores_orientation: bool,
}

impl Provenance {
    /// Reads what is beside the file `rows`.
    pub fn of(rows: &Path) -> Self {
        let settings = fs::read(rows.with_added_extension("settings")).unwrap_or_default();
        let settings: Value = serde_json::from_slice(&settings).unwrap_or_default();
        let stamps = StampFile::beside(rows).ok();
        Self {
            working_folder: stamps.and_then(|stamps| stamps.working_folder()),
            ignores_orientation: settings["ignore-orientation"] == true,
        }
    }

    /// Where the photo is that a row names. A relative path starts from the working folder of the
    /// run that wrote the rows, unless the photo is gone from there.
    pub fn locate(&self, path: &Path) -> PathBuf {
        match self.working_folder.as_ref().map(|from| from.join(path)) {
            Some(there) if there.exists() => there,
            _ => path.into(),
        }
    }
}
