//! Profiles for the colours that a file only names.

use moxcms::ColorProfile;

use super::ifd::Directory;

/// Primaries and transfer curves, as H.273 numbers them.
const BT2020: u16 = 9;
const DISPLAY_P3: u16 = 12;
const PQ: u16 = 16;
const HLG: u16 = 18;

/// The tags that lead from EXIF's first directory to the name of the rules that a camera follows.
const EXIF_DIRECTORY_TAG: u16 = 34665;
const INTEROPERABILITY_DIRECTORY_TAG: u16 = 40965;
const INTEROPERABILITY_INDEX_TAG: u16 = 1;

/// A camera that is set to Adobe RGB says so in its EXIF block, and embeds no profile.
pub fn profile_of_camera(exif: &[u8]) -> Option<Vec<u8>> {
    let mut directory = Directory::first(exif)?;
    for tag in [EXIF_DIRECTORY_TAG, INTEROPERABILITY_DIRECTORY_TAG] {
        directory = directory.at(directory.get(tag)?)?;
    }
    if !directory
        .values(INTEROPERABILITY_INDEX_TAG)
        .ok()?
        .bytes
        .starts_with(b"R03")
    {
        return None;
    }
    ColorProfile::new_adobe_rgb().encode().ok()
}

/// An ICC profile, unless the colours are those of sRGB or are rare ones.
pub fn profile(primaries: u16, transfer: u16) -> Option<Vec<u8>> {
    let profile = match (primaries, transfer) {
        (BT2020, PQ) => ColorProfile::new_bt2020_pq(),
        (BT2020, HLG) => ColorProfile::new_bt2020_hlg(),
        (BT2020, _) => ColorProfile::new_bt2020(),
        (DISPLAY_P3, PQ) => ColorProfile::new_display_p3_pq(),
        (DISPLAY_P3, _) => ColorProfile::new_display_p3(),
        _ => return None,
    };
    profile.encode().ok()
}
