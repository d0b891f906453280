//! The endings of image files' names.

use std::path::Path;

/// The endings of cameras' RAW files, in lower case.
pub const RAW_ENDINGS: &[&str] = &[
    "3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf", "iiq", "kdc", "mef", "mos", "mrw",
    "nef", "nrw", "orf", "pef", "raf", "raw", "rw2", "rwl", "sr2", "srf", "srw", "x3f",
];

const OTHER_ENDINGS: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "mpo", "png", "apng", "tif", "tiff", "webp", "bmp", "dib", "gif",
    "heic", "heif", "hif", "jxl", "pbm", "pgm", "ppm", "pnm", "pam", "avif", "avifs", "jp2", "j2k",
    "psd", "tga", "exr", "ico", "qoi",
];

/// The endings of all image files in lower case, also of the kinds that are not read.
pub fn image_endings() -> impl Iterator<Item = &'static str> {
    OTHER_ENDINGS.iter().chain(RAW_ENDINGS).copied()
}

/// Whether a file's name says that it is an image, even of a kind that is not read.
pub fn has_image_ending(path: &Path) -> bool {
    ends_in(path, OTHER_ENDINGS) || has_raw_ending(path)
}

/// Whether a file's name says that it is a camera's RAW file.
pub fn has_raw_ending(path: &Path) -> bool {
    ends_in(path, RAW_ENDINGS)
}

fn ends_in(path: &Path, endings: &[&str]) -> bool {
    let Some(ending) = path.extension() else {
        return false;
    };
    endings
        .iter()
        .any(|known| ending.eq_ignore_ascii_case(known))
}
