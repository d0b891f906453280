//! Profiles for the colour spaces that a file only names.

use moxcms::ColorProfile;

use crate::ifd::Directory;

/// Primaries and transfer curves, as H.273 numbers them.
const BT2020: u16 = 9;
const DISPLAY_P3: u16 = 12;
const PQ: u16 = 16;
const HLG: u16 = 18;

/// The tags that lead from EXIF's first directory to the name of the rules that a camera follows.
const EXIF_DIRECTORY_TAG: u16 = 34665;
const INTEROPERABILITY_DIRECTORY_TAG: u16 = 40965;
const INTEROPERABILITY_INDEX_TAG: u16 = 1;
const ADOBE_RGB_RULES: &[u8] = b"R03";

/// The profile for a camera that is set to Adobe RGB, which says so in EXIF and embeds none.
pub fn profile_of_camera(exif: &[u8]) -> Option<Vec<u8>> {
    let mut directory = Directory::first(exif)?;
    for tag in [EXIF_DIRECTORY_TAG, INTEROPERABILITY_DIRECTORY_TAG] {
        directory = directory.at(directory.get(tag)?)?;
    }
    let rules = directory.bytes(INTEROPERABILITY_INDEX_TAG);
    if !rules.starts_with(ADOBE_RGB_RULES) {
        return None;
    }
    ColorProfile::new_adobe_rgb().encode().ok()
}

/// The profile for these numbers of H.273, unless they are those of sRGB or are rare ones.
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
