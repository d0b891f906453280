//! All that is needed only to go on with files that release 0.1.0 stored.
//!
//! That release had two formats. Format 1 has no stamps. Neither marks the rows that a shortage
//! spoiled, says how its crops were cut, or wrote its settings whole or not at all.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::Value;

use super::error::{Result, StoreError};
use super::row_file::RowFile;
use crate::picture_options::PictureOptions;
use crate::stamp::Stamp;

/// How the errors for a shortage of memory or open files end.
const SHORTAGE_ENDINGS: [&str; 5] = [
    "(os error 12)",
    "(os error 23)",
    "(os error 24)",
    "out of memory",
    "MB of memory cannot be had",
];

/// How a file of settings begins. A kill could leave only a part of one.
pub const SETTINGS_BEGINNINGS: [&str; 2] = [r#"{"decoder":"cpu",""#, r#"{"decoder":"nvjpeg",""#];

/// FAT keeps times to two seconds, which is the coarsest of any file system.
const COARSEST_TIME: Duration = Duration::from_secs(2);

/// The side of an aligned crop.
const ALIGNED_SIDE: f64 = 150.0;

/// A crop's width plus its height can be off by this much, since each of its edges was rounded.
const ROUNDING_OF_CROP: f64 = 4.0;

/// Whether the error in a row without `retry` tells of a shortage.
pub fn tells_of_shortage(error: &str) -> bool {
    SHORTAGE_ENDINGS.iter().any(|end| error.ends_with(end))
}

/// A stamp for a file whose row has none, if the file has surely not changed since `first_row` was
/// written.
pub fn stamp_if_unchanged(path: &Path, first_row: SystemTime) -> Option<Stamp> {
    let stamp = Stamp::of(path)?;
    let metadata = fs::metadata(path).ok()?;
    let changed = metadata.modified().ok()?.max(time_put_in_place(&metadata)?);
    (changed.checked_add(COARSEST_TIME)? < first_row).then_some(stamp)
}

/// A copy can be given its original's time of change, but not this time.
#[cfg(unix)]
fn time_put_in_place(metadata: &Metadata) -> Option<SystemTime> {
    let seconds = std::os::unix::fs::MetadataExt::ctime(metadata);
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds.try_into().ok()?))
}

#[cfg(not(unix))]
fn time_put_in_place(metadata: &Metadata) -> Option<SystemTime> {
    metadata.created().ok()
}

/// Whether stored settings say how crops were cut: with which margin, and whether aligned.
pub fn tells_how_crops_were_cut(settings: &Value) -> bool {
    !settings["margin"].is_null()
}

/// Refuses if the first crop that a row names has another size than this run would give it. Crops
/// of a fixed size tell nothing.
pub fn check_crops_are_cut_alike(file: &RowFile, options: &PictureOptions) -> Result<()> {
    if options.crops.is_none() || options.size.is_some() {
        return Ok(());
    }
    let mut rows = file.rows()?;
    while let Some(row) = rows.next_row()? {
        let Ok(row) = serde_json::from_slice::<RowWithCrops>(row.text) else {
            continue;
        };
        let Some(face) = row.faces.first() else {
            continue;
        };
        let Ok((width, height)) = image::image_dimensions(&face.crop) else {
            continue;
        };
        // The sum of the sides is the same for a crop that was turned upright.
        let expected = crop_side(face.left, face.right, row.width, options)
            + crop_side(face.top, face.bottom, row.height, options);
        if (f64::from(width) + f64::from(height) - expected).abs() <= ROUNDING_OF_CROP {
            return Ok(());
        }
        return Err(StoreError::OtherSettings(format!(
            "{} has another --margin or --aligned",
            face.crop.display()
        )));
    }
    Ok(())
}

/// One side of the crop for a box that runs from `start` to `end` along `image_side`.
fn crop_side(start: f64, end: f64, image_side: f64, options: &PictureOptions) -> f64 {
    if options.aligned {
        return ALIGNED_SIDE;
    }
    let margin = options.margin.pixels(end - start);
    (end + margin).min(image_side) - (start - margin).max(0.0)
}

#[derive(Deserialize)]
struct RowWithCrops {
    width: f64,
    height: f64,
    faces: Vec<FaceWithCrop>,
}

#[derive(Deserialize)]
struct FaceWithCrop {
    top: f64,
    right: f64,
    bottom: f64,
    left: f64,
    crop: PathBuf,
}
