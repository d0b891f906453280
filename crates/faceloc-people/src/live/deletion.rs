//! Deletes a person, and destroys nothing of the user's.
//!
//! The crops that were registered are removed. All other pictures stay where they are, and a
//! [list](DeletedList) beside them says that they are to be passed over.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io};

use faceloc_saving::paths::is_missing;
use faceloc_saving::sync_folder;
use faceloc_scan::is_hidden;

use super::deleted_list::{DeletedList, ENDING, Entry};
use super::fingerprint::Fingerprint;
use crate::error::{AtPath, Error};
use crate::folder::{Contents, Crop, NO_HOME};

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
    let registered: BTreeSet<&PathBuf> = registered.map(|crop| &crop.path).collect();
    let mut staying = Vec::new();
    for (path, owner) in pictures(contents) {
        if owner != name || registered.contains(path) {
            continue;
        }
        match Entry::of(path, root) {
            Err(error) if is_missing(&error) => {}
            entry => staying.push(entry.at(path)?),
        }
    }

    let count = staying.len();
    if count > 0 {
        list_as_deleted(staying, root, contents, name)?;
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

fn list_as_deleted(
    entries: Vec<Entry>,
    root: &Path,
    contents: &Contents,
    name: &OsStr,
) -> Result<(), Error> {
    let others = pictures(contents).filter(|(_, owner)| *owner != name);
    let of_others = of_like_size(others, entries.iter(), root);
    let shared: BTreeSet<Fingerprint> = of_others.iter().map(|it| it.entry.fingerprint).collect();

    let mut file_name = name.to_owned();
    file_name.push(ENDING);
    let path = root.join(file_name);
    let mut list = DeletedList::read(&path).at(&path)?;
    for entry in entries {
        let is_shared = shared.contains(&entry.fingerprint);
        list.add(entry, is_shared);
    }
    list.write(&path).at(&path)
}

/// Whether a crop is just as it was registered, and where.
fn is_registered(crop: &Crop, root: &Path) -> bool {
    let folder = root.join(&crop.name);
    let place = |it: Fingerprint| folder.join(it.name_when_registered(&crop.name));
    crop.note.home == NO_HOME
        && Fingerprint::of_file(&crop.path).is_ok_and(|it| place(it) == crop.path)
}

/// The pictures that one list has ruled out.
#[derive(PartialEq)]
pub struct PassedOver {
    pub list: PathBuf,
    /// Each picture, with the name of the person whom it would otherwise show.
    pub pictures: BTreeMap<PathBuf, OsString>,
}

/// Takes the pictures of deleted people out of a folder's `contents`.
pub fn pass_over_deleted(root: &Path, contents: &mut Contents) -> Result<Vec<PassedOver>, Error> {
    let mut passed_over = Vec::new();
    for entry in fs::read_dir(root).at(root)? {
        let path = entry.at(root)?.path();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let Some(name) = file_name.strip_suffix(ENDING) else {
            continue;
        };
        if is_hidden(&path) || !path.is_file() {
            continue;
        }
        let list = DeletedList::read(&path).at(&path)?;
        let mut deleted = listed_in(&list, name, root, contents);
        deleted.extend(sorted_in(name, &deleted, contents));
        let with_names = pictures(contents).filter(|(path, _)| deleted.contains(*path));
        let pictures = with_names
            .map(|(path, name)| (path.clone(), name.clone()))
            .collect();
        contents.photos.retain(|path, _| !deleted.contains(path));
        contents.crops.retain(|crop| !deleted.contains(&crop.path));
        if !deleted.is_empty() {
            passed_over.push(PassedOver {
                list: path,
                pictures,
            });
        }
    }
    Ok(passed_over)
}

/// Where the pictures are now that the `list` of the person with this `name` has.
fn listed_in(
    list: &DeletedList,
    name: &str,
    root: &Path,
    contents: &Contents,
) -> BTreeSet<PathBuf> {
    let candidates = of_like_size(pictures(contents), list.entries(), root);
    let moved = list.moved(&candidates.iter().map(|it| &it.entry).collect());
    let mut listed = BTreeSet::new();
    for Candidate { entry, path, owner } in candidates {
        let has_moved = moved.own.contains(&entry.fingerprint)
            || (owner == name && moved.shared.contains(&entry.fingerprint));
        if list.has(&entry) || has_moved {
            listed.insert(path.clone());
        }
    }
    // A face may have been registered again of which the user once kept a copy.
    for crop in &contents.crops {
        if listed.contains(&crop.path) && is_registered(crop, root) {
            listed.remove(&crop.path);
        }
    }
    listed
}

/// All the crops that `cluster` has given to a deleted person, whom it still knows. If their folder
/// has been renamed, they are told by the number in the crops that are `listed`.
fn sorted_in(name: &str, listed: &BTreeSet<PathBuf>, contents: &Contents) -> Vec<PathBuf> {
    let sorted = || contents.crops.iter().filter(|it| it.note.home != NO_HOME);
    let of_the_list = sorted().filter(|crop| listed.contains(&crop.path));
    let known_as: BTreeSet<_> = of_the_list.map(|it| (&it.name, it.note.person)).collect();
    let is_theirs = |it: &&Crop| it.name == name || known_as.contains(&(&it.name, it.note.person));
    sorted()
        .filter(is_theirs)
        .map(|it| it.path.clone())
        .collect()
}

/// A picture that may be one of those in a list.
struct Candidate<'a> {
    entry: Entry,
    path: &'a PathBuf,
    /// The name of its person.
    owner: &'a OsString,
}

/// Those of some `pictures` that have the size of any of the `entries`. No others are read.
fn of_like_size<'a, 'b>(
    pictures: impl Iterator<Item = (&'a PathBuf, &'a OsString)>,
    entries: impl Iterator<Item = &'b Entry>,
    root: &Path,
) -> Vec<Candidate<'a>> {
    let sizes: BTreeSet<u64> = entries.map(|entry| entry.fingerprint.size).collect();
    let mut found = Vec::new();
    for (path, owner) in pictures {
        if path.metadata().is_ok_and(|it| sizes.contains(&it.len())) {
            found.extend(Entry::of(path, root).map(|entry| Candidate { entry, path, owner }));
        }
    }
    found
}

/// Each photo and crop, with the name of its person.
pub fn pictures(contents: &Contents) -> impl Iterator<Item = (&PathBuf, &OsString)> {
    let crops = contents.crops.iter().map(|crop| (&crop.path, &crop.name));
    contents.photos.iter().chain(crops)
}
