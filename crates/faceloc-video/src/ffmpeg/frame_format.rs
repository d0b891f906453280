//! The forms in which ffmpeg sends the frames that are searched, and its names for them.

use faceloc::ColorSpace;

/// The option that makes ffmpeg's scaler round well. Without it, a frame that goes from one matrix
/// to another comes out several levels too dark.
pub const ACCURATE_SCALING: &str = "flags=bicubic+accurate_rnd";

/// How a frame's bytes are arranged, and what they mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FrameFormat {
    /// Packed red, green and blue.
    Rgb,
    /// A plane each of Y, U and V.
    Yuv(Subsampling, ColorSpace),
}

/// Which pixels share their U and V. An odd last column or row has its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subsampling {
    /// Each square of four pixels.
    Yuv420,
    /// Each two pixels in a row.
    Yuv422,
    /// None.
    Yuv444,
}

/// The colour matrix and the range of a frame in YUV.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ColorTags {
    matrix: Matrix,
    range: Range,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Range {
    #[default]
    Untagged,
    Limited,
    Full,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Matrix {
    #[default]
    Bt601,
    Bt709,
    Bt2020,
}

impl FrameFormat {
    /// All the pixel formats that [`FrameFormat::named`] knows, as ffmpeg's `format` filter takes
    /// them. ffmpeg picks the one that loses least.
    pub const ALL_NAMES: &str = "yuv420p|yuvj420p|yuv422p|yuvj422p|yuv444p|yuvj444p|rgb24";

    /// Takes ffmpeg's name for a pixel format. Any that is not planar YUV counts as RGB.
    pub fn named(name: &str, tags: ColorTags) -> Self {
        let subsampling = match name {
            "yuv420p" | "yuvj420p" => Subsampling::Yuv420,
            "yuv422p" | "yuvj422p" => Subsampling::Yuv422,
            "yuv444p" | "yuvj444p" => Subsampling::Yuv444,
            _ => return Self::Rgb,
        };
        Self::Yuv(subsampling, tags.in_format(name).color_space())
    }

    /// Whether a frame of this width and height has `len` bytes.
    pub fn fits(self, size: [u32; 2], len: usize) -> bool {
        let area = |[width, height]: [u32; 2]| u128::from(width) * u128::from(height);
        let expected = match self {
            Self::Rgb => 3 * area(size),
            Self::Yuv(subsampling, _) => area(size) + 2 * area(subsampling.chroma_size(size)),
        };
        expected == len as u128
    }
}

impl Subsampling {
    /// The width and height of the planes of U and V in a frame of this size.
    pub fn chroma_size(self, [width, height]: [u32; 2]) -> [u32; 2] {
        match self {
            Self::Yuv420 => [width.div_ceil(2), height.div_ceil(2)],
            Self::Yuv422 => [width.div_ceil(2), height],
            Self::Yuv444 => [width, height],
        }
    }
}

impl ColorTags {
    /// Takes ffmpeg's names. A frame without tags is BT.601 in limited range, whatever its size, as
    /// it is for ffmpeg's scaler. A rare matrix counts as the common one that is nearest to it.
    pub fn named(matrix: &str, range: &str) -> Self {
        let matrix = match matrix {
            "bt709" | "smpte240m" => Matrix::Bt709,
            "bt2020nc" | "bt2020c" | "ictcp" => Matrix::Bt2020,
            _ => Matrix::Bt601,
        };
        let range = match range {
            "tv" => Range::Limited,
            "pc" => Range::Full,
            _ => Range::Untagged,
        };
        Self { matrix, range }
    }

    /// The tags of a frame in this pixel format. Those of JPEG have full range unless a tag says
    /// otherwise, since a decoder may keep such a format after its stream has gone to limited
    /// range.
    pub fn in_format(mut self, name: &str) -> Self {
        if self.range == Range::Untagged && name.starts_with("yuvj") {
            self.range = Range::Full;
        }
        self
    }

    pub fn is_full_range(self) -> bool {
        self.range == Range::Full
    }

    /// The options with which ffmpeg's scaler gives every frame this matrix and this range.
    pub fn scaler_options(self) -> [&'static str; 3] {
        let matrix = match self.matrix {
            Matrix::Bt601 => "out_color_matrix=bt601",
            Matrix::Bt709 => "out_color_matrix=bt709",
            Matrix::Bt2020 => "out_color_matrix=bt2020",
        };
        let range = if self.is_full_range() {
            "out_range=pc"
        } else {
            "out_range=tv"
        };
        [matrix, range, ACCURATE_SCALING]
    }

    fn color_space(self) -> ColorSpace {
        match (self.matrix, self.is_full_range()) {
            (Matrix::Bt601, false) => ColorSpace::Bt601,
            (Matrix::Bt601, true) => ColorSpace::Bt601Full,
            (Matrix::Bt709, false) => ColorSpace::Bt709,
            (Matrix::Bt709, true) => ColorSpace::Bt709Full,
            (Matrix::Bt2020, false) => ColorSpace::Bt2020,
            (Matrix::Bt2020, true) => ColorSpace::Bt2020Full,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_of_jpeg_has_full_range_without_a_tag() {
        let untagged = ColorTags::named("unknown", "unknown");
        let limited = FrameFormat::Yuv(Subsampling::Yuv420, ColorSpace::Bt601);
        let full = FrameFormat::Yuv(Subsampling::Yuv422, ColorSpace::Bt601Full);
        assert_eq!(FrameFormat::named("yuv420p", untagged), limited);
        assert_eq!(FrameFormat::named("yuvj422p", untagged), full);
    }

    #[test]
    fn an_odd_side_has_colours_of_its_own_and_no_size_overflows() {
        let format = FrameFormat::Yuv(Subsampling::Yuv420, ColorSpace::Bt709);
        assert!(format.fits([3, 3], 9 + 2 * 4));
        assert!(!format.fits([3, 3], 9 + 2));
        assert!(!FrameFormat::Rgb.fits([u32::MAX; 2], 3));
    }
}
