//! The XMP sidecar in which a photo manager keeps what it knows of a photo.
//!
//! The sidecar of `a.jpg` has either the long name `a.jpg.xmp` or the short name `a.xmp`.

use std::fs;
use std::path::{Path, PathBuf};

use image::metadata::Orientation;

use crate::endings::{RAW_ENDINGS, has_image_ending, image_endings};
use crate::orientation;
use crate::reading::read_regular;

/// The most bytes that a sidecar may have, which is far more than the longest history of edits.
pub const MOST_BYTES: u64 = 64 << 20;

/// A sidecar that faceloc has started has this attribute, until another program writes to it.
pub const OUR_TOOLKIT: &str = "x:xmptk=\"faceloc ";

const ENDINGS: [&str; 2] = ["xmp", "XMP"];

/// The path of a photo's sidecar, which may not be there yet.
///
/// A new sidecar gets the long name, as digiKam and Immich have it. Such a file would hide a short
/// name from them, so a sidecar that has the short name already is used instead, unless it may be
/// another file's.
pub fn path_of(photo: &Path) -> PathBuf {
    existing(photo).unwrap_or_else(|| photo.with_added_extension("xmp"))
}

/// The orientation that a photo's sidecar gives it, if it has a sidecar with one.
pub fn orientation(photo: &Path) -> Option<Orientation> {
    let mut text = read_regular(&existing(photo)?, MOST_BYTES).ok()?;
    // Without its zero bytes, the ASCII of a sidecar in UTF-16 reads as that of any other.
    text.retain(|&byte| byte != 0);
    // A sidecar of ours only repeats the photo's own orientation, and the photo may have been
    // replaced since.
    if memchr::memmem::find(&text, OUR_TOOLKIT.as_bytes()).is_some() {
        return None;
    }
    let number = orientation::in_xmp(&text)?;
    Orientation::from_exif(number.try_into().ok()?)
}

/// The `a.xmp` beside an `a.jpg`, if it belongs to a RAW file of the same shot such as `a.CR2`.
pub fn of_raw_twin(photo: &Path) -> Option<PathBuf> {
    let short_names = ENDINGS.map(|ending| photo.with_extension(ending));
    let sidecar = short_names.into_iter().find(|path| path.is_file())?;
    let mut raw_endings = RAW_ENDINGS.iter().copied().flat_map(in_both_cases);
    let has_raw_twin = raw_endings.any(|ending| photo.with_extension(ending).exists());
    has_raw_twin.then_some(sidecar)
}

fn existing(photo: &Path) -> Option<PathBuf> {
    let is_there = |path: &PathBuf| path != photo && fs::symlink_metadata(path).is_ok();
    let long_names = ENDINGS.map(|ending| photo.with_added_extension(ending));
    if let Some(sidecar) = long_names.into_iter().find(is_there) {
        return Some(sidecar);
    }
    let short_names = ENDINGS.map(|ending| photo.with_extension(ending));
    let sidecar = short_names.into_iter().find(is_there)?;
    if shares_short_name(photo) {
        return None;
    }
    Some(sidecar)
}

fn in_both_cases(ending: &str) -> [String; 2] {
    [ending.into(), ending.to_uppercase()]
}

/// Whether the sidecar with the photo's short name may be another file's.
///
/// `a.xmp` may belong to `a.CR2` as well as to `a.jpg`. And `a.png.xmp`, which is the short name
/// for `a.png.jpg`, is also the long name for `a.png`.
fn shares_short_name(photo: &Path) -> bool {
    let stem = photo.with_extension("");
    if has_image_ending(&stem) || stem.is_file() {
        return true;
    }
    image_endings()
        .flat_map(in_both_cases)
        .any(|ending| has_twin(photo, &ending))
}

/// Whether there is another file with the photo's stem and this ending.
fn has_twin(photo: &Path, ending: &str) -> bool {
    let other = photo.with_extension(ending);
    let own_ending = photo.extension().unwrap_or_default();
    if !own_ending.eq_ignore_ascii_case(ending) {
        return other.exists();
    }
    // `a.JPG` is `a.jpg` itself on a disk that does not tell cases apart.
    let Ok(other) = other.canonicalize() else {
        return false;
    };
    photo.canonicalize().is_ok_and(|photo| photo != other)
}
