//! Puts a page together, one row of one chunk at a time. Damage costs only the rest of its chunk.

use std::io::{self, Read};
use std::ops::Range;

use faceloc_tensor::Size;
use image::RgbImage;

use super::alpha::AlphaPlane;
use super::chunk::{self, ChunkRows};
use super::color::{self, BLACK_INK, ColorSpace};
use super::compression::Compression;
use super::layout::{Layout, block_len};
use super::{samples, tags};
use crate::decode::depth::{self, Sample, Scale};
use crate::decode::inks::InkTable;
use crate::decoded::{Decoded, Purpose};
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::{memory, pixels};

/// The part of the image that a chunk covers.
#[derive(Clone, Copy)]
struct Place {
    plane: usize,
    left: usize,
    top: usize,
    size: Size,
}

/// A page while it is being put together.
struct PageReader<'a> {
    layout: &'a Layout<'a>,
    scale: &'a mut Scale,
    palette: Vec<[u8; 3]>,
    image: RgbImage,
    alpha: Option<AlphaPlane>,
    inks: Option<Inks>,
    /// Whether any row has been read.
    has_pixels: bool,
    flaw: Option<Flaw>,
}

/// What a page needs for its inks to be converted by their profile.
struct Inks {
    table: InkTable,
    /// The black of each pixel, which is kept apart until the conversion.
    black: Vec<u8>,
}

impl Inks {
    fn of(layout: &Layout<'_>) -> Result<Option<Self>, Cause> {
        let Some(table) = InkTable::of(layout.directory.bytes(tags::ICC_PROFILE)) else {
            return Ok(None);
        };
        let black = memory::zeroed(layout.size.area())?;
        Ok(Some(Self { table, black }))
    }

    /// Converts an image that holds the light which cyan, magenta and yellow let through.
    fn convert(&self, image: &mut RgbImage) {
        for (pixel, &black) in image.pixels_mut().zip(&self.black) {
            let [cyan, magenta, yellow] = pixel.0.map(|light| u8::MAX - light);
            pixel.0 = self.table.rgb([cyan, magenta, yellow, black]);
        }
    }
}

pub fn decode(layout: &Layout<'_>, purpose: Purpose) -> Result<Decoded, Cause> {
    let read = |scale: &mut Scale| PageReader::new(layout, purpose, scale)?.read();
    if layout.color.is_light() {
        depth::with_fitting_scale(layout.sample, read)
    } else {
        read(&mut Scale::nominal(layout.sample))
    }
}

impl<'a> PageReader<'a> {
    fn new(layout: &'a Layout<'a>, purpose: Purpose, scale: &'a mut Scale) -> Result<Self, Cause> {
        let palette = match layout.color {
            ColorSpace::Palette => color::palette(&layout.directory)?,
            _ => Vec::new(),
        };
        let mut image: RgbImage = pixels::black(layout.size)?;
        let black = layout.color.black();
        if black != [0; 3] {
            image.as_chunks_mut().0.fill(black);
        }
        let mut alpha = None;
        let mut inks = None;
        if purpose == Purpose::Copy {
            if layout.alpha.is_some() {
                alpha = Some(AlphaPlane::new(layout.size, layout.sample)?);
            }
            if layout.color == ColorSpace::Cmyk {
                inks = Inks::of(layout)?;
            }
        }
        Ok(Self {
            layout,
            scale,
            palette,
            image,
            alpha,
            inks,
            has_pixels: false,
            flaw: None,
        })
    }

    fn read(mut self) -> Result<Decoded, Cause> {
        let layout = self.layout;
        let result = if layout.compression == Compression::OldJpeg {
            let whole = Place {
                plane: 0,
                left: 0,
                top: 0,
                size: layout.size,
            };
            self.read_rows(chunk::open_old_jpeg(layout)?, whole)
        } else {
            self.read_chunks()
        };
        if let Err(cause) = result {
            if !self.has_pixels || memory::is_shortage(&cause) {
                return Err(cause);
            }
            self.flaw = Some(Flaw::Damaged);
        }
        self.finish()
    }

