//! The names of crops, and the crops that earlier runs have left.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// The ending of a face's crop, such as `face1.jpg`. Faces are counted from 1.
pub fn crop_ending(number: usize, format_ending: &str) -> String {
    format!("face{number}.{format_ending}")
}

/// Splits the name of a crop into its stem and the number of its face.
fn stem_and_number(crop: &Path) -> Option<(OsString, usize)> {
    let numbered = Path::new(crop.file_stem()?);
    let digits = numbered.extension()?.to_str()?.strip_prefix("face")?;
    Some((numbered.file_stem()?.into(), digits.parse().ok()?))
}

/// The numbers of the crops that each stem in a folder has.
type NumbersByStem = HashMap<OsString, Vec<usize>>;

/// Tells which crops an image had, so that those can go which it no longer has faces for.
///
/// Each folder is listed once, before this run saves into it. Counting up from the first crop would
/// not find them all, since the user may have deleted any.
#[derive(Default)]
pub struct EarlierCrops(Mutex<HashMap<PathBuf, NumbersByStem>>);

impl EarlierCrops {
    /// The numbers of the crops that a stem had before this run.
    pub fn take(&self, stem: &Path) -> io::Result<Vec<usize>> {
        let (Some(folder), Some(name)) = (stem.parent(), stem.file_name()) else {
            return Ok(Vec::new());
        };
        let mut folders = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let numbers = match folders.entry(folder.into()) {
            Entry::Occupied(listed) => listed.into_mut(),
            Entry::Vacant(unlisted) => unlisted.insert(list_crops(folder)?),
        };
        Ok(numbers.remove(name).unwrap_or_default())
    }
}

fn list_crops(folder: &Path) -> io::Result<NumbersByStem> {
    let mut numbers = NumbersByStem::new();
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(numbers),
        entries => entries?,
    };
    for entry in entries {
        if let Some((stem, number)) = stem_and_number(entry?.file_name().as_ref()) {
            numbers.entry(stem).or_default().push(number);
        }
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_crops_name_gives_a_number() {
        let crop = format!("a.jpg.{}", crop_ending(12, "png"));
        assert_eq!(stem_and_number(crop.as_ref()), Some(("a.jpg".into(), 12)));
        assert_eq!(stem_and_number("a.jpg.boxes.jpg".as_ref()), None);
    }
}
