//! Lossless WebP, still and animated. The encoder codes the pictures, and the chunks round them are written here.

use std::io::{Seek, SeekFrom, Write};

use super::error::{Result, WriteError};
use image::codecs::webp::WebPEncoder;

use super::animation::{Clock, Patch, Timing};
use super::{FallibleBuffer, Pixels, Tags};

/// The flags in `VP8X`.
const HAS_PROFILE: u8 = 0x20;
const HAS_ALPHA: u8 = 0x10;
const HAS_XMP: u8 = 0x04;
const IS_ANIMATED: u8 = 0x02;

/// A frame with this flag replaces what is under it, also where it is transparent.
const DOES_NOT_BLEND: u8 = 2;

/// What comes before a file's first chunk. Its length is filled in at the end.
const FILE_HEADER: &[u8] = b"RIFF\0\0\0\0WEBP";

const LARGEST_NUMBER: u32 = (1 << 24) - 1;

pub fn write_still(mut to: impl Write + Seek, pixels: &Pixels<'_>, tags: &Tags) -> Result<()> {
    let plain_file = coded(pixels)?;
    if pixels.profile.is_none() && tags.xmp.is_none() {
        return Ok(to.write_all(&plain_file)?);
    }
    start(&mut to, pixels, tags, 0)?;
    to.write_all(&plain_file[FILE_HEADER.len()..])?;
    end(to, tags.xmp.as_deref())
}

pub struct Frames<W> {
    to: W,
    xmp: Option<String>,
    clock: Clock,
}

impl<W: Write + Seek> Frames<W> {
    /// `canvas` gives the size and the colours. Its values are not used.
    pub fn new(mut to: W, canvas: &Pixels<'_>, tags: &Tags, timing: Timing) -> Result<Self> {
        start(&mut to, canvas, tags, IS_ANIMATED)?;
        let background = [0; 4];
        let plays = u16::try_from(timing.plays).unwrap_or(u16::MAX);
        write_chunk(&mut to, b"ANIM", &[&background, &plays.to_le_bytes()])?;
        Ok(Self {
            to,
            xmp: tags.xmp.clone(),
            clock: Clock::new(1000),
        })
    }

    /// The patch starts at even coordinates.
    pub fn add(&mut self, patch: &Patch<'_>) -> Result<()> {
        let Patch {
            left,
            top,
            pixels,
            delay,
        } = patch;
        let milliseconds = self.clock.ticks(*delay).min(LARGEST_NUMBER);
        let numbers = [
            left / 2,
            top / 2,
            pixels.width - 1,
            pixels.height - 1,
            milliseconds,
        ]
        .map(three_bytes);
        let picture = &coded(pixels)?[FILE_HEADER.len()..];
        write_chunk(
            &mut self.to,
            b"ANMF",
            &[numbers.as_flattened(), &[DOES_NOT_BLEND], picture],
        )
    }

    pub fn finish(self) -> Result<()> {
        end(self.to, self.xmp.as_deref())
    }
}

/// A file of one chunk, which holds these pixels.
fn coded(pixels: &Pixels<'_>) -> Result<Vec<u8>> {
    let mut file = FallibleBuffer::default();
    let encoder = WebPEncoder::new_lossless(&mut file);
    encoder.encode(&pixels.values, pixels.width, pixels.height, pixels.color)?;
    Ok(file.into_bytes())
}

/// Writes all that comes before the pictures.
fn start(to: &mut impl Write, pixels: &Pixels<'_>, tags: &Tags, mut flags: u8) -> Result<()> {
    if pixels.profile.is_some() {
        flags |= HAS_PROFILE;
    }
    if pixels.has_alpha() {
        flags |= HAS_ALPHA;
    }
    if tags.xmp.is_some() {
        flags |= HAS_XMP;
    }
    to.write_all(FILE_HEADER)?;
    write_chunk(
        to,
        b"VP8X",
        &[
            &[flags, 0, 0, 0],
            &three_bytes(pixels.width - 1),
            &three_bytes(pixels.height - 1),
        ],
    )?;
    pixels
        .profile
        .as_ref()
        .map_or(Ok(()), |profile| write_chunk(to, b"ICCP", &[profile]))
}

fn end(mut to: impl Write + Seek, xmp: Option<&str>) -> Result<()> {
    if let Some(xmp) = xmp {
        write_chunk(&mut to, b"XMP ", &[xmp.as_bytes()])?;
    }
    let len = u32::try_from(to.stream_position()? - 8)
        .map_err(|_| WriteError::DoesNotFit("a WebP holds at most 4 GiB"))?;
    to.seek(SeekFrom::Start(4))?;
    Ok(to.write_all(&len.to_le_bytes())?)
}

fn write_chunk(to: &mut impl Write, name: &[u8; 4], parts: &[&[u8]]) -> Result<()> {
    let len: usize = parts.iter().map(|part| part.len()).sum();
    to.write_all(name)?;
    to.write_all(
        &u32::try_from(len)
            .map_err(|_| WriteError::DoesNotFit("a WebP holds at most 4 GiB"))?
            .to_le_bytes(),
    )?;
    parts.iter().try_for_each(|part| to.write_all(part))?;
    // Chunks start at even places.
    Ok(to.write_all(&[0][..len % 2])?)
}

fn three_bytes(number: u32) -> [u8; 3] {
    let [low, middle, high, _] = number.to_le_bytes();
    [low, middle, high]
}
