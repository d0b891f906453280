//! How a page's pixels are stored. Its strips or tiles are called chunks.

use faceloc_tensor::Size;

use super::alpha::AlphaSample;
use super::color::ColorSpace;
use super::compression::Compression;
use super::samples::{Predictor, RowCoding};
use super::tags;
use crate::decode::depth::Sample;
use crate::error::Cause;
use crate::ifd::{Directory, Values};

/// A tile may be larger than its image. It may have four times the image's pixels, or four times
/// this many if that is more.
const MOST_SPARE_TILE_PIXELS: usize = 1 << 26;

/// The planar configuration in which each sample has chunks of its own.
const SEPARATE_PLANES: usize = 2;

/// The formats of a sample.
const UNSIGNED: usize = 1;
const SIGNED: usize = 2;
const FLOAT: usize = 3;
const UNDEFINED: usize = 4;
const COMPLEX_INTEGER: usize = 5;
const COMPLEX_FLOAT: usize = 6;

pub struct Layout<'a> {
    pub directory: Directory<'a>,
    pub size: Size,
    pub chunk_size: Size,
    pub color: ColorSpace,
    pub sample: Sample,
    /// The samples of a pixel within a chunk, with alpha and other extras. A plane has one.
    pub samples_per_pixel: usize,
    /// How many planes hold the colour.
    pub planes: usize,
    pub is_planar: bool,
    pub alpha: Option<AlphaSample>,
    /// The size of the blocks whose pixels share one Cb and one Cr, if the page has such blocks.
    pub block: Option<Size>,
    pub compression: Compression,
    predictor: Predictor,
    offsets: Values<'a>,
    byte_counts: Values<'a>,
}

impl<'a> Layout<'a> {
    pub fn of(directory: Directory<'a>) -> Result<Self, Cause> {
        if !directory.has_all_tags() {
            return Err("it is cut short within its directory, which describes the pixels".into());
        }
        let size =
            size_in(&directory, tags::IMAGE_WIDTH, tags::IMAGE_LENGTH).ok_or("it has no size")?;
        let chunk_size = chunk_size(&directory, size)?;
        let compression = Compression::of(&directory)?;
        let samples = directory.get(tags::SAMPLES_PER_PIXEL).unwrap_or(1);
        let color = ColorSpace::of(&directory, samples, compression)?;
        let sample = sample_for(&directory, color, samples)?;
        let is_planar = directory.get(tags::PLANAR_CONFIGURATION) == Some(SEPARATE_PLANES);
        let block = block(&directory, color, compression);
        let alpha = match block {
            Some(_) => None,
            None => AlphaSample::of(&directory, color.channels(), samples),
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
            offsets: either(&directory, tags::TILE_OFFSETS, tags::STRIP_OFFSETS)?,
            byte_counts: either(&directory, tags::TILE_BYTE_COUNTS, tags::STRIP_BYTE_COUNTS)?,
        };
        let is_plain = !is_planar && sample.bits() == 8 && layout.predictor == Predictor::None;
        if block.is_some() && !is_plain {
            let cause = "subsampled colour is supported only with 8 bits, \
                         in one plane and with no predictor";
            return Err(cause.into());
        }
        compression.check(sample.bits(), layout.samples_per_pixel)?;
        Ok(layout)
    }

    pub fn row_coding(&self) -> RowCoding {
        RowCoding {
            sample: self.sample,
            samples_per_pixel: self.samples_per_pixel,
            predictor: self.predictor,
            is_little_endian: self.directory.is_little_endian(),
        }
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

    /// Where a chunk starts in the file.
    pub fn offset(&self, chunk: usize) -> Option<usize> {
        self.offsets.get(chunk)
    }

    /// Whether a chunk is left out on purpose, as maps leave out those in which there is nothing.
    pub fn is_left_out(&self, chunk: usize) -> bool {
        self.offset(chunk) == Some(0) && self.byte_counts.get(chunk) == Some(0)
    }

    /// A chunk's bytes, as far as the file goes.
    pub fn stored(&self, chunk: usize) -> &'a [u8] {
        let file = self.directory.file;
        let rest = self
            .offset(chunk)
            .and_then(|offset| file.get(offset..))
            .unwrap_or_default();
        // Some writers give no counts, or wrong ones where nothing is compressed.
        match self.byte_counts.get(chunk) {
            Some(count @ 1..) if self.compression != Compression::None => {
                &rest[..count.min(rest.len())]
            }
            _ => rest,
        }
    }

    /// Whether the file ends before this chunk does.
    pub fn is_cut_short(&self, chunk: usize) -> bool {
        match (self.offset(chunk), self.byte_counts.get(chunk)) {
            (Some(offset), Some(count)) => offset.saturating_add(count) > self.directory.file.len(),
            _ => false,
        }
    }

    pub fn has_all_chunks(&self) -> bool {
        !(0..self.listed_chunks()).any(|chunk| self.is_cut_short(chunk))
    }

    /// The decompressed bytes of a chunk's row of pixels, or of its row of blocks.
    pub fn row_len(&self) -> usize {
        let width = self.chunk_size.width;
        match self.block {
            Some(block) => width.div_ceil(block.width) * block_len(block),
            None => (width * self.samples_per_pixel * self.sample.bits() as usize).div_ceil(8),
        }
    }

