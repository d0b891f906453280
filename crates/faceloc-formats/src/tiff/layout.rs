//! How a page's pixels are stored. Its strips or tiles are called chunks.

use faceloc_tensor::Size;

use super::alpha::AlphaSample;
use super::color::Color;
use super::compression::Compression;
use super::samples::Predictor;
use super::tags;
use crate::Cause;
use crate::depth::Sample;
use crate::ifd::{Directory, Values};

/// A tile may be larger than its image, but not without end.
const MOST_SPARE_TILE_PIXELS: usize = 1 << 26;

pub struct Layout<'a> {
    pub directory: Directory<'a>,
    pub size: Size,
    pub chunk_size: Size,
    pub color: Color,
    pub sample: Sample,
    /// The samples of a pixel within a chunk, with alpha and other extras. In planes, that is one.
    pub samples_per_pixel: usize,
    /// The planes that hold the colour.
    pub planes: usize,
    pub is_planar: bool,
    pub alpha: Option<AlphaSample>,
    /// The pixels that share one Cb and one Cr, where they are stored as such blocks.
    pub block: Option<Size>,
    pub compression: Compression,
    pub predictor: Predictor,
    offsets: Values<'a>,
    byte_counts: Values<'a>,
}

impl<'a> Layout<'a> {
    pub fn of(directory: Directory<'a>) -> Result<Self, Cause> {
        if !directory.has_all_tags() {
            return Err("it is cut short within its directory, which describes the pixels".into());
        }
        let side = |tag| directory.get(tag).filter(|&side| side <= u32::MAX as usize);
        let (width, height) = side(tags::IMAGE_WIDTH)
            .zip(side(tags::IMAGE_LENGTH))
            .ok_or("it has no size")?;
        let size = Size::new(width, height);
        let chunk_size = match side(tags::TILE_WIDTH).zip(side(tags::TILE_LENGTH)) {
            Some((width, height)) => Size::new(width, height),
            None => Size::new(
                width,
                side(tags::ROWS_PER_STRIP)
                    .filter(|&rows| rows > 0)
                    .unwrap_or(height)
                    .min(height),
            ),
        };
        if chunk_size.area() == 0 || chunk_size.area() / 4 > size.area().max(MOST_SPARE_TILE_PIXELS)
        {
            return Err(format!(
                "its strips or tiles are {}×{} pixels",
                chunk_size.width, chunk_size.height
            )
            .into());
        }

        let compression = Compression::of(&directory)?;
        let samples = directory.get(tags::SAMPLES_PER_PIXEL).unwrap_or(1);
        let color = Color::of(&directory, samples, compression)?;
        let sample = match sample(&directory)? {
            // This colour space says for itself which channels have a sign.
            Sample::Signed(bits) if color == Color::Lab => Sample::Unsigned(bits),
            sample => sample,
        };
        if !(color.channels()..=u16::MAX.into()).contains(&samples) || !color.takes(sample) {
            return Err(format!(
                "{samples} samples of {} bits do not fit its colour space",
                sample.bits()
            )
            .into());
        }
        let is_planar = directory.get(tags::PLANAR_CONFIGURATION) == Some(2);
        let either = |tile_tag, strip_tag| match directory.values(tile_tag)? {
            values if values.len() > 0 => Ok(values),
            _ => directory.values(strip_tag),
        };
        let block = block(&directory, color, compression);
        let alpha = if block.is_some() {
            None
        } else {
            AlphaSample::of(&directory, color.channels(), samples)
        };
        let layout = Self {
            directory,
            size,
            chunk_size,
            color,
            sample,
            samples_per_pixel: if is_planar { 1 } else { samples },
            planes: if is_planar { color.channels() } else { 1 },
            is_planar,
            alpha,
            block,
            compression,
            predictor: Predictor::of(&directory, sample, compression)?,
            offsets: either(tags::TILE_OFFSETS, tags::STRIP_OFFSETS)?,
            byte_counts: either(tags::TILE_BYTE_COUNTS, tags::STRIP_BYTE_COUNTS)?,
        };
        if layout.block.is_some()
            && (is_planar || sample.bits() != 8 || layout.predictor != Predictor::None)
        {
            return Err("subsampled colour is supported only with 8 bits, in one plane and with no predictor".into());
        }
        compression.check(&layout)?;
        Ok(layout)
    }

    pub fn chunks_across(&self) -> usize {
        self.size.width.div_ceil(self.chunk_size.width)
    }

