//! What tells whether anything in a folder of people has changed, or whether it has gone.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use faceloc_rows::Stamp;
use faceloc_scan::{Input, Inputs, Videos};

use crate::error::Error;

/// The state of each file in a folder.
#[derive(PartialEq)]
pub struct Snapshot(Vec<FileState>);

#[derive(PartialEq)]
struct FileState {
    path: PathBuf,
    stamp: Option<Stamp>,
    /// A photo that could not be read may be readable once these have changed.
    rights: Option<[u32; 3]>,
}

impl Snapshot {
    pub fn of(root: &Path) -> Self {
        let inputs = Inputs::new(vec![root.into()], Videos::All).with_crops();
        let state_of = |input: Input| FileState {
            path: input.path().into(),
            stamp: Stamp::of(input.path()),
            rights: input.path().metadata().ok().as_ref().map(rights_of),
        };
        Self(inputs.walk().all().map(state_of).collect())
    }
}

/// The disk or the share that a folder is on.
#[derive(Clone, Copy, PartialEq)]
pub struct Disk(u64);

impl Disk {
    /// Refuses a folder that is missing, or is empty and no longer on its `earlier` disk. That is
    /// what unmounting a share leaves behind.
    pub fn of(root: &Path, earlier: Option<Self>) -> Result<Self, Error> {
        let gone = || Error::FolderGone(root.into());
        let disk = Self(device_of(&root.metadata().map_err(|_| gone())?));
        let is_empty = || fs::read_dir(root).is_ok_and(|mut entries| entries.next().is_none());
        if earlier.is_some_and(|earlier| earlier != disk) && is_empty() {
            return Err(gone());
        }
        Ok(disk)
    }
}

#[cfg(unix)]
fn rights_of(metadata: &Metadata) -> [u32; 3] {
    use std::os::unix::fs::MetadataExt;
    [metadata.mode(), metadata.uid(), metadata.gid()]
}

#[cfg(unix)]
fn device_of(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::dev(metadata)
}

/// The standard library does not tell Windows's rights.
#[cfg(not(unix))]
fn rights_of(_: &Metadata) -> [u32; 3] {
    [0; 3]
}

/// On Windows a share that has gone leaves no folder behind.
#[cfg(not(unix))]
fn device_of(_: &Metadata) -> u64 {
    0
}
