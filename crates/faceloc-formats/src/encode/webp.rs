//! Lossless WebP, still and animated. The encoder codes the pictures, and the chunks round them are
//! written here.

use std::io::{Seek, SeekFrom, Write};

use image::codecs::webp::WebPEncoder;

use super::buffer::FallibleBuffer;
use super::error::{Result, WriteError};
use super::frame::{ChangedPart, Clock, Timing};
use super::picture::Tags;
use super::samples::{Canvas, Samples};

/// The flags in the chunk `VP8X`.
const HAS_PROFILE: u8 = 0x20;
const HAS_ALPHA: u8 = 0x10;
const HAS_XMP: u8 = 0x04;
const IS_ANIMATED: u8 = 0x02;

/// A frame with this flag replaces what is under it, even where it is transparent.
const DOES_NOT_BLEND: u8 = 2;

/// What comes before a file's first chunk.
const FILE_HEADER: &[u8] = b"RIFF\0\0\0\0WEBP";
/// The header's field for the length of all that follows it. It is filled in at the end.
const LENGTH_FIELD: std::ops::Range<u64> = 4..8;

const TICKS_PER_SECOND: u16 = 1000;

/// A frame's delay has three bytes.
const MOST_TICKS: u32 = (1 << 24) - 1;

pub fn write_still(mut to: impl Write + Seek, samples: &Samples<'_>, tags: &Tags) -> Result<()> {
    let plain_file = plain_file(samples)?;
    if samples.canvas.profile.is_none() && tags.xmp.is_none() {
        return Ok(to.write_all(&plain_file)?);
    }
    start(&mut to, &samples.canvas, tags, 0)?;
    to.write_all(&plain_file[FILE_HEADER.len()..])?;
    end(to, tags.xmp.as_deref())
}

pub struct WebPWriter<W> {
    to: W,
    xmp: Option<String>,
    clock: Clock,
}

impl<W: Write + Seek> WebPWriter<W> {
    pub fn new(mut to: W, canvas: &Canvas, tags: &Tags, timing: Timing) -> Result<Self> {
        start(&mut to, canvas, tags, IS_ANIMATED)?;
        let background = [0; 4];
        let plays = u16::try_from(timing.plays).unwrap_or(u16::MAX);
        write_chunk(&mut to, b"ANIM", &[&background, &plays.to_le_bytes()])?;
        Ok(Self {
            to,
            xmp: tags.xmp.clone(),
            clock: Clock::new(TICKS_PER_SECOND),
        })
    }

    /// Adds a frame. The part has to start at even coordinates.
    pub fn add(&mut self, part: &ChangedPart<'_>) -> Result<()> {
        let Canvas { width, height, .. } = part.samples.canvas;
        let ticks = self.clock.ticks(part.delay).min(MOST_TICKS);
        let fields = [part.left / 2, part.top / 2, width - 1, height - 1, ticks].map(three_bytes);
        let picture = &plain_file(&part.samples)?[FILE_HEADER.len()..];
        let contents = [fields.as_flattened(), &[DOES_NOT_BLEND], picture];
        write_chunk(&mut self.to, b"ANMF", &contents)
    }

    pub fn finish(self) -> Result<()> {
        end(self.to, self.xmp.as_deref())
    }
}

/// A file of one chunk, which holds these samples.
fn plain_file(samples: &Samples<'_>) -> Result<Vec<u8>> {
    let canvas = &samples.canvas;
    let color = canvas.channels.color_type();
    let mut file = FallibleBuffer::default();
    let encoder = WebPEncoder::new_lossless(&mut file);
    encoder.encode(&samples.values, canvas.width, canvas.height, color)?;
    Ok(file.into_bytes())
}

/// Writes all that comes before the pictures.
fn start(to: &mut impl Write, canvas: &Canvas, tags: &Tags, mut flags: u8) -> Result<()> {
    if canvas.profile.is_some() {
        flags |= HAS_PROFILE;
    }
    if canvas.has_alpha() {
        flags |= HAS_ALPHA;
    }
    if tags.xmp.is_some() {
        flags |= HAS_XMP;
    }
    let size = [canvas.width - 1, canvas.height - 1].map(three_bytes);
    to.write_all(FILE_HEADER)?;
    write_chunk(to, b"VP8X", &[&[flags, 0, 0, 0], size.as_flattened()])?;
    if let Some(profile) = &canvas.profile {
        write_chunk(to, b"ICCP", &[profile])?;
    }
    Ok(())
}

/// Writes all that comes after the pictures, and then the file's length.
fn end(mut to: impl Write + Seek, xmp: Option<&str>) -> Result<()> {
    if let Some(xmp) = xmp {
        write_chunk(&mut to, b"XMP ", &[xmp.as_bytes()])?;
    }
    let len = length_field(to.stream_position()? - LENGTH_FIELD.end)?;
    to.seek(SeekFrom::Start(LENGTH_FIELD.start))?;
    Ok(to.write_all(&len)?)
}

/// Writes a chunk whose contents are these parts, one after the other.
fn write_chunk(to: &mut impl Write, name: &[u8; 4], parts: &[&[u8]]) -> Result<()> {
    let len: u64 = parts.iter().map(|part| part.len() as u64).sum();
    to.write_all(name)?;
    to.write_all(&length_field(len)?)?;
    for part in parts {
        to.write_all(part)?;
    }
    // Chunks start at even places.
    if !len.is_multiple_of(2) {
        to.write_all(&[0])?;
    }
    Ok(())
}

fn length_field(len: u64) -> Result<[u8; 4]> {
    match u32::try_from(len) {
        Ok(len) => Ok(len.to_le_bytes()),
        Err(_) => Err(WriteError::DoesNotFit("a WebP holds at most 4 GiB")),
    }
}

fn three_bytes(number: u32) -> [u8; 3] {
    let [low, middle, high, _] = number.to_le_bytes();
    [low, middle, high]
}
