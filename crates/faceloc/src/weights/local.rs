//! Looks for a published set on this machine.

use std::path::{Path, PathBuf};

use super::file::WeightFile;
use super::sets::WeightSet;
use super::store::ModelStore;
use crate::cancel;
use crate::error::Error;

/// A path at which a set may be.
struct Place {
    path: PathBuf,
    /// Whether the file is meant for faceloc. Only then is a wrong one worth a warning.
    is_ours: bool,
}

/// Where a store keeps its download of a set, if it has a cache.
pub fn cache_path(store: &ModelStore, set: &WeightSet) -> Option<PathBuf> {
    Some(store.cache_folder()?.join(set.file_name()))
}

/// The first intact copy of a set on this machine, decompressed. Any failure is logged.
pub fn find(store: &ModelStore, set: &WeightSet) -> Option<WeightFile<'static>> {
    search(store, set).unwrap_or_else(|error| {
        log::warn!("{error}");
        None
    })
}

/// The first intact copy of a set on this machine, decompressed.
///
/// A shortage is an error, since it says nothing against the file, and a download would not help.
pub fn search(store: &ModelStore, set: &WeightSet) -> Result<Option<WeightFile<'static>>, Error> {
    for Place { path, is_ours } in places(store, set) {
        if !path.exists() {
            continue;
        }
        let error = match read_verified(&path, set) {
            Ok(file) => return Ok(Some(file)),
            Err(error) => error,
        };
        if error.is_shortage() {
            return Err(error);
        }
        cancel::check()?;
        if is_ours {
            log::warn!("not using {error}");
        }
    }
    Ok(None)
}

/// What is wrong with the first copy of a set in faceloc's own places that cannot be used. A
/// shortage of memory says nothing against a file.
pub fn damage(store: &ModelStore, set: &WeightSet) -> Option<Error> {
    let mut own_places = places(store, set)
        .into_iter()
        .filter(|place| place.is_ours && place.path.exists());
    let error = own_places.find_map(|place| read_verified(&place.path, set).err())?;
    (!error.is_shortage()).then_some(error)
}

/// The file in a folder that has one of a set's published names. It may have any hash.
pub fn in_unchecked_folder(folder: &Path, set: &WeightSet) -> Option<PathBuf> {
    with_and_without_bz2(folder, &set.files).find(|path| path.exists())
}

/// The paths at which a set is looked for, in their order.
fn places(store: &ModelStore, set: &WeightSet) -> Vec<Place> {
    let ours = |path| Place {
        path,
        is_ours: true,
    };
    let names = set.file_names();
    let mut places = Vec::new();
    for folder in store.first_folders() {
        places.extend(with_and_without_bz2(&folder, &names).map(ours));
    }
    places.extend(cache_path(store, set).map(ours));
    let pack = set.pack.as_ref();
    let of_insightface = pack.and_then(|pack| store.insightface_folder(&pack.name));
    for folder in store.last_folders().chain(of_insightface.as_deref()) {
        places.push(Place {
            path: folder.join(set.published_name()),
            is_ours: false,
        });
    }
    places
}

fn with_and_without_bz2(folder: &Path, names: &[String]) -> impl Iterator<Item = PathBuf> {
    names
        .iter()
        .flat_map(|name| [folder.join(name), folder.join(format!("{name}.bz2"))])
}

fn read_verified(path: &Path, set: &WeightSet) -> Result<WeightFile<'static>, Error> {
    let stored = WeightFile::read(path)?.bytes.into_owned();
    match set.verify(stored) {
        Ok(bytes) => Ok(WeightFile::verified(path.into(), bytes, &set.sha256)),
        Err(cause) => Err(Error::weights(path, cause)),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::weights::made_up::{CONTENTS, made_up_set};

    #[test]
    fn folders_come_first_then_the_cache_and_then_fallback_folders() {
        let home = tempfile::tempdir().unwrap();
        let at = |path: &str| home.path().join(path);
        let store = ModelStore::without_environment()
            .fallback_folder(at("other"))
            .cache(at("cache"))
            .folder(at("own"));
        let set = made_up_set();
        let paths = [
            "own/made_up.dat",
            "own/published.dat",
            "cache/made_up.dat",
            "other/published.dat",
        ]
        .map(at);
        for path in &paths {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, CONTENTS).unwrap();
        }

        for path in &paths {
            assert_eq!(&find(&store, &set).unwrap().path, path);
            // A file with the wrong hash is passed over.
            fs::write(path, "damaged").unwrap();
        }
        assert!(find(&store, &set).is_none());
    }
}