    fn finish(mut self) -> Result<Decoded, Cause> {
        let layout = self.layout;
        layout.color.finish(self.image.as_chunks_mut().0);
        if let Some(inks) = &self.inks {
            inks.convert(&mut self.image);
        }
        let mut decoded = Decoded {
            image: self.image,
            alpha: self.alpha.map(AlphaPlane::finish).transpose()?,
            flaw: self.flaw,
        };
        let is_associated = layout.alpha.is_some_and(|alpha| alpha.is_associated);
        if is_associated && layout.color.can_be_divided_by_alpha() {
            decoded.divide_by_alpha();
        }
        Ok(decoded)
    }

    /// Reads all chunks. It goes on after a damaged one, and returns the first error at the end.
    fn read_chunks(&mut self) -> Result<(), Cause> {
        let listed = self.layout.listed_chunks();
        let mut first_error: Option<Cause> = None;
        for chunks in self.wanted_chunks() {
            if listed < chunks.end {
                first_error.get_or_insert("it lists too few strips or tiles".into());
            }
            for chunk in chunks.start..chunks.end.min(listed) {
                let Err(cause) = self.read_chunk(chunk) else {
                    continue;
                };
                if memory::is_shortage(&cause) {
                    return Err(cause);
                }
                first_error.get_or_insert(cause);
            }
        }
        first_error.map_or(Ok(()), Err)
    }

    /// The chunks that hold the colours, and those that hold nothing but wanted alpha.
    fn wanted_chunks(&self) -> [Range<usize>; 2] {
        let per_plane = self.layout.chunks_per_plane();
        let of_colors = 0..self.layout.planes * per_plane;
        let of_alpha = match self.alpha_plane() {
            Some(plane) if self.layout.is_planar => plane * per_plane..(plane + 1) * per_plane,
            _ => 0..0,
        };
        [of_colors, of_alpha]
    }

    fn read_chunk(&mut self, chunk: usize) -> Result<(), Cause> {
        if self.layout.is_left_out(chunk) {
            return Ok(());
        }
        let place = self.place(chunk);
        let rows = chunk::open(self.layout, chunk, place.size.height)?;
        let has_made_up_rows = rows.flaw.is_some();
        let result = self.read_rows(rows, place);

        // Garbled alpha would uncover what was erased. The rows before a cut are sound.
        let is_garbled = has_made_up_rows || (result.is_err() && !self.layout.is_cut_short(chunk));
        if is_garbled
            && self.alpha_plane() == Some(place.plane)
            && let Some(alpha) = &mut self.alpha
        {
            alpha.clear(place.left, place.top, place.size);
        }
        result
    }

    /// The plane whose chunks hold the alpha, if that is wanted.
    fn alpha_plane(&self) -> Option<usize> {
        match self.layout.alpha {
            Some(_) if self.alpha.is_none() => None,
            Some(sample) if self.layout.is_planar => Some(sample.index),
            Some(_) => Some(0),
            None => None,
        }
    }

    fn place(&self, chunk: usize) -> Place {
        let layout = self.layout;
        let index = chunk % layout.chunks_per_plane();
        let left = index % layout.chunks_across() * layout.chunk_size.width;
        let top = index / layout.chunks_across() * layout.chunk_size.height;
        let width = layout.chunk_size.width.min(layout.size.width - left);
        let height = layout.chunk_size.height.min(layout.size.height - top);
        Place {
            plane: chunk / layout.chunks_per_plane(),
            left,
            top,
            size: Size::new(width, height),
        }
    }

