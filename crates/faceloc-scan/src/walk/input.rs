//! What a walk meets, and the rules that it goes by.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use faceloc_rows::Failure;

/// A file or a folder that a walk has met.
#[derive(Debug)]
pub enum Input {
    /// A file that is to be searched as an image.
    Image(PathBuf),
    /// A file that is to be searched as a video.
    Video(PathBuf),
    /// Something that might be an image or hold some, but cannot be searched.
    Unreadable(PathBuf, Failure),
    /// A folder, whose entries follow.
    Folder(PathBuf),
    /// A file in a folder that is of no use to the run.
    Other(PathBuf),
}

impl Input {
    /// The path, as it starts from the one that was named.
    pub fn path(&self) -> &Path {
        match self {
            Self::Image(path)
            | Self::Video(path)
            | Self::Unreadable(path, _)
            | Self::Folder(path)
            | Self::Other(path) => path,
        }
    }
}

/// Which videos are searched.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Videos {
    /// No videos. One that is named gets an error.
    None,
    /// Only the videos that are named.
    Named,
    /// The videos in folders too.
    All,
}

/// What a walk takes from folders, and what it leaves out because the run itself has written it.
#[derive(Clone, Debug)]
pub struct WalkRules {
    pub videos: Videos,
    /// The folders in which the pictures that faceloc has saved are left out.
    pub picture_folders: Vec<PathBuf>,
    /// Whether the crops count in a folder of people that lies within a walked one.
    pub takes_crops: bool,
    /// The real path of a folder that is left out whole.
    pub excluded_folder: Option<PathBuf>,
    /// The files that are left out, each with the real path of its folder.
    pub excluded_files: Arc<HashSet<PathBuf>>,
}
