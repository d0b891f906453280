//! The crops that earlier runs have left in a folder. An image that now has fewer faces loses those that are left over.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// For each stem in a folder, the numbers of its crops.
type Numbers = HashMap<OsString, Vec<usize>>;

/// Each folder is listed once, before this run saves into it. The user may have deleted any of an image's crops, so
/// counting up from the first would not find them all.
#[derive(Default)]
pub struct EarlierCrops(Mutex<HashMap<PathBuf, Numbers>>);

impl EarlierCrops {
    /// The numbers of the crops that a stem had before this run.
    pub fn take(&self, stem: &Path) -> io::Result<Vec<usize>> {
        let (Some(folder), Some(name)) = (stem.parent(), stem.file_name()) else { return Ok(Vec::new()) };
        let mut folders = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !folders.contains_key(folder) {
            folders.insert(folder.into(), list(folder)?);
        }
        Ok(folders.get_mut(folder).and_then(|numbers| numbers.remove(name)).unwrap_or_default())
    }
}

/// The path of a face's crop. Faces are counted from 1.
pub fn crop_path(stem: &Path, number: usize, ending: &str) -> PathBuf {
    stem.with_added_extension(format!("face{number}.{ending}"))
}

fn list(folder: &Path) -> io::Result<Numbers> {
    let mut numbers = Numbers::new();
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(numbers),
        entries => entries?,
    };
    for entry in entries {
        if let Some((stem, number)) = stem_and_number(Path::new(&entry?.file_name())) {
            numbers.entry(stem).or_default().push(number);
        }
    }
    Ok(numbers)
}

fn stem_and_number(crop: &Path) -> Option<(OsString, usize)> {
    let numbered = Path::new(crop.file_stem()?);
    let number = numbered.extension()?.to_str()?.strip_prefix("face")?.parse().ok()?;
    Some((numbered.file_stem()?.into(), number))
}
