//! The XMP sidecar in which a photo manager keeps what it knows of a photo.

use std::fs;
use std::path::{Path, PathBuf};

use image::metadata::Orientation;

use super::format::raw_endings;
use super::{has_image_ending, image_endings, orientation, read_regular};

/// Far more than the longest history of edits.
pub const MOST_BYTES: u64 = 64 << 20;

/// A sidecar that faceloc has started has this attribute, until another program writes to it.
pub const OUR_TOOLKIT: &str = "x:xmptk=\"faceloc ";

/// The path of a photo's sidecar, which may not be there yet.
///
/// For `a.jpg` that is `a.jpg.xmp`, as digiKam and Immich have it. Such a file would hide an `a.xmp` from them, so an
/// `a.xmp` that is there already is used instead, unless it may be another file's.
pub fn path_of(photo: &Path) -> PathBuf {
    existing(photo).unwrap_or_else(|| photo.with_added_extension("xmp"))
}

/// The orientation that a photo's sidecar gives it, if it has a sidecar with one.
pub fn orientation(photo: &Path) -> Option<Orientation> {
    let mut text = read_regular(&existing(photo)?, MOST_BYTES).ok()?;
    // Without its zero bytes, the ASCII of a sidecar in UTF-16 reads as that of any other.
    text.retain(|&byte| byte != 0);
    // One of ours has only a copy of the photo's own orientation, and the photo may have been replaced since.
    if memchr::memmem::find(&text, OUR_TOOLKIT.as_bytes()).is_some() {
        return None;
    }
    Orientation::from_exif(orientation::in_xmp(&text)?.try_into().ok()?)
}

/// The `a.xmp` beside an `a.jpg`, if it belongs to a RAW file of the same shot such as `a.CR2`.
pub fn of_raw_twin(photo: &Path) -> Option<PathBuf> {
    let sidecar = in_both_cases("xmp")
        .map(|ending| photo.with_extension(ending))
        .into_iter()
        .find(|path| path.is_file())?;
    raw_endings()
        .flat_map(in_both_cases)
        .any(|ending| photo.with_extension(ending).exists())
        .then_some(sidecar)
}

fn existing(photo: &Path) -> Option<PathBuf> {
    let is_there = |path: &PathBuf| path != photo && fs::symlink_metadata(path).is_ok();
    let long_names = in_both_cases("xmp").map(|ending| photo.with_added_extension(ending));
    if let Some(sidecar) = long_names.into_iter().find(is_there) {
        return Some(sidecar);
    }
    let short_names = in_both_cases("xmp").map(|ending| photo.with_extension(ending));
    let sidecar = short_names.into_iter().find(is_there)?;
    if shares_short_name(photo) {
        None
    } else {
        Some(sidecar)
    }
}

fn in_both_cases(ending: &str) -> [String; 2] {
    [ending.into(), ending.to_uppercase()]
}

/// Whether the sidecar with the short name may be another file's: `a.xmp` that of `a.CR2`, or `a.png.xmp`, which is the
/// short name for `a.png.jpg`, that of `a.png`.
fn shares_short_name(photo: &Path) -> bool {
    let stem = photo.with_extension("");
    if has_image_ending(&stem) || stem.is_file() {
        return true;
    }
    let own_ending = photo.extension().unwrap_or_default();
    image_endings().flat_map(in_both_cases).any(|ending| {
        let other = photo.with_extension(&ending);
        if !own_ending.eq_ignore_ascii_case(&ending) {
            return other.exists();
        }
        // `a.JPG` is `a.jpg` itself on a disk that does not tell cases apart.
        other
            .canonicalize()
            .is_ok_and(|other| photo.canonicalize().is_ok_and(|photo| photo != other))
    })
}
