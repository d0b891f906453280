//! The kind of colour that an ICC profile is for.

/// Where a profile's header names its colour space.
const COLOR_SPACE: std::ops::Range<usize> = 16..20;

/// Whether a profile is one for a printer's four inks.
pub fn is_for_inks(profile: &[u8]) -> bool {
    profile.get(COLOR_SPACE) == Some(b"CMYK")
}

/// Whether a profile is one for red, green and blue.
#[cfg(feature = "encode")]
pub fn is_for_rgb(profile: &[u8]) -> bool {
    profile.get(COLOR_SPACE) == Some(b"RGB ")
}

/// Whether a profile is one for a single channel of gray.
#[cfg(feature = "encode")]
pub fn is_for_gray(profile: &[u8]) -> bool {
    profile.get(COLOR_SPACE) == Some(b"GRAY")
}
