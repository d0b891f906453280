//! What a PNG's values stand for. It has a profile for that, or a few numbers from which one is
//! made.

use flate2::read::ZlibDecoder;
use moxcms::{
    Chromaticity, ColorPrimaries, ColorProfile, LocalizableString, ProfileText, XyY,
    curve_from_gamma,
};

use super::chunks;
use crate::decode::named_colors;
use crate::metadata::{self, ColorChunk};

/// A PNG stores a fraction multiplied by this.
const UNIT: f32 = 100_000.0;

/// The chunks that describe colours in numbers, each with its length.
const NUMBER_CHUNKS: [(&[u8; 4], usize); 4] =
    [(b"cICP", 4), (b"sRGB", 1), (b"gAMA", 4), (b"cHRM", 32)];

/// The gamma that writers give for sRGB.
const SRGB_GAMMA: f32 = 0.454_55;
/// The `x` and `y` that writers give for sRGB's white, red, green and blue.
const SRGB_CHROMATICITIES: [f32; 8] = [0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06];

/// Values that differ by less than this are roundings of each other.
const ROUNDING: f32 = 0.005;

/// The chunks that describe the colours in numbers. They do not count if the file has a profile.
pub fn color_chunks(bytes: &[u8]) -> Vec<ColorChunk> {
    let mut found = Vec::new();
    if stored_profile(bytes).is_some() {
        return found;
    }
    for (name, len) in NUMBER_CHUNKS {
        if let Some(contents) = chunks::contents(bytes, name)
            && contents.len() == len
        {
            found.push(ColorChunk {
                name: *name,
                contents: contents.to_vec(),
            });
        }
    }
    found
}

pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    if let Some(profile) = stored_profile(bytes) {
        return Some(profile);
    }
    if let Some(&[primaries, transfer, _matrix, _range]) = chunks::contents(bytes, b"cICP") {
        return named_colors::profile(primaries.into(), transfer.into());
    }
    if chunks::contents(bytes, b"sRGB").is_some() {
        return None;
    }
    let [gamma] = fractions(bytes, b"gAMA").unwrap_or([SRGB_GAMMA]);
    let chromaticities = fractions(bytes, b"cHRM").unwrap_or(SRGB_CHROMATICITIES);
    made_profile(gamma, chromaticities)
}

fn stored_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    let contents = chunks::contents(bytes, b"iCCP")?;
    let after_name = contents.splitn(2, |&byte| byte == 0).nth(1)?;
    let (_method, stream) = after_name.split_first()?;
    metadata::unpacked(ZlibDecoder::new(stream))
}

/// The numbers in a chunk, if it has `COUNT` of them and none is 0. Some writers give a 0 for a
/// number that they do not know.
fn fractions<const COUNT: usize>(bytes: &[u8], name: &[u8; 4]) -> Option<[f32; COUNT]> {
    let (fields, _) = chunks::contents(bytes, name)?.as_chunks();
    let fields: [[u8; 4]; COUNT] = fields.try_into().ok()?;
    let numbers = fields.map(|field| u32::from_be_bytes(field) as f32 / UNIT);
    (!numbers.contains(&0.0)).then_some(numbers)
}

/// Makes a profile of these numbers, unless they are those of sRGB, which needs none.
fn made_profile(gamma: f32, chromaticities: [f32; 8]) -> Option<Vec<u8>> {
    let is_near = |own: f32, srgb: f32| (own - srgb).abs() < ROUNDING;
    let has_usual_gamma = is_near(gamma, SRGB_GAMMA);
    let has_usual_colors = chromaticities
        .into_iter()
        .zip(SRGB_CHROMATICITIES)
        .all(|(own, srgb)| is_near(own, srgb));
    if has_usual_gamma && has_usual_colors {
        return None;
    }

    let [white, red, green, blue] = [0, 2, 4, 6].map(|at| Chromaticity {
        x: chromaticities[at],
        y: chromaticities[at + 1],
    });
    let white = XyY {
        x: white.x.into(),
        y: white.y.into(),
        yb: 1.0,
    };
    let mut profile = ColorProfile::new_srgb();
    profile.update_rgb_colorimetry(white, ColorPrimaries { red, green, blue });
    if !has_usual_gamma {
        let curve = Some(curve_from_gamma(1.0 / gamma));
        profile.red_trc = curve.clone();
        profile.green_trc = curve.clone();
        profile.blue_trc = curve;
    }
    let name = format!("RGB with gamma {:.2}", 1.0 / gamma);
    let name = LocalizableString::new("en".into(), "US".into(), name);
    profile.description = Some(ProfileText::Localizable(vec![name]));
    profile.encode().ok()
}
