//! The names that users call pixel formats by.

use faceloc_tensor::{Channels, PixelFormat, Yuv};
use strum::{Display, EnumString, VariantNames};

use crate::error::Error;
use crate::names::unknown_name;

/// How a frame's bytes are arranged. Alpha is ignored.
///
/// Where pixels share their U and V, an odd last column or row has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", parse_err_ty = Error, parse_err_fn = unknown_order)]
#[non_exhaustive]
pub enum ChannelOrder {
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red, as OpenCV and Windows bitmaps have them.
    Bgr,
    /// Red, green, blue, alpha.
    Rgba,
    /// Blue, green, red, alpha.
    Bgra,
    /// One byte of brightness.
    Gray,
    /// Channels first, as PyTorch has them: a plane each of red, green and blue.
    Chw,
    /// A plane of Y, and a plane with U and V for each square of four pixels. Hardware decoders
    /// give this.
    Nv12,
    /// A plane of Y, and a plane each of U and V for the squares of four pixels. ffmpeg calls this
    /// `yuv420p`.
    I420,
    /// Y, U, Y and V for each two pixels, as webcams give them. It is also called YUY2.
    Yuyv,
}

/// What the numbers of a YUV frame mean. In limited range black is 16 and white 235, and in full
/// range they are 0 and 255.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case", parse_err_ty = Error, parse_err_fn = unknown_color_space)]
#[non_exhaustive]
pub enum ColorSpace {
    /// BT.601 in limited range, with the very pixels of OpenCV's `cvtColor`.
    #[default]
    Bt601,
    /// BT.601 in full range, as in JPEG.
    Bt601Full,
    /// BT.709 in limited range, as in most HD video.
    Bt709,
    /// BT.709 in full range.
    Bt709Full,
    /// BT.2020 in limited range.
    Bt2020,
    /// BT.2020 in full range.
    Bt2020Full,
}

impl ChannelOrder {
    pub(super) fn format(self, color_space: ColorSpace) -> PixelFormat {
        let packed = |bytes, offsets| PixelFormat::Packed(Channels { bytes, offsets });
        match self {
            Self::Rgb => packed(3, [0, 1, 2]),
            Self::Bgr => packed(3, [2, 1, 0]),
            Self::Rgba => packed(4, [0, 1, 2]),
            Self::Bgra => packed(4, [2, 1, 0]),
            Self::Gray => packed(1, [0, 0, 0]),
            Self::Chw => PixelFormat::Planar,
            Self::Nv12 => PixelFormat::Nv12(color_space.yuv()),
            Self::I420 => PixelFormat::I420(color_space.yuv()),
            Self::Yuyv => PixelFormat::Yuyv(color_space.yuv()),
        }
    }

    /// The format for working out sizes, which do not depend on the colour space.
    pub(super) fn arrangement(self) -> PixelFormat {
        self.format(ColorSpace::default())
    }

    /// Refuses another number of planes than this order has.
    pub(super) fn check_planes(self, given: usize) -> Result<(), Error> {
        let planes = self.arrangement().planes();
        if given != planes {
            return Err(Error::InvalidInput(format!(
                "the number of planes is {given}, and for {self} it has to be {planes}"
            )));
        }
        Ok(())
    }
}

impl ColorSpace {
    fn yuv(self) -> Yuv {
        // Each standard gives the shares that red and blue have in brightness.
        let (red, blue) = match self {
            Self::Bt601 => return Yuv::BT601_LIMITED,
            Self::Bt601Full => (0.299, 0.114),
            Self::Bt709 | Self::Bt709Full => (0.2126, 0.0722),
            Self::Bt2020 | Self::Bt2020Full => (0.2627, 0.0593),
        };
        let is_full_range = matches!(self, Self::Bt601Full | Self::Bt709Full | Self::Bt2020Full);
        Yuv::new(red, blue, is_full_range)
    }
}

fn unknown_order(text: &str) -> Error {
    unknown_name(text, "pixel formats", ChannelOrder::VARIANTS)
}

fn unknown_color_space(text: &str) -> Error {
    unknown_name(text, "colour spaces", ColorSpace::VARIANTS)
}
