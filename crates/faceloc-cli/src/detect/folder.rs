//! Walks a folder in name order, following links.
//!
//! No step holds more than one file open, and each can be taken again, so a shortage of open files costs no input.

use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use faceloc::internal::pipeline::{RetryGate, Source};
use faceloc_formats::{has_image_ending, starts_like_an_image};

use super::inputs::{Input, Videos};
use super::marked;
use crate::names::RealPath;
use crate::{head, names};
use faceloc_video::{is_mjpeg, is_video_in_folder};

/// Folders of thumbnails, deleted files and snapshots, in any case. The others of their kind start with a dot.
const HOUSEKEEPING: &[&str] = &[
    // Synology
    "@eaDir",
    "@tmp",
    "#recycle",
    "#snapshot",
    "@sharebin",
    // QNAP
    "@Recycle",
    "@Recently-Snapshot",
    "@__thumb",
    "@Transcode",
    // Other file servers
    "Network Recycle Bin",
    "Network Trash Folder",
    "trashbox",
    "~snapshot",
    // Windows
    "$RECYCLE.BIN",
    "RECYCLER",
    "System Volume Information",
    // What macOS adds to a zip file
    "__MACOSX",
];

/// The real paths of the folders that this run writes to.
#[derive(Clone, Default)]
pub struct Outputs {
    /// In these, only our own pictures are left out.
    pub pictures: Vec<PathBuf>,
    /// This is left out whole.
    pub copies: Option<PathBuf>,
}

pub struct Folder {
    /// The folder that was named, until it is listed.
    root: Option<PathBuf>,
    /// What is still to come, the next entry last.
    waiting: Vec<(PathBuf, FileType)>,
    /// The real paths of the root, and then of each linked folder that was entered.
    walked: Vec<PathBuf>,
    outputs: Outputs,
    videos: Videos,
}

impl Source for Folder {
    type Item = Input;

    fn next(&mut self, gate: &RetryGate) -> Option<Input> {
        if let Some(root) = self.root.take() {
            return Some(self.enter(root, gate));
        }
        loop {
            let (path, kind) = self.waiting.pop()?;
            if let Some(input) = self.visit(path, kind, gate) {
                return Some(input);
            }
        }
    }
}

impl Folder {
    pub fn new(root: PathBuf, outputs: Outputs, videos: Videos) -> Self {
        let walked = root.real().into_iter().collect();
        Self {
            root: Some(root),
            waiting: Vec::new(),
            walked,
            outputs,
            videos,
        }
    }

    fn enter(&mut self, folder: PathBuf, gate: &RetryGate) -> Input {
        match gate.attempt_io(|| list(&folder)) {
            Ok(entries) => {
                self.waiting.extend(entries.into_iter().rev());
                Input::Folder(folder)
            }
            Err(error) => unreadable(folder, &error),
        }
    }

    /// `None` for an entry that is left out.
    fn visit(&mut self, path: PathBuf, own_kind: FileType, gate: &RetryGate) -> Option<Input> {
        if is_left_out(&path) {
            return None;
        }
        let kind = if own_kind.is_symlink() {
            fs::metadata(&path).map(|target| target.file_type())
        } else {
            Ok(own_kind)
        };
        let kind = match kind {
            Ok(kind) => kind,
            Err(_) if links_to_itself(&path) => return None,
            Err(error) => return Some(unreadable(path, &error)),
        };
        if kind.is_dir() {
            let is_repeat = own_kind.is_symlink() && !self.note_link(&path);
            let is_output =
                self.outputs.copies.is_some() && path.real().ok() == self.outputs.copies;
            return (!is_repeat && !is_output).then(|| self.enter(path, gate));
        }
        match self.is_saved_picture(&path, gate) {
            Ok(true) => None,
            Ok(false) if self.videos == Videos::All && is_video_in_folder(&path) => {
                Some(Input::Video(path))
            }
            Ok(false) => Some(classify(path, kind, gate)),
            Err(error) => Some(unreadable(path, &error)),
        }
    }

    /// Whether to follow a link to a folder. One that is walked anyway is not, since folders that link to each other
    /// would multiply, or never end.
    fn note_link(&mut self, link: &Path) -> bool {
        let Ok(target) = link.real() else { return true };
        let reaches = |top: &PathBuf| {
            target
                .strip_prefix(top)
                .is_ok_and(|rest| !rest.ancestors().any(is_left_out))
        };
        let is_above_root = self
            .walked
            .first()
            .is_some_and(|root| root.starts_with(&target));
        if is_above_root || self.walked.iter().any(reaches) {
            return false;
        }
        self.walked.push(target);
        true
    }

    fn is_saved_picture(&self, path: &Path, gate: &RetryGate) -> io::Result<bool> {
        let is_in_output = |real: PathBuf| {
            self.outputs
                .pictures
                .iter()
                .any(|folder| real.starts_with(folder))
        };
        if self.outputs.pictures.is_empty() || !path.real().is_ok_and(is_in_output) {
            return Ok(false);
        }
        gate.attempt_io(|| marked::is_ours(path))
    }
}

/// A folder's entries, in name order.
fn list(folder: &Path) -> io::Result<Vec<(PathBuf, FileType)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_type() {
            Ok(kind) => entries.push((names::entry(folder, &entry.file_name()), kind)),
            // It has been deleted since it was listed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    entries.sort_unstable_by(|(a, _), (b, _)| a.file_name().cmp(&b.file_name()));
    Ok(entries)
}

fn is_left_out(path: &Path) -> bool {
    let Some(name) = path.file_name() else {
        return false;
    };
    name.as_encoded_bytes().starts_with(b".")
        || HOUSEKEEPING
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known))
}

/// Whether following a link never comes to an end.
fn links_to_itself(path: &Path) -> bool {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next)
        .nth(64)
        .is_some()
}

fn unreadable(path: PathBuf, error: &io::Error) -> Input {
    if error.kind() == io::ErrorKind::NotFound && !has_image_ending(&path) {
        return Input::Other(path);
    }
    Input::Unreadable(path, error.into())
}

fn classify(path: PathBuf, kind: FileType, gate: &RetryGate) -> Input {
    if has_image_ending(&path) {
        return Input::Image(path);
    }
    if !kind.is_file() || is_mjpeg(&path) {
        return Input::Other(path);
    }
    match gate.attempt_io(|| head::read(&path, 64)) {
        Ok(head) if starts_like_an_image(&head) => Input::Image(path),
        Ok(_) => Input::Other(path),
        Err(error) => unreadable(path, &error),
    }
}
