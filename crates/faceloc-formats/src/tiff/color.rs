//! A page's colour space, and the way from it to RGB.

use super::compression::Compression;
use super::tags;
use crate::depth::Sample;
use crate::ifd::Directory;
use crate::{Cause, pixels};

#[derive(Clone, Copy, PartialEq)]
pub enum Color {
    WhiteIsZero,
    BlackIsZero,
    Rgb,
    Palette,
    Cmyk,
    YCbCr,
    /// L*a*b* whose a* and b* are signed.
    Lab,
    /// L*a*b* whose a* and b* have 128 added.
    IccLab,
}

impl Color {
    pub fn of(
        directory: &Directory<'_>,
        samples: usize,
        compression: Compression,
    ) -> Result<Self, Cause> {
        Ok(match directory.get(tags::PHOTOMETRIC_INTERPRETATION) {
            // Writers of the old form call it RGB too, and their JPEG is an ordinary one.
            _ if compression == Compression::OldJpeg && samples == 3 => Self::YCbCr,
            None if matches!(compression, Compression::Huffman | Compression::Fax(_)) => {
                Self::WhiteIsZero
            }
            None if samples >= 3 => Self::Rgb,
            Some(0) => Self::WhiteIsZero,
            None | Some(1 | 4) => Self::BlackIsZero,
            Some(6 | 8 | 9) if samples == 1 => Self::BlackIsZero,
            Some(2) => Self::Rgb,
            Some(3) => Self::Palette,
            Some(5) => Self::Cmyk,
            Some(6) => Self::YCbCr,
            Some(8) => Self::Lab,
            Some(9) => Self::IccLab,
            Some(32844 | 32845) => return Err("its colour space, LogLuv, is not supported".into()),
            Some(other) => {
                return Err(format!("its colour space, number {other}, is not supported").into());
            }
        })
    }

    /// The samples of a pixel that make its colour.
    pub fn channels(self) -> usize {
        match self {
            Self::WhiteIsZero | Self::BlackIsZero | Self::Palette => 1,
            Self::Rgb | Self::YCbCr | Self::Lab | Self::IccLab => 3,
            Self::Cmyk => 4,
        }
    }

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

    /// Black, before [`Color::finish`].
    pub fn black(self) -> [u8; 3] {
        if matches!(self, Self::YCbCr | Self::IccLab) {
            [0, 128, 128]
        } else {
            [0; 3]
        }
    }

    /// Writes one channel of a row into `pixels`. Channels come in their order, together or a plane at a time.
    pub fn put(self, channel: usize, values: impl Iterator<Item = u8>, pixels: &mut [[u8; 3]]) {
        let pairs = pixels.iter_mut().zip(values);
        match (self, channel) {
            (Self::BlackIsZero, _) => pairs.for_each(|(pixel, gray)| *pixel = [gray; 3]),
            (Self::WhiteIsZero, _) => pairs.for_each(|(pixel, gray)| *pixel = [255 - gray; 3]),
            (Self::Cmyk, 3) => pairs.for_each(|(pixel, black)| {
                *pixel = pixel
                    .map(|light| ((u32::from(light) * u32::from(255 - black) + 127) / 255) as u8);
            }),
            (Self::Cmyk, _) => pairs.for_each(|(pixel, ink)| pixel[channel] = 255 - ink),
            _ => pairs.for_each(|(pixel, value)| pixel[channel] = value),
        }
    }

    /// Converts the colours that need all their channels at once.
    pub fn finish(self, pixels: &mut [[u8; 3]]) {
        let convert: fn([u8; 3]) -> [u8; 3] = match self {
            Self::YCbCr => pixels::from_ycbcr,
            Self::Lab => |[lightness, a, b]| from_lab(lightness, a.cast_signed(), b.cast_signed()),
            Self::IccLab => |[lightness, a, b]| {
                from_lab(lightness, (a ^ 128).cast_signed(), (b ^ 128).cast_signed())
            },
            _ => return,
        };
        pixels.iter_mut().for_each(|pixel| *pixel = convert(*pixel));
    }
}

pub fn palette(directory: &Directory<'_>) -> Result<Vec<[u8; 3]>, Cause> {
    let map = directory.values(tags::COLOR_MAP)?;
    let len = map.len() / 3;
    if len == 0 {
        return Err("its palette is missing".into());
    }
    // The standard asks for 16 bits, and some programs write 8.
    let shift = if map.iter().all(|value| value < 256) {
        0
    } else {
        8
    };
    let entry = |index| {
        [0, 1, 2].map(|channel| (map.get(channel * len + index).unwrap_or(0) >> shift) as u8)
    };
    Ok((0..len.min(1 << 16)).map(entry).collect())
}

/// To sRGB, from colours under the light D50, as Photoshop and colour profiles have them.
fn from_lab(lightness: u8, a: i8, b: i8) -> [u8; 3] {
    const WHITE: [f32; 3] = [0.964_22, 1.0, 0.825_21];
    const XYZ_TO_RGB: [[f32; 3]; 3] = [
        [3.133_856, -1.616_867, -0.490_615],
        [-0.978_768, 1.916_142, 0.033_454],
        [0.071_945, -0.228_991, 1.405_243],
    ];

    let y = (f32::from(lightness) / 2.55 + 16.0) / 116.0;
    let roots = [y + f32::from(a) / 500.0, y, y - f32::from(b) / 200.0];
    let cubed = roots.map(|root| {
        if root > 6.0 / 29.0 {
            root.powi(3)
        } else {
            (root - 4.0 / 29.0) * 108.0 / 841.0
        }
    });
    XYZ_TO_RGB.map(|weights| {
        let linear: f32 = (0..3)
            .map(|axis| weights[axis] * WHITE[axis] * cubed[axis])
            .sum();
        pixels::srgb_of_light(linear)
    })
}
