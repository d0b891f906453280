//! Walks one folder in name order, following links.
//!
//! No step holds more than one file open, and each can be taken again. So a shortage of open files
//! costs no input.

use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use faceloc::internal::pipeline::RetryGate;
use faceloc_formats::{has_image_ending, starts_like_an_image};
use faceloc_saving::paths::{RealPath, entry_path, with_real_folder};
use faceloc_saving::read_head;
use faceloc_video::{is_mjpeg, is_video_in_folder};

use super::input::{Input, Videos, WalkRules};
use super::picture_folders::PictureFolders;
use crate::people_crops::{PEOPLE_RECORD, is_crop};

/// The folders in which systems keep thumbnails, deleted files and snapshots. Their case does not
/// count. Others of their kind start with a dot.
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

/// So many bytes tell whether a file is an image.
const HEAD_BYTES: u64 = 64;

/// A chain of more links than this is taken for a ring. No system follows as many.
const MOST_LINKS: usize = 64;

pub struct FolderWalk {
    /// The entries that are still to come, with the next one last.
    waiting: Vec<Entry>,
    /// The real paths of the root, and then of each linked folder that was entered.
    walked: Vec<PathBuf>,
    root: PathBuf,
    /// The folders below the root that faces have been sorted into. Their crops are left out.
    people_folders: Vec<PathBuf>,
    picture_folders: Arc<PictureFolders>,
    rules: WalkRules,
}

struct Entry {
    path: PathBuf,
    /// The type of the entry itself, even if it is a link.
    own_type: FileType,
}

impl FolderWalk {
    /// A walk that starts once `root` is [entered](Self::enter).
    pub fn new(root: &Path, rules: WalkRules, picture_folders: Arc<PictureFolders>) -> Self {
        Self {
            waiting: Vec::new(),
            walked: root.real().into_iter().collect(),
            root: root.into(),
            people_folders: Vec::new(),
            picture_folders,
            rules,
        }
    }

    /// Lists a folder, whose entries then come next.
    pub fn enter(&mut self, folder: PathBuf, gate: &RetryGate) -> Input {
        match gate.attempt_io(|| list(&folder)) {
            Ok(entries) => {
                let has_record = entries.iter().any(|it| it.path.ends_with(PEOPLE_RECORD));
                if has_record && folder != self.root && !self.rules.takes_crops {
                    self.people_folders.push(folder.clone());
                }
                self.waiting.extend(entries.into_iter().rev());
                Input::Folder(folder)
            }
            Err(error) => unreadable(folder, &error),
        }
    }

    pub fn next(&mut self, gate: &RetryGate) -> Option<Input> {
        loop {
            let entry = self.waiting.pop()?;
            if let Some(input) = self.visit(entry, gate) {
                return Some(input);
            }
        }
    }

    /// Returns `None` for an entry that is left out.
    fn visit(&mut self, entry: Entry, gate: &RetryGate) -> Option<Input> {
        let Entry { path, own_type } = entry;
        if is_hidden(&path) {
            return None;
        }
        let file_type = if own_type.is_symlink() {
            match fs::metadata(&path) {
                Ok(target) => target.file_type(),
                Err(_) if is_ring_of_links(&path) => return None,
                Err(error) => return Some(unreadable(path, &error)),
            }
        } else {
            own_type
        };
        if file_type.is_dir() {
            let is_new = !own_type.is_symlink() || self.claim_linked_folder(&path);
            return (is_new && !self.is_excluded_folder(&path)).then(|| self.enter(path, gate));
        }
        if self.is_excluded_file(&path) {
            return None;
        }
        if file_type.is_file() && self.is_a_persons_crop(&path, gate) {
            return None;
        }
        match self.picture_folders.has_picture(&path, gate) {
            Ok(true) => None,
            Ok(false) => Some(self.classify(path, file_type, gate)),
            Err(error) => Some(unreadable(path, &error)),
        }
    }

    /// Returns whether to follow a link to a folder. A folder that is walked anyway is not entered
    /// again, since folders that link to each other would multiply, or never end.
    fn claim_linked_folder(&mut self, link: &Path) -> bool {
        let Ok(target) = link.real() else {
            return true;
        };
        let is_reached_from = |top: &PathBuf| {
            let below_top = target.strip_prefix(top);
            below_top.is_ok_and(|below| !below.ancestors().any(is_hidden))
        };
        let root = self.walked.first();
        let holds_the_root = root.is_some_and(|root| root.starts_with(&target));
        if holds_the_root || self.walked.iter().any(is_reached_from) {
            return false;
        }
        self.walked.push(target);
        true
    }

    fn is_excluded_folder(&self, folder: &Path) -> bool {
        let Some(excluded) = &self.rules.excluded_folder else {
            return false;
        };
        folder.real().is_ok_and(|real| real == *excluded)
    }

    fn is_excluded_file(&self, path: &Path) -> bool {
        let excluded = &self.rules.excluded_files;
        !excluded.is_empty() && with_real_folder(path).is_ok_and(|full| excluded.contains(&full))
    }

    /// A file that cannot be read is none, and its search will say why.
    fn is_a_persons_crop(&self, path: &Path, gate: &RetryGate) -> bool {
        let is_among_people = self.people_folders.iter().any(|it| path.starts_with(it));
        is_among_people && gate.attempt_io(|| is_crop(path)).unwrap_or(false)
    }

    fn classify(&self, path: PathBuf, file_type: FileType, gate: &RetryGate) -> Input {
        if self.rules.videos == Videos::All && is_video_in_folder(&path) {
            return Input::Video(path);
        }
        if has_image_ending(&path) {
            return Input::Image(path);
        }
        if !file_type.is_file() || is_mjpeg(&path) {
            return Input::Other(path);
        }
        match gate.attempt_io(|| read_head(&path, HEAD_BYTES)) {
            Ok(head) if starts_like_an_image(&head) => Input::Image(path),
            Ok(_) => Input::Other(path),
            Err(error) => unreadable(path, &error),
        }
    }
}

/// A folder's entries, in name order.
fn list(folder: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let own_type = match entry.file_type() {
            Ok(own_type) => own_type,
            // The file has been deleted since it was listed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => return Err(error),
        };
        let path = entry_path(folder, &entry.file_name());
        entries.push(Entry { path, own_type });
    }
    entries.sort_unstable_by(|first, second| first.path.file_name().cmp(&second.path.file_name()));
    Ok(entries)
}

/// Whether a name starts with a dot, or is that of a system's own folder. A walk passes over it.
pub fn is_hidden(path: &Path) -> bool {
    let Some(name) = path.file_name() else {
        return false;
    };
    let is_housekeeping = || {
        HOUSEKEEPING
            .iter()
            .any(|known| name.eq_ignore_ascii_case(known))
    };
    name.as_encoded_bytes().starts_with(b".") || is_housekeeping()
}

/// Whether following a link never comes to an end.
fn is_ring_of_links(path: &Path) -> bool {
    let target_of = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let mut chain = std::iter::successors(Some(path.to_owned()), target_of);
    chain.nth(MOST_LINKS).is_some()
}

/// Something that has gone, or a link that leads nowhere, is worth a row only if its name is an
/// image's.
fn unreadable(path: PathBuf, error: &io::Error) -> Input {
    if error.kind() == io::ErrorKind::NotFound && !has_image_ending(&path) {
        return Input::Other(path);
    }
    Input::Unreadable(path, error.into())
}
