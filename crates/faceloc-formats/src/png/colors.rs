//! What a PNG's values stand for. It has a profile for that, or a few numbers from which one is made.

use flate2::read::ZlibDecoder;
use moxcms::{
    Chromaticity, ColorPrimaries, ColorProfile, LocalizableString, ProfileText, XyY,
    curve_from_gamma,
};

use super::chunks;
use crate::{metadata, named_colors};

/// A PNG stores fractions times this.
const UNIT: f32 = 100_000.0;

/// The chunks that describe colours in numbers, with their lengths.
const NUMBER_CHUNKS: [(&[u8; 4], usize); 4] =
    [(b"cICP", 4), (b"sRGB", 1), (b"gAMA", 4), (b"cHRM", 32)];

/// Writers give these values for sRGB: its gamma, and `x` and `y` of its white, red, green and blue.
const SRGB_GAMMA: f32 = 0.454_55;
const SRGB_CHROMATICITIES: [f32; 8] = [0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06];

/// Values that differ by less are roundings of each other.
const ROUNDING: f32 = 0.005;

/// A chunk that describes a PNG's colours in a few numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct ColorChunk {
    /// Such as `gAMA`.
    pub name: [u8; 4],
    /// They have the length that the standard gives this chunk.
    pub contents: Vec<u8>,
}

/// There are none if the file has a profile.
pub fn color_chunks(bytes: &[u8]) -> Vec<ColorChunk> {
    if stored_profile(bytes).is_some() {
        return Vec::new();
    }
    let chunk = |(name, len): (&[u8; 4], usize)| {
        let contents = chunks::contents(bytes, name)?;
        (contents.len() == len).then(|| ColorChunk {
            name: *name,
            contents: contents.to_vec(),
        })
    };
    NUMBER_CHUNKS.into_iter().filter_map(chunk).collect()
}

pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    if let Some(profile) = stored_profile(bytes) {
        return Some(profile);
    }
    if let Some(&[primaries, transfer, _, _]) = chunks::contents(bytes, b"cICP") {
        return named_colors::profile(primaries.into(), transfer.into());
    }
    if chunks::contents(bytes, b"sRGB").is_some() {
        return None;
    }
    let gamma = fractions(bytes, b"gAMA").map_or(SRGB_GAMMA, |[gamma]| gamma);
    made_profile(
        gamma,
        fractions(bytes, b"cHRM").unwrap_or(SRGB_CHROMATICITIES),
    )
}

fn stored_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    // Its name and the number of its compression come first.
    let after_name = chunks::contents(bytes, b"iCCP")?
        .splitn(2, |&byte| byte == 0)
        .nth(1)?;
    metadata::unpacked(ZlibDecoder::new(after_name.get(1..)?))
}

/// The numbers of a chunk, if it has so many and none is 0, which some writers give for "not known".
fn fractions<const COUNT: usize>(bytes: &[u8], name: &[u8; 4]) -> Option<[f32; COUNT]> {
    let fields: [[u8; 4]; COUNT] = chunks::contents(bytes, name)?
        .as_chunks()
        .0
        .try_into()
        .ok()?;
    let numbers = fields.map(|field| u32::from_be_bytes(field) as f32 / UNIT);
    (!numbers.contains(&0.0)).then_some(numbers)
}

/// `None` for sRGB, which needs no profile.
fn made_profile(gamma: f32, chromaticities: [f32; 8]) -> Option<Vec<u8>> {
    let has_usual_gamma = (gamma - SRGB_GAMMA).abs() < ROUNDING;
    let has_usual_colors = chromaticities
        .iter()
        .zip(SRGB_CHROMATICITIES)
        .all(|(own, srgb)| (own - srgb).abs() < ROUNDING);
    if has_usual_gamma && has_usual_colors {
        return None;
    }

    let [white, red, green, blue] = [0, 2, 4, 6].map(|at| Chromaticity {
        x: chromaticities[at],
        y: chromaticities[at + 1],
    });
    let mut profile = ColorProfile::new_srgb();
    let white = XyY {
        x: white.x.into(),
        y: white.y.into(),
        yb: 1.0,
    };
    profile.update_rgb_colorimetry(white, ColorPrimaries { red, green, blue });
    if !has_usual_gamma {
        let curve = Some(curve_from_gamma(1.0 / gamma));
        profile.red_trc = curve.clone();
        profile.green_trc = curve.clone();
        profile.blue_trc = curve;
    }
    let name = LocalizableString::new(
        "en".into(),
        "US".into(),
        format!("RGB with gamma {:.2}", 1.0 / gamma),
    );
    profile.description = Some(ProfileText::Localizable(vec![name]));
    profile.encode().ok()
}