    fn read_rows(&mut self, mut rows: ChunkRows<'_>, place: Place) -> Result<(), Cause> {
        let layout = self.layout;
        self.flaw = self.flaw.max(rows.flaw);
        if layout.compression.is_jpeg()
            && rows.row_len < place.size.width * layout.samples_per_pixel
        {
            return Err("its JPEG is narrower than its directory says".into());
        }
        let coding = layout.row_coding();
        let mut row = memory::zeroed(rows.row_len)?;
        let mut spare = memory::zeroed(rows.row_len)?;
        let rows_at_once = layout.block.map_or(1, |block| block.height);
        for y in (0..place.size.height).step_by(rows_at_once) {
            let is_last = y + rows_at_once >= place.size.height;
            let late_error = match rows.bytes.read_exact(&mut row) {
                Ok(()) => None,
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    return Err("its pixels end early".into());
                }
                // A wrong checksum is found with the last row, which is there all the same.
                Err(error) if is_last => Some(error),
                Err(error) => return Err(error.into()),
            };
            if let Some(block) = layout.block {
                self.put_blocks(&row, block, place, y);
            } else {
                coding.restore(&mut row, &mut spare);
                self.put_alpha(&row, place, y);
                self.put_colors(&row, place, y);
            }
            self.has_pixels = true;
            if let Some(error) = late_error {
                return Err(error.into());
            }
        }
        self.check_end(rows)
    }

    /// Reads on past the rows that were wanted, since the end of a chunk can show damage.
    fn check_end(&self, rows: ChunkRows<'_>) -> Result<(), Cause> {
        let most = rows.row_len.saturating_mul(self.layout.chunk_size.height);
        let read_rest = || io::copy(&mut rows.bytes.take(most as u64), &mut io::sink());
        match self.layout.compression {
            // These end in a checksum.
            Compression::Deflate | Compression::Lzma => {
                read_rest()?;
            }
            // LZW has an end mark, which damage moves into the middle of a row. Some writers leave
            // the mark out, so a failure to read means nothing.
            Compression::Lzw => {
                let ends_within_a_row =
                    read_rest().is_ok_and(|len| !len.is_multiple_of(rows.row_len as u64));
                if ends_within_a_row {
                    return Err("it has more pixels than its directory says".into());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes the alpha out of row `y` of a chunk, if it has any that is wanted.
    fn put_alpha(&mut self, row: &[u8], place: Place, y: usize) {
        if self.alpha_plane() == Some(place.plane)
            && let Some(sample) = self.layout.alpha
            && let Some(alpha) = &mut self.alpha
        {
            let first = sample.index - place.plane;
            let indexes = (first..).step_by(self.layout.samples_per_pixel);
            alpha.put(
                place.left,
                place.top + y,
                row,
                indexes.take(place.size.width),
            );
        }
    }

    /// Takes the channels of colour out of row `y` of a chunk, if it has any.
    fn put_colors(&mut self, row: &[u8], place: Place, y: usize) {
        let Layout {
            color,
            sample,
            samples_per_pixel,
            planes,
            ..
        } = *self.layout;
        if place.plane >= planes {
            return;
        }
        let indexes = |first: usize| (first..).step_by(samples_per_pixel);
        let pixels = pixels_at(&mut self.image, place, y);
        if color == ColorSpace::Palette {
            for (pixel, index) in pixels.iter_mut().zip(indexes(0)) {
                let entry = samples::bits_at(row, index, sample.bits()) as usize;
                *pixel = self.palette.get(entry).copied().unwrap_or_default();
            }
            return;
        }
        for first in 0..color.channels() / planes {
            let channel = place.plane + first;
            let scaled = |index| self.scale.byte(samples::value_at(row, index, sample));
            if channel == BLACK_INK
                && let Some(inks) = &mut self.inks
            {
                let start = (place.top + y) * self.layout.size.width + place.left;
                let targets = &mut inks.black[start..][..place.size.width];
                for (target, black) in targets.iter_mut().zip(indexes(first).map(scaled)) {
                    *target = black;
                }
            } else if sample == Sample::Unsigned(8) {
                color.put(channel, indexes(first).map(|index| row[index]), pixels);
            } else {
                color.put(channel, indexes(first).map(scaled), pixels);
            }
        }
    }

    /// Takes a row of blocks, which covers the rows of a chunk from `y` on.
    fn put_blocks(&mut self, row: &[u8], block: Size, place: Place, y: usize) {
        let len = block_len(block);
        for line in 0..block.height.min(place.size.height - y) {
            let pixels = pixels_at(&mut self.image, place, y + line);
            for (x, pixel) in pixels.iter_mut().enumerate() {
                let values = &row[x / block.width * len..][..len];
                let luma = values[line * block.width + x % block.width];
                *pixel = [luma, values[len - 2], values[len - 1]];
            }
        }
    }
}

/// The image's pixels in row `y` of a place.
fn pixels_at(image: &mut RgbImage, place: Place, y: usize) -> &mut [[u8; 3]] {
    let start = (place.top + y) * image.width() as usize + place.left;
    &mut image.as_chunks_mut().0[start..][..place.size.width]
}
