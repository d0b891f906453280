//! Where a run's results go.

use std::path::PathBuf;

/// Where the copies go, and the list of what they hide.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CopyOptions {
    /// A folder for the copies. With a single file as the input, this may name the copy itself,
    /// whose ending then picks its format.
    pub output: PathBuf,
    /// Replaces copies that are there already, and an earlier list. An input is never replaced.
    pub overwrite: bool,
    /// The file that gets a row for each picture, with the faces that were hidden and shown.
    pub save_faces: Option<PathBuf>,
}

impl CopyOptions {
    /// Options that replace nothing, and save no list.
    pub fn new(output: impl Into<PathBuf>) -> Self {
        Self {
            output: output.into(),
            ..Self::default()
        }
    }
}