    pub fn chunks_per_plane(&self) -> usize {
        self.chunks_across() * self.size.height.div_ceil(self.chunk_size.height)
    }

    /// How many chunks the directory lists.
    pub fn listed_chunks(&self) -> usize {
        self.offsets.len()
    }

    pub fn offset(&self, chunk: usize) -> Option<usize> {
        self.offsets.get(chunk)
    }

    /// Maps leave out the chunks in which there is nothing.
    pub fn is_left_out(&self, chunk: usize) -> bool {
        self.offsets.get(chunk) == Some(0) && self.byte_counts.get(chunk) == Some(0)
    }

    /// A chunk's bytes, as far as the file goes.
    pub fn stored(&self, chunk: usize) -> &'a [u8] {
        let rest = self
            .offsets
            .get(chunk)
            .and_then(|offset| self.directory.file.get(offset..))
            .unwrap_or_default();
        // Some writers give no counts, or wrong ones where nothing is compressed.
        let count = self
            .byte_counts
            .get(chunk)
            .filter(|&count| count > 0 && self.compression != Compression::None);
        &rest[..count.unwrap_or(usize::MAX).min(rest.len())]
    }

    /// Whether the file ends before this chunk does.
    pub fn is_cut_short(&self, chunk: usize) -> bool {
        let place = self.offsets.get(chunk).zip(self.byte_counts.get(chunk));
        place
            .is_some_and(|(offset, count)| offset.saturating_add(count) > self.directory.file.len())
    }

    pub fn has_all_chunks(&self) -> bool {
        !(0..self.listed_chunks()).any(|chunk| self.is_cut_short(chunk))
    }

    /// The decompressed bytes of a chunk's row of pixels, or of its row of blocks.
    pub fn row_len(&self) -> usize {
        match self.block {
            Some(block) => self.chunk_size.width.div_ceil(block.width) * (block.area() + 2),
            None => (self.chunk_size.width * self.samples_per_pixel * self.sample.bits() as usize)
                .div_ceil(8),
        }
    }

    /// A few rows, and for some compressions a whole chunk or a window on it.
    pub fn decoder_bytes(&self) -> usize {
        let chunk_len = self.row_len().saturating_mul(self.chunk_size.height);
        let longest_stored = self
            .byte_counts
            .iter()
            .max()
            .unwrap_or(usize::MAX)
            .min(self.directory.file.len());
        let rows = 2 * self.row_len() + 4 * self.chunk_size.width;
        self.compression
            .working_bytes(chunk_len, longest_stored)
            .saturating_add(rows)
    }
}

fn sample(directory: &Directory<'_>) -> Result<Sample, Cause> {
    let shared = |tag| -> Result<usize, Cause> {
        let values = directory.values(tag)?;
        let first = values.get(0).unwrap_or(1);
        if values.iter().any(|value| value != first) {
            return Err("samples of different types within a pixel are not supported".into());
        }
        Ok(first)
    };
    match (shared(tags::SAMPLE_FORMAT)?, shared(tags::BITS_PER_SAMPLE)?) {
        // 4 is a format left undefined.
        (1 | 4, bits @ (1..=32 | 64)) => Ok(Sample::Unsigned(bits as u32)),
        (2, bits @ (2..=32 | 64)) => Ok(Sample::Signed(bits as u32)),
        (3, bits @ (16 | 32 | 64)) => Ok(Sample::Float(bits as u32)),
        (3, bits) => Err(format!("floats of {bits} bits are not supported").into()),
        (5 | 6, _) => Err("complex numbers are not supported as samples".into()),
        (format, bits) => {
            Err(format!("samples of {bits} bits in format {format} are not supported").into())
        }
    }
}

fn block(directory: &Directory<'_>, color: Color, compression: Compression) -> Option<Size> {
    // A JPEG's decoder spreads its colour itself.
    if color != Color::YCbCr || matches!(compression, Compression::Jpeg | Compression::OldJpeg) {
        return None;
    }
    let sides = directory
        .values(tags::YCBCR_SUBSAMPLING)
        .unwrap_or_default();
    match sides.get(0).zip(sides.get(1)) {
        Some((1, 1)) => None,
        Some((width @ (1 | 2 | 4), height @ (1 | 2 | 4))) => Some(Size::new(width, height)),
        _ => Some(Size::new(2, 2)),
    }
}
