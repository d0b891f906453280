//! The crops that earlier runs have left.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::row_file::RowFile;
use crate::args::Margin;

const ALIGNED_SIDE: f64 = 150.0;

/// For each stem in a folder, the numbers of its crops.
type Numbers = HashMap<OsString, Vec<usize>>;

/// An image that now has fewer faces loses the crops that are left over.
///
/// Each folder is listed once, before this run saves into it. The user may have deleted any of an image's crops, so
/// counting up from the first would not find them all.
#[derive(Default)]
pub struct EarlierCrops(Mutex<HashMap<PathBuf, Numbers>>);

impl EarlierCrops {
    /// The numbers of the crops that a stem had before this run.
    pub fn take(&self, stem: &Path) -> io::Result<Vec<usize>> {
        let (Some(folder), Some(name)) = (stem.parent(), stem.file_name()) else {
            return Ok(Vec::new());
        };
        let mut folders = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !folders.contains_key(folder) {
            folders.insert(folder.into(), list(folder)?);
        }
        Ok(folders
            .get_mut(folder)
            .and_then(|numbers| numbers.remove(name))
            .unwrap_or_default())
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
    let number = numbered
        .extension()?
        .to_str()?
        .strip_prefix("face")?
        .parse()
        .ok()?;
    Some((numbered.file_stem()?.into(), number))
}

#[derive(Deserialize)]
struct JsonRow {
    width: f64,
    height: f64,
    faces: Vec<JsonFace>,
}

#[derive(Deserialize)]
struct JsonFace {
    top: f64,
    right: f64,
    bottom: f64,
    left: f64,
    crop: PathBuf,
}

/// Refuses if the first crop that a row names has another size than it would get now. The settings of formats 1 and 2 do not
/// say how their crops were cut.
pub fn check_cut_alike(file: &RowFile, margin: Margin, aligned: bool) -> Result<()> {
    let Some(FirstCrop { row, size }) = FirstCrop::find(file)? else {
        return Ok(());
    };
    let face = &row.faces[0];
    let side = |start: f64, end: f64, limit: f64| {
        let margin = margin.pixels(end - start);
        if aligned {
            ALIGNED_SIDE
        } else {
            (end + margin).min(limit) - (start - margin).max(0.0)
        }
    };
    let width = side(face.left, face.right, row.width);
    let height = side(face.top, face.bottom, row.height);
    // The sum is the same for a crop that was turned upright. Each of its four edges was rounded.
    let difference = f64::from(size.0) + f64::from(size.1) - width - height;
    let crop = face.crop.display();
    ensure!(
        difference.abs() <= 4.0,
        "it was made with other settings: {crop} has another --margin or --aligned"
    );
    Ok(())
}

/// The first row whose first face has a crop on the disk.
struct FirstCrop {
    row: JsonRow,
    /// That crop's width and height.
    size: (u32, u32),
}

impl FirstCrop {
    fn find(file: &RowFile) -> Result<Option<Self>> {
        let mut first = None;
        file.read_rows(|row, _| {
            if first.is_none() {
                first = Self::in_row(row.text);
            }
            Ok(())
        })?;
        Ok(first)
    }

    fn in_row(text: &[u8]) -> Option<Self> {
        let row: JsonRow = serde_json::from_slice(text).ok()?;
        let size = image::image_dimensions(&row.faces.first()?.crop).ok()?;
        Some(Self { row, size })
    }
}
