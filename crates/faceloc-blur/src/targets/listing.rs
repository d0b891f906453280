//! Lists what is in the inputs, and names each copy after its input.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use faceloc_formats::encode::Format;
use faceloc_saving::paths::{RealPath, entry_path, portable_name, with_real_folder};
use faceloc_scan::{Input, Inputs};
use faceloc_video::Container;

#[derive(Clone, Copy, PartialEq)]
pub enum MediaKind {
    Photo,
    Video,
}

/// An input that is to get a copy.
pub struct PlannedCopy {
    pub input: PathBuf,
    pub kind: MediaKind,
    /// The copy's path below the folder of copies.
    pub name: PathBuf,
}

/// Something in an input folder that gets no copy.
pub struct LeftOut {
    pub path: PathBuf,
    pub reason: &'static str,
}

#[derive(Default)]
pub struct Listing {
    pub copies: Vec<PlannedCopy>,
    pub left_out: Vec<LeftOut>,
}

impl MediaKind {
    /// Whether a copy of this kind can be written in the format that `name` ends in.
    pub fn can_be_saved_as(self, name: &Path) -> bool {
        match self {
            Self::Photo => Format::of(name).is_some(),
            Self::Video => Container::of(name).is_some(),
        }
    }

    fn default_ending(self) -> &'static str {
        match self {
            Self::Photo => "jpg",
            Self::Video => "mp4",
        }
    }
}

impl Listing {
    /// With `keeps_folder_names`, the copies of each input folder go into a folder of its name.
    pub fn of(inputs: &Inputs, keeps_folder_names: bool) -> Self {
        let mut listing = Self::default();
        for root in inputs.paths() {
            let mut root_name = PathBuf::new();
            if keeps_folder_names || !root.is_dir() {
                root_name = own_name(root).unwrap_or_default();
            }
            listing.add(inputs.only(root), root, &root_name);
        }
        listing
    }

    /// Adds the file or folder `root`, which is called `root_name` among the copies.
    fn add(&mut self, inputs: Inputs, root: &Path, root_name: &Path) {
        // The walk says nothing of what it passes over, so each folder is listed here too.
        let mut not_met = BTreeSet::new();
        for input in inputs.walk().all() {
            not_met.remove(input.path());
            match input {
                Input::Image(path) => self.add_copy(path, MediaKind::Photo, root, root_name),
                Input::Video(path) => self.add_copy(path, MediaKind::Video, root, root_name),
                Input::Other(path) => {
                    let reason = "this is no photo or video that faceloc reads";
                    self.left_out.push(LeftOut { path, reason });
                }
                Input::Folder(folder) => {
                    let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
                    not_met.extend(entries.map(|entry| entry_path(&folder, &entry.file_name())));
                }
                // The scan reports this one.
                Input::Unreadable(..) => {}
            }
        }
        for path in not_met {
            let reason = if path.is_symlink() {
                "this link is not followed"
            } else {
                "this is hidden, or the system's own"
            };
            self.left_out.push(LeftOut { path, reason });
        }
    }

    /// A copy has the path below `root_name` that its input has below `root`. An ending is added if
    /// the input's own format cannot be written.
    fn add_copy(&mut self, input: PathBuf, kind: MediaKind, root: &Path, root_name: &Path) {
        let below_root = path_below(root, &input).unwrap_or(Path::new(""));
        let mut name: PathBuf = root_name
            .iter()
            .chain(below_root)
            .map(portable_name)
            .collect();
        if !kind.can_be_saved_as(&name) {
            name.add_extension(kind.default_ending());
        }
        self.copies.push(PlannedCopy { input, kind, name });
    }
}

/// The last part of a path, even of one such as `.`.
fn own_name(path: &Path) -> Option<PathBuf> {
    Some(with_real_folder(path).ok()?.file_name()?.into())
}

fn path_below<'a>(root: &Path, input: &'a Path) -> Option<&'a Path> {
    if let Ok(below) = input.strip_prefix(root) {
        return Some(below);
    }
    // The walk gives a name that Windows reserves with the long form of its path.
    input.strip_prefix(root.real().ok()?).ok()
}
