//! A page's colour space, and the way from it to RGB.

use super::compression::Compression;
use super::tags;
use crate::decode::depth::Sample;
use crate::error::Cause;
use crate::ifd::Directory;
use crate::pixels;

/// The channel of a pixel in inks that holds its black.
pub const BLACK_INK: usize = 3;

/// An index into a palette has at most 16 bits.
const MOST_PALETTE_COLORS: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq)]
pub enum ColorSpace {
    WhiteIsZero,
    BlackIsZero,
    Rgb,
    Palette,
    Cmyk,
    YCbCr,
    /// `L*a*b*` whose last two channels are signed.
    Lab,
    /// `L*a*b*` whose last two channels have 128 added.
    IccLab,
}

impl ColorSpace {
    /// The colour space of a page whose pixels have this many `samples`.
    pub fn of(
        directory: &Directory<'_>,
        samples: usize,
        compression: Compression,
    ) -> Result<Self, Cause> {
        // Writers of the old form of JPEG often call it RGB, but their JPEG is an ordinary one.
        if compression == Compression::OldJpeg && samples == 3 {
            return Ok(Self::YCbCr);
        }
        let Some(number) = directory.get(tags::PHOTOMETRIC_INTERPRETATION) else {
            return Ok(Self::guessed(samples, compression));
        };
        Ok(match number {
            0 => Self::WhiteIsZero,
            // 4 is a mask.
            1 | 4 => Self::BlackIsZero,
            // These start with their brightness, and may have nothing else.
            6 | 8 | 9 if samples == 1 => Self::BlackIsZero,
            2 => Self::Rgb,
            3 => Self::Palette,
            5 => Self::Cmyk,
            6 => Self::YCbCr,
            8 => Self::Lab,
            9 => Self::IccLab,
            32844 | 32845 => return Err("its colour space, LogLuv, is not supported".into()),
            _ => return Err(format!("its colour space, number {number}, is not supported").into()),
        })
    }

    /// The likely colour space of a page that names none.
    fn guessed(samples: usize, compression: Compression) -> Self {
        match compression {
            Compression::Fax(_) => Self::WhiteIsZero,
            _ if samples >= 3 => Self::Rgb,
            _ => Self::BlackIsZero,
        }
    }

    /// How many of a pixel's samples make its colour.
    pub fn channels(self) -> usize {
        match self {
            Self::WhiteIsZero | Self::BlackIsZero | Self::Palette => 1,
            Self::Rgb | Self::YCbCr | Self::Lab | Self::IccLab => 3,
            Self::Cmyk => 4,
        }
    }

    /// Whether the colour space can have samples of this type.
    pub fn takes(self, sample: Sample) -> bool {
        match self {
            Self::Palette => matches!(sample, Sample::Unsigned(..=16)),
            Self::Lab | Self::IccLab => matches!(sample, Sample::Unsigned(8 | 16)),
            _ => true,
        }
    }

    /// Whether the samples are amounts of light, so that their values show which range is used.
    pub fn is_light(self) -> bool {
        matches!(self, Self::WhiteIsZero | Self::BlackIsZero | Self::Rgb)
    }

    /// Whether multiplying the samples by alpha darkens the colour, so that dividing undoes it.
    pub fn can_be_divided_by_alpha(self) -> bool {
        matches!(self, Self::BlackIsZero | Self::Rgb | Self::YCbCr)
    }

    /// The pixel that [`Self::finish`] turns into black.
    pub fn black(self) -> [u8; 3] {
        if matches!(self, Self::YCbCr | Self::IccLab) {
            [0, 128, 128]
        } else {
            [0; 3]
        }
    }

    /// Writes one channel of a row into `pixels`. A pixel has to get its channels in their order.
    pub fn put(self, channel: usize, values: impl Iterator<Item = u8>, pixels: &mut [[u8; 3]]) {
        match self {
            Self::BlackIsZero => update(pixels, values, |pixel, gray| *pixel = [gray; 3]),
            Self::WhiteIsZero => update(pixels, values, |pixel, gray| *pixel = [255 - gray; 3]),
            Self::Cmyk if channel == BLACK_INK => update(pixels, values, darken),
            Self::Cmyk => update(pixels, values, |pixel, ink| pixel[channel] = 255 - ink),
            _ => update(pixels, values, |pixel, value| pixel[channel] = value),
        }
    }

    /// Converts the colours that need all their channels at once.
    pub fn finish(self, pixels: &mut [[u8; 3]]) {
        let convert: fn([u8; 3]) -> [u8; 3] = match self {
            Self::YCbCr => pixels::from_ycbcr,
            Self::Lab => from_lab,
            Self::IccLab => |[lightness, a, b]| from_lab([lightness, a ^ 128, b ^ 128]),
            _ => return,
        };
        for pixel in pixels {
            *pixel = convert(*pixel);
        }
    }
}

/// Changes each pixel by its value. Each caller gets a loop of its own, with no choice inside it.
#[inline(always)]
fn update(
    pixels: &mut [[u8; 3]],
    values: impl Iterator<Item = u8>,
    change: impl Fn(&mut [u8; 3], u8),
) {
    for (pixel, value) in pixels.iter_mut().zip(values) {
        change(pixel, value);
    }
}

/// Takes away the light that this amount of black ink absorbs.
fn darken(pixel: &mut [u8; 3], black: u8) {
    let let_through = u32::from(255 - black);
    *pixel = pixel.map(|light| ((u32::from(light) * let_through + 127) / 255) as u8);
}

pub fn palette(directory: &Directory<'_>) -> Result<Vec<[u8; 3]>, Cause> {
    // The map has all reds, then all greens, and then all blues.
    let map = directory.values(tags::COLOR_MAP)?;
    let len = map.len() / 3;
    if len == 0 {
        return Err("its palette is missing".into());
    }
    // The standard asks for 16 bits, and some programs write 8.
    let has_bytes = map.iter().all(|value| value <= u8::MAX.into());
    let shift = if has_bytes { 0 } else { 8 };
    let value =
        |channel: usize, index| (map.get(channel * len + index).unwrap_or(0) >> shift) as u8;
    let color = |index| [value(0, index), value(1, index), value(2, index)];
    Ok((0..len.min(MOST_PALETTE_COLORS)).map(color).collect())
}

/// Converts a colour under the light D50, as Photoshop and colour profiles have them, to sRGB.
fn from_lab([lightness, a, b]: [u8; 3]) -> [u8; 3] {
    const WHITE: [f32; 3] = [0.964_22, 1.0, 0.825_21];
    const XYZ_TO_RGB: [[f32; 3]; 3] = [
        [3.133_856, -1.616_867, -0.490_615],
        [-0.978_768, 1.916_142, 0.033_454],
        [0.071_945, -0.228_991, 1.405_243],
    ];

    // These are the CIE's formulas.
    let y = (f32::from(lightness) / 2.55 + 16.0) / 116.0;
    let x = y + f32::from(a.cast_signed()) / 500.0;
    let z = y - f32::from(b.cast_signed()) / 200.0;
    let cube = |root: f32| {
        if root > 6.0 / 29.0 {
            root.powi(3)
        } else {
            (root - 4.0 / 29.0) * 108.0 / 841.0
        }
    };
    let shares_of_white = [x, y, z].map(cube);
    XYZ_TO_RGB.map(|weights| {
        let terms = (0..3).map(|axis| weights[axis] * WHITE[axis] * shares_of_white[axis]);
        pixels::srgb_of_light(terms.sum())
    })
}
