//! Videos with an alpha channel. Their frames often still hold the colours of what was erased.

use anyhow::Result;

use super::frames::Frames;
use super::pictures::Pictures;

/// Lossy coding leaves some opacity where there was none. Up to so much of 255 counts as erased.
const ERASED: u8 = 16;

/// Parts of the names of ffmpeg's pixel formats that have alpha. Those of the second kind may leave it unused.
const FORMATS_WITH_ALPHA: [&str; 6] = ["yuva", "ayuv", "vuya", "uyva", "gbrap", "ya"];
const FORMATS_WITH_ROOM_FOR_ALPHA: [&str; 5] = ["rgba", "bgra", "argb", "abgr", "pal8"];

/// In these codings each frame has a pixel format of its own, or alpha always means what it says.
const CODINGS_WITH_ALPHA: [&str; 10] = [
    "png", "apng", "gif", "tiff", "webp", "jpeg2000", "exr", "dpx", "sgi", "qoi",
];

/// How a frame with transparency is made opaque.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// As players show it.
    OnBlack,
    /// This shows what is drawn in the transparency alone, in black or in white.
    OnGray,
    /// All that is not erased, however faint it is meant to be.
    FullStrength,
}

/// Whether any of a track's frames may have transparency.
pub fn is_in(pictures: &Pictures) -> Result<bool> {
    if CODINGS_WITH_ALPHA.contains(&&*pictures.track.codec) {
        return Ok(true);
    }
    let is_among = |formats: &[&str]| {
        formats
            .iter()
            .any(|name| pictures.fact("fmt").starts_with(name))
    };
    if !is_among(&FORMATS_WITH_ROOM_FOR_ALPHA) {
        return Ok(is_among(&FORMATS_WITH_ALPHA));
    }
    // Screen recorders leave the fourth byte of every pixel at zero, and players pay it no heed.
    let mut frames = Frames::start(
        pictures,
        &pictures.filters(pictures.layout.stored_size(), "rgba", ""),
        "",
    )?;
    while let Some(frame) = frames.next()? {
        if frame
            .pixels
            .as_chunks()
            .0
            .iter()
            .any(|&[_, _, _, alpha]| alpha != 0)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Look {
    /// A value of one channel, whose `black` and `gray` are given, in a pixel with this `alpha`.
    fn value(self, value: u8, alpha: u8, black: u8, gray: u8) -> u8 {
        let ground = if self == Self::OnGray { gray } else { black };
        if alpha <= ERASED {
            return ground;
        }
        if self == Self::FullStrength {
            return value;
        }
        let blend =
            u32::from(value) * u32::from(alpha) + u32::from(ground) * u32::from(u8::MAX - alpha);
        ((blend + 127) / 255) as u8
    }

    /// Turns packed red, green, blue and alpha into the first three.
    pub(super) fn flatten(self, rgba: &[u8]) -> Vec<u8> {
        let opaque = |&[red, green, blue, alpha]: &[u8; 4]| {
            [red, green, blue].map(|v| self.value(v, alpha, 0, 128))
        };
        rgba.as_chunks().0.iter().flat_map(opaque).collect()
    }

    /// The same in place, for one plane of YCbCr.
    pub(super) fn flatten_plane(self, values: &mut [u8], alphas: &[u8], black: u8) {
        for (value, &alpha) in values.iter_mut().zip(alphas) {
            *value = self.value(*value, alpha, black, 128);
        }
    }
}

/// Makes wholly transparent what counts as erased.
pub fn clear_erased(alphas: &mut [u8]) {
    alphas
        .iter_mut()
        .filter(|alpha| **alpha <= ERASED)
        .for_each(|alpha| *alpha = 0);
}
