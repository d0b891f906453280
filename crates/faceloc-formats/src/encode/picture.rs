//! What a caller gives to be written.

use image::{GrayImage, RgbImage};

use crate::metadata::ColorChunk;
use crate::resolution::Resolution;

/// What every saved picture has.
pub struct Picture<'a> {
    /// The colours. They are changed in place if the format cannot hold their profile or alpha.
    pub image: &'a mut RgbImage,
    /// The opacity of each pixel, unless all are opaque.
    pub alpha: Option<GrayImage>,
    /// The ICC profile of the colours, unless they are sRGB.
    pub profile: Option<Vec<u8>>,
}

/// What a copy also tells of itself, where its format has a place for it.
#[derive(Clone, Default)]
pub struct Tags {
    /// The size on paper, or the shape of a pixel.
    pub resolution: Option<Resolution>,
    /// An XMP packet, which has to fit one segment of a JPEG.
    pub xmp: Option<String>,
    /// A PNG gets these chunks in place of the profile that was made from them.
    pub png_color_chunks: Vec<ColorChunk>,
}