    /// The memory for decoding: a few rows, and for some compressions a chunk or a window on it.
    pub fn decoder_bytes(&self) -> usize {
        let chunk_len = self.row_len().saturating_mul(self.chunk_size.height);
        let longest_count = self.byte_counts.iter().max().unwrap_or(usize::MAX);
        let longest_stored = longest_count.min(self.directory.file.len());
        let rows = 2 * self.row_len() + 4 * self.chunk_size.width;
        self.compression
            .working_bytes(chunk_len, longest_stored)
            .saturating_add(rows)
    }
}

/// The bytes of a block of subsampled colour: its pixels' Y, and then one Cb and one Cr.
pub fn block_len(block: Size) -> usize {
    block.area() + 2
}

/// A tag's value, if that fits the side of an image.
fn side(directory: &Directory<'_>, tag: u16) -> Option<usize> {
    directory.get(tag).filter(|&side| side <= u32::MAX as usize)
}

fn size_in(directory: &Directory<'_>, width_tag: u16, height_tag: u16) -> Option<Size> {
    Some(Size::new(
        side(directory, width_tag)?,
        side(directory, height_tag)?,
    ))
}

fn chunk_size(directory: &Directory<'_>, image: Size) -> Result<Size, Cause> {
    let strip_height = match side(directory, tags::ROWS_PER_STRIP) {
        None | Some(0) => image.height,
        Some(rows) => rows.min(image.height),
    };
    let tile = size_in(directory, tags::TILE_WIDTH, tags::TILE_LENGTH);
    let size = tile.unwrap_or(Size::new(image.width, strip_height));
    if size.area() == 0 || size.area() / 4 > image.area().max(MOST_SPARE_TILE_PIXELS) {
        let Size { width, height } = size;
        return Err(format!("its strips or tiles are {width}×{height} pixels").into());
    }
    Ok(size)
}

/// The values of the tag for tiles, or those of the tag for strips if the page has no tiles.
fn either<'a>(
    directory: &Directory<'a>,
    tile_tag: u16,
    strip_tag: u16,
) -> Result<Values<'a>, Cause> {
    let of_tiles = directory.values(tile_tag)?;
    if of_tiles.is_empty() {
        return directory.values(strip_tag);
    }
    Ok(of_tiles)
}

/// The type of a pixel's `samples`, if those can make a colour in this colour space.
fn sample_for(
    directory: &Directory<'_>,
    color: ColorSpace,
    samples: usize,
) -> Result<Sample, Cause> {
    let sample = match stored_sample(directory)? {
        // This colour space says for itself which channels have a sign.
        Sample::Signed(bits) if color == ColorSpace::Lab => Sample::Unsigned(bits),
        sample => sample,
    };
    let is_possible_count = (color.channels()..=u16::MAX.into()).contains(&samples);
    if !is_possible_count || !color.takes(sample) {
        let bits = sample.bits();
        return Err(format!("{samples} samples of {bits} bits do not fit its colour space").into());
    }
    Ok(sample)
}

fn stored_sample(directory: &Directory<'_>) -> Result<Sample, Cause> {
    let format = common_value(directory, tags::SAMPLE_FORMAT)?;
    let bits = common_value(directory, tags::BITS_PER_SAMPLE)?;
    match (format, bits) {
        (UNSIGNED | UNDEFINED, 1..=32 | 64) => Ok(Sample::Unsigned(bits as u32)),
        (SIGNED, 2..=32 | 64) => Ok(Sample::Signed(bits as u32)),
        (FLOAT, 16 | 32 | 64) => Ok(Sample::Float(bits as u32)),
        (FLOAT, _) => Err(format!("floats of {bits} bits are not supported").into()),
        (COMPLEX_INTEGER | COMPLEX_FLOAT, _) => {
            Err("complex numbers are not supported as samples".into())
        }
        _ => Err(format!("samples of {bits} bits in format {format} are not supported").into()),
    }
}

/// The value that a tag gives to all of a pixel's samples. Without the tag, that is 1.
fn common_value(directory: &Directory<'_>, tag: u16) -> Result<usize, Cause> {
    let values = directory.values(tag)?;
    let first = values.get(0).unwrap_or(1);
    if values.iter().any(|value| value != first) {
        return Err("samples of different types within a pixel are not supported".into());
    }
    Ok(first)
}

fn block(directory: &Directory<'_>, color: ColorSpace, compression: Compression) -> Option<Size> {
    // A JPEG's decoder spreads the colour over the pixels itself.
    if color != ColorSpace::YCbCr || compression.is_jpeg() {
        return None;
    }
    let sides = directory
        .values(tags::YCBCR_SUBSAMPLING)
        .unwrap_or_default();
    match sides.get(0).zip(sides.get(1)) {
        Some((1, 1)) => None,
        Some((width @ (1 | 2 | 4), height @ (1 | 2 | 4))) => Some(Size::new(width, height)),
        // This is the standard's default.
        _ => Some(Size::new(2, 2)),
    }
}
