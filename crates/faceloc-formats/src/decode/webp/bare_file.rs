//! Decodes one picture of a WebP.
//!
//! The decoder refuses a file whose flags promise a chunk that it lacks, as they do when a program
//! has removed the metadata. So it is given a bare file, made of nothing but the picture.

use std::io::Cursor;

use faceloc_tensor::Size;
use image::Pixel;
use image_webp::WebPDecoder;

use super::chunks::{ALPHA, ALPHA_FLAG, ANIMATION_FLAG, Chunk, LOSSLESS};
use crate::decode::salvage;
use crate::decoded::Decoded;
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::memory;
use crate::pixels::{self, Image};

/// How a bare file starts. The decoder does not mind that the file is shorter than this says.
const START: &[u8] = b"RIFF\xff\xff\xff\x7fWEBP";

/// The name and the length of the chunk with a file's flags and size.
const EXTENDED_HEADER_START: &[u8] = b"VP8X\x0a\0\0\0";

/// The chunk that announces an animation, with a transparent background.
const ANIMATION_CHUNK: &[u8] = b"ANIM\x06\0\0\0\0\0\0\0\0\0";

/// This much of a picture's chunk is enough to tell its size.
const PICTURE_HEADER_BYTES: usize = 64;

/// A picture's chunk, and what comes before it in its bare file.
pub struct BareFile<'a> {
    head: Vec<u8>,
    picture: Chunk<'a>,
}

impl<'a> BareFile<'a> {
    /// A file of a still picture, without the chunk that holds a lossy picture's alpha.
    pub fn of_colors(picture: Chunk<'a>) -> Self {
        Self {
            head: START.to_vec(),
            picture,
        }
    }

    /// A file of a lossless picture, or of a lossy one and the contents of its chunk of alpha.
    pub fn with_alpha(picture: Chunk<'a>, size: Size, alpha: Option<&[u8]>) -> Result<Self, Cause> {
        let mut head = extended_head(size, ALPHA_FLAG);
        if let Some(alpha) = alpha {
            let len = u32::try_from(alpha.len())?.to_le_bytes();
            let padding = alpha.len() % 2;
            head = memory::filled_up(&[&head, ALPHA, &len, alpha], 0, padding)?;
        }
        Ok(Self { head, picture })
    }

    /// A file of an animation that has this one frame.
    pub fn of_frame(frame: Chunk<'a>, canvas: Size, flags: u8) -> Self {
        let mut head = extended_head(canvas, flags & (ALPHA_FLAG | ANIMATION_FLAG));
        head.extend(ANIMATION_CHUNK);
        Self {
            head,
            picture: frame,
        }
    }

    /// The size that the picture itself gives.
    pub fn size(&self) -> Result<Size, Cause> {
        let start = self.bytes(PICTURE_HEADER_BYTES.min(self.picture.contents.len()), 0)?;
        let (width, height) = WebPDecoder::new(Cursor::new(start))?.dimensions();
        Ok(pixels::size(width, height))
    }

    pub fn decode_colors(&self, size: Size) -> Result<Decoded, Cause> {
        let image = self.decode(size, |samples, channels| {
            pixels::from_bytes(size, samples, channels)
        })?;
        Ok(Decoded::opaque(image, self.flaw()))
    }

    /// Decodes a bare file whose flags say that it has alpha.
    pub fn decode_with_alpha(&self, size: Size) -> Result<Decoded, Cause> {
        let rgba = self.decode(size, |samples, _| pixels::image(size, samples))?;
        Decoded::from_rgba(&rgba, self.flaw())
    }

    fn flaw(&self) -> Option<Flaw> {
        (!self.picture.is_whole()).then_some(Flaw::CutShort)
    }

    /// `to_image` is given the decoder's samples, and how many of them a pixel has.
    fn decode<P: Pixel<Subpixel = u8>>(
        &self,
        size: Size,
        to_image: impl Fn(Vec<u8>, usize) -> Result<Image<P>, Cause>,
    ) -> Result<Image<P>, Cause> {
        let decode_file = |file: Vec<u8>| {
            let mut decoder = WebPDecoder::new(Cursor::new(file))?;
            let channels = if decoder.has_alpha() { 4 } else { 3 };
            let mut samples = memory::zeroed(size.area() * channels)?;
            decoder.read_image(&mut samples)?;
            to_image(samples, channels)
        };
        if self.picture.is_whole() {
            return decode_file(self.bytes(self.picture.len, 0)?);
        }
        // Made-up bytes are not compressed, so it takes more of them than the file had.
        let bytes_per_pixel = if self.picture.name == LOSSLESS { 4 } else { 1 };
        let len = self.picture.contents.len() + bytes_per_pixel * size.area();
        salvage::rows_before_the_cut(|filler| decode_file(self.bytes(len, filler)?))
    }

    /// The bytes of the bare file, with the picture's contents cut or filled up to `len`.
    fn bytes(&self, len: usize, filler: u8) -> Result<Vec<u8>, Cause> {
        let Chunk { name, contents, .. } = self.picture;
        let len_field = u32::try_from(len.max(self.picture.len))?.to_le_bytes();
        let kept = &contents[..len.min(contents.len())];
        let parts = [&self.head[..], name, &len_field, kept];
        Ok(memory::filled_up(&parts, filler, len - kept.len())?)
    }
}

/// The start of a file that has flags. The canvas has at least one pixel.
fn extended_head(canvas: Size, flags: u8) -> Vec<u8> {
    let mut head = [START, EXTENDED_HEADER_START, &[flags, 0, 0, 0]].concat();
    for side in [canvas.width, canvas.height] {
        head.extend(&(side as u32 - 1).to_le_bytes()[..3]);
    }
    head
}
