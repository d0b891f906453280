//! Decodes one picture of a WebP.
//!
//! The decoder refuses a file whose flags promise a chunk that it lacks, as when a program has removed the metadata.
//! So it is given a bare file, of nothing but the picture.

use std::io::Cursor;

use faceloc_tensor::Size;
use image::{ImageBuffer, Pixel};
use image_webp::WebPDecoder;

use super::chunks::Chunk;
use crate::{Cause, Decoded, Flaw, memory, pixels, salvage};

/// Two of the flags in `VP8X`.
pub const ALPHA_FLAG: u8 = 0x10;
pub const ANIMATION_FLAG: u8 = 0x02;

/// How a bare file starts. The decoder does not mind that it is shorter than it says.
const BARE_START: &[u8] = b"RIFF\xff\xff\xff\x7fWEBP";

/// Enough of a picture's chunk to tell its size.
const PICTURE_HEADER_BYTES: usize = 64;

/// A picture's chunk, and what comes before it in its bare file.
pub struct Bare<'a> {
    head: Vec<u8>,
    picture: Chunk<'a>,
}

impl<'a> Bare<'a> {
    /// A still picture, without the chunk that holds a lossy one's alpha.
    pub fn colors(picture: Chunk<'a>) -> Self {
        Self {
            head: BARE_START.to_vec(),
            picture,
        }
    }

    /// A lossless picture, which holds its own alpha, or a lossy one and the contents of its `ALPH` chunk.
    pub fn with_alpha(picture: Chunk<'a>, size: Size, alpha: Option<&[u8]>) -> Result<Self, Cause> {
        let mut head = extended_head(size, ALPHA_FLAG);
        if let Some(alpha) = alpha {
            let len = u32::try_from(alpha.len())?.to_le_bytes();
            let padding = &[0][..alpha.len() % 2];
            head = memory::joined(&[&head, b"ALPH", &len, alpha, padding])?;
        }
        Ok(Self { head, picture })
    }

    /// An animation of this one frame.
    pub fn first_frame(frame: Chunk<'a>, canvas: Size, flags: u8) -> Self {
        let mut head = extended_head(canvas, flags & (ALPHA_FLAG | ANIMATION_FLAG));
        head.extend(b"ANIM\x06\0\0\0\0\0\0\0\0\0");
        Self {
            head,
            picture: frame,
        }
    }

    /// The size that the picture itself gives.
    pub fn size(&self) -> Result<Size, Cause> {
        let start = self.file(PICTURE_HEADER_BYTES.min(self.picture.contents.len()), 0)?;
        let (width, height) = WebPDecoder::new(Cursor::new(start))?.dimensions();
        Ok(pixels::size(width, height))
    }

    pub fn decode_colors(&self, size: Size) -> Result<Decoded, Cause> {
        let image = self.decode(size, |samples, channels| {
            pixels::from_bytes(size, samples, channels)
        })?;
        Ok(Decoded::opaque(image, self.flaw()))
    }

    /// For a bare file whose flags say that it has alpha.
    pub fn decode_with_alpha(&self, size: Size) -> Result<Decoded, Cause> {
        Decoded::from_rgba(
            &self.decode(size, |samples, _| pixels::image(size, samples))?,
            self.flaw(),
        )
    }

    fn flaw(&self) -> Option<Flaw> {
        (!self.picture.is_whole()).then_some(Flaw::CutShort)
    }

    /// `to_image` is given the decoder's samples, and how many a pixel has.
    fn decode<P: Pixel<Subpixel = u8>>(
        &self,
        size: Size,
        to_image: impl Fn(Vec<u8>, usize) -> Result<ImageBuffer<P, Vec<u8>>, Cause>,
    ) -> Result<ImageBuffer<P, Vec<u8>>, Cause> {
        let decode_file = |file: Vec<u8>| {
            let mut decoder = WebPDecoder::new(Cursor::new(file))?;
            let channels = if decoder.has_alpha() { 4 } else { 3 };
            let mut samples = memory::zeroed(size.area() * channels)?;
            decoder.read_image(&mut samples)?;
            to_image(samples, channels)
        };
        if self.picture.is_whole() {
            return decode_file(self.file(self.picture.len, 0)?);
        }
        // Made-up bytes are not compressed, so it takes more of them than the file had.
        let bytes_per_pixel = if self.picture.name == b"VP8L" { 4 } else { 1 };
        let len = self.picture.contents.len() + bytes_per_pixel * size.area();
        salvage::rows_before_the_cut(|filler| decode_file(self.file(len, filler)?))
    }

    /// The bare file, with the picture's chunk cut or filled up to `len` bytes.
    fn file(&self, len: usize, filler: u8) -> Result<Vec<u8>, Cause> {
        let Chunk { name, contents, .. } = self.picture;
        let len_field = u32::try_from(len.max(self.picture.len))?.to_le_bytes();
        let kept = &contents[..len.min(contents.len())];
        salvage::filled_up(
            &[&self.head, name, &len_field, kept],
            filler,
            len - kept.len(),
        )
    }
}

/// The start of a file that has flags, and a canvas of at least one pixel.
fn extended_head(canvas: Size, flags: u8) -> Vec<u8> {
    let mut head = [BARE_START, b"VP8X\x0a\0\0\0", &[flags, 0, 0, 0]].concat();
    for side in [canvas.width, canvas.height] {
        head.extend(&(side as u32 - 1).to_le_bytes()[..3]);
    }
    head
}
