//! Deletes a person, and destroys nothing of the user's.
//!
//! The crops that were registered are removed. All other pictures stay where they are, and a list
//! beside them says that they are to be passed over. Removing that list brings the person back.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use faceloc_saving::paths::is_missing;
use faceloc_saving::{Replacement, sync_folder};
use faceloc_scan::is_hidden;
use serde::{Deserialize, Serialize};

use crate::error::{AtPath, Error};
use crate::folder::{Contents, Crop};

/// A list's name is that of its person, and then this.
pub const ENDING: &str = ".deleted-by-a-client.json";

const EXPLANATION: &str = "faceloc serve passes over these pictures until you remove this file.";

#[derive(Serialize, Deserialize)]
struct List {
    note: String,
    /// Paths below the folder of people, with forward slashes.
    pictures: BTreeSet<String>,
}

/// Deletes the person with this `name` from the folder `root`, which has these `contents`. Returns
/// how many pictures of theirs stay.
pub fn delete(root: &Path, contents: &Contents, name: &OsStr) -> Result<usize, Error> {
    let own_crops = contents.crops.iter().filter(|crop| crop.name == name);
    let (registered, others): (Vec<&Crop>, Vec<&Crop>) =
        own_crops.partition(|crop| crop.is_registered());
    let own_photos = contents.photos.iter().filter(|(_, owner)| *owner == name);
    let staying = own_photos
        .map(|(path, _)| path)
        .chain(others.iter().map(|crop| &crop.path));
    let pictures: BTreeSet<String> = staying.map(|path| as_listed(path, root)).collect();

    let count = pictures.len();
    if count > 0 {
        write_list(root, name, pictures)?;
    }
    for Crop { path, .. } in &registered {
        match fs::remove_file(path) {
            Err(error) if is_missing(&error) => {}
            removed => removed.at(path)?,
        }
    }
    // This fails for a folder that has anything else in it, and for a link.
    let folder = root.join(name);
    if fs::remove_dir(&folder).is_err() && folder.is_dir() {
        sync_folder(&folder).at(&folder)?;
    }
    sync_folder(root).at(root)?;
    Ok(count)
}

/// Takes the pictures that any list names out of a folder's `contents`.
pub fn pass_over_deleted(root: &Path, contents: &mut Contents) -> Result<(), Error> {
    let mut deleted = BTreeSet::new();
    for entry in fs::read_dir(root).at(root)? {
        let entry = entry.at(root)?;
        let name = entry.file_name();
        if name.to_string_lossy().ends_with(ENDING) && !is_hidden(name.as_ref()) {
            deleted.extend(read_list(&entry.path())?.pictures);
        }
    }
    if deleted.is_empty() {
        return Ok(());
    }
    let counts = |path: &PathBuf| !deleted.contains(&as_listed(path, root));
    contents.photos.retain(|path, _| counts(path));
    contents.crops.retain(|crop| counts(&crop.path));
    Ok(())
}

fn as_listed(picture: &Path, root: &Path) -> String {
    let below_root = picture.strip_prefix(root).unwrap_or(picture);
    let parts: Vec<_> = below_root.iter().map(OsStr::to_string_lossy).collect();
    parts.join("/")
}

fn read_list(path: &Path) -> Result<List, Error> {
    let bytes = fs::read(path).at(path)?;
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    serde_json::from_str(&text).map_err(Into::into).at(path)
}

fn write_list(root: &Path, name: &OsStr, pictures: BTreeSet<String>) -> Result<(), Error> {
    let mut file_name = name.to_owned();
    file_name.push(ENDING);
    let path = root.join(file_name);
    let list = List {
        note: EXPLANATION.into(),
        pictures,
    };
    let write = || Replacement::of(&path)?.finish_with(&serde_json::to_vec_pretty(&list)?);
    write().at(&path)
}
