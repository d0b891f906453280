//! Deletes a person, and destroys nothing of the user's.
//!
//! The crops that were registered are removed. All other pictures stay where they are, and a list
//! beside them says that they are to be passed over. The list tells them by their contents. So a
//! picture stays deleted when it is renamed, and a new one in its place counts.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use faceloc_rows::escape::printable;
use faceloc_saving::paths::is_missing;
use faceloc_saving::{Replacement, sync_folder};
use faceloc_scan::is_hidden;

use super::fingerprint::Fingerprint;
use crate::error::{AtPath, Error};
use crate::folder::{Contents, Crop, NO_HOME};

/// A list's name is that of its person, and then this.
pub const ENDING: &str = ".deleted-by-a-client.txt";

const FIRST_LINE: &str = "faceloc serve passes over these pictures until you remove this file.";

/// A line of a list.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    /// Where the picture was below the folder of people, with forward slashes.
    place: String,
    fingerprint: Fingerprint,
}

impl Entry {
    fn of(picture: &Path, root: &Path) -> io::Result<Self> {
        let below_root = picture.strip_prefix(root).unwrap_or(picture);
        let parts: Vec<_> = below_root.iter().map(printable).collect();
        Ok(Self {
            place: parts.join("/"),
            fingerprint: Fingerprint::of_file(picture)?,
        })
    }

    fn parse(line: &str) -> Option<Self> {
        let (fingerprint, place) = line.split_once(' ')?;
        Some(Self {
            place: place.into(),
            fingerprint: Fingerprint::parse(fingerprint)?,
        })
    }
}

/// Deletes the person with this `name` from the folder `root`, which has these `contents`. Returns
/// how many pictures of theirs stay.
pub fn delete(root: &Path, contents: &Contents, name: &OsStr) -> Result<usize, Error> {
    let folder = root.join(name);
    if let Some((path, cause)) = &contents.unlisted
        && path.starts_with(&folder)
    {
        return Err(io::Error::other(cause.clone())).at(path);
    }
    let own_crops = contents.crops.iter().filter(|crop| crop.name == name);
    let registered = own_crops.filter(|crop| is_registered(crop, root));
    let registered: Vec<&PathBuf> = registered.map(|crop| &crop.path).collect();
    let mut staying = BTreeSet::new();
    for (path, _) in pictures(contents).filter(|it| it.1 == name && !registered.contains(&it.0)) {
        match Entry::of(path, root) {
            Err(error) if is_missing(&error) => {}
            entry => staying.extend([entry.at(path)?]),
        }
    }

    let count = staying.len();
    if count > 0 {
        let mut list = folder.clone().into_os_string();
        list.push(ENDING);
        add_to_list(list.as_ref(), staying).at(list.as_ref())?;
    }
    for path in registered {
        match fs::remove_file(path) {
            Err(error) if is_missing(&error) => {}
            removed => removed.at(path)?,
        }
    }
    // This fails for a folder that has anything else in it, and for a link.
    if fs::remove_dir(&folder).is_err() && folder.is_dir() {
        sync_folder(&folder).at(&folder)?;
    }
    sync_folder(root).at(root)?;
    Ok(count)
}

/// Whether a crop is just as it was registered, and lies directly in a person's folder.
fn is_registered(crop: &Crop, root: &Path) -> bool {
    let place = |it: Fingerprint| root.join(&crop.name).join(it.name_when_registered());
    crop.note.home == NO_HOME
        && Fingerprint::of_file(&crop.path).is_ok_and(|it| place(it) == crop.path)
}

/// Takes the pictures of deleted people out of a folder's `contents`. Returns each list that has
/// taken any, and how many.
pub fn pass_over_deleted(
    root: &Path,
    contents: &mut Contents,
) -> Result<Vec<(PathBuf, usize)>, Error> {
    let mut counts = Vec::new();
    for entry in fs::read_dir(root).at(root)? {
        let list = entry.at(root)?.path();
        let file_name = list.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = file_name.strip_suffix(ENDING) else {
            continue;
        };
        if is_hidden(&list) || !list.is_file() {
            continue;
        }
        let deleted = deleted_by(&read_list(&list).at(&list)?, name, root, contents);
        contents.photos.retain(|path, _| !deleted.contains(path));
        contents.crops.retain(|crop| !deleted.contains(&crop.path));
        if !deleted.is_empty() {
            counts.push((list, deleted.len()));
        }
    }
    counts.sort();
    Ok(counts)
}

/// The pictures that the `list` of the person with this `name` rules out.
fn deleted_by(
    list: &BTreeSet<Entry>,
    name: &str,
    root: &Path,
    contents: &Contents,
) -> BTreeSet<PathBuf> {
    let sizes: BTreeSet<u64> = list.iter().map(|entry| entry.fingerprint.size).collect();
    let mut alike = Vec::new();
    for (path, _) in pictures(contents) {
        if path.metadata().is_ok_and(|it| sizes.contains(&it.len())) {
            alike.extend(Entry::of(path, root).map(|entry| (entry, path.clone())));
        }
    }
    // A picture elsewhere is a listed one that has moved, unless that is still in its place. It is
    // then a copy, as a couple's photo may be among those of both.
    let present: BTreeSet<&Entry> = alike.iter().map(|(entry, _)| entry).collect();
    let gone = list.iter().filter(|entry| !present.contains(entry));
    let moved: BTreeSet<Fingerprint> = gone.map(|entry| entry.fingerprint).collect();
    alike.retain(|(entry, _)| list.contains(entry) || moved.contains(&entry.fingerprint));
    let mut deleted: BTreeSet<PathBuf> = alike.into_iter().map(|(_, path)| path).collect();

    for crop in &contents.crops {
        if crop.note.home != NO_HOME && crop.name == name {
            // `cluster` still knows the person, and the crops that it adds must not bring them
            // back.
            deleted.insert(crop.path.clone());
        } else if deleted.contains(&crop.path) && is_registered(crop, root) {
            // A face has been registered again, of which the user once kept a copy.
            deleted.remove(&crop.path);
        }
    }
    deleted
}

/// Each photo and crop, with the name of its person.
pub fn pictures(contents: &Contents) -> impl Iterator<Item = (&PathBuf, &OsString)> {
    let crops = contents.crops.iter().map(|crop| (&crop.path, &crop.name));
    contents.photos.iter().chain(crops)
}

/// A line that is no entry is passed over, so no edit can spoil a list.
fn read_list(path: &Path) -> io::Result<BTreeSet<Entry>> {
    let bytes = match fs::read(path) {
        Err(error) if is_missing(&error) => Vec::new(),
        bytes => bytes?,
    };
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.lines().filter_map(Entry::parse).collect())
}

fn add_to_list(path: &Path, mut entries: BTreeSet<Entry>) -> io::Result<()> {
    entries.append(&mut read_list(path)?);
    let mut text = format!("{FIRST_LINE}\n");
    for Entry { place, fingerprint } in entries {
        text += &format!("{fingerprint} {place}\n");
    }
    Replacement::of(path)?.finish_with(text.as_bytes())
}
