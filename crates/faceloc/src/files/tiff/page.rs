//! Puts a page together, a row of a chunk at a time. A damaged chunk costs only what is left of itself.

use std::io::{self, Read};

use faceloc_tensor::Size;
use image::RgbImage;

use super::color::{self, Color};
use super::compression::{self, Compression, Rows};
use super::layout::Layout;
use super::samples;
use crate::files::depth::{self, Sample, Scale};
use crate::files::{Cause, Decoded, Flaw, memory, pixels};

/// The part of the image that a chunk covers.
#[derive(Clone, Copy)]
struct Place {
    plane: usize,
    left: usize,
    top: usize,
    size: Size,
}

struct Page<'a> {
    layout: &'a Layout<'a>,
    scale: &'a mut Scale,
    palette: Vec<[u8; 3]>,
    image: RgbImage,
    has_pixels: bool,
    flaw: Option<Flaw>,
}

pub fn decode(layout: &Layout<'_>) -> Result<Decoded, Cause> {
    if layout.color.is_light() {
        depth::with_fitting_scale(layout.sample, |scale| read(layout, scale))
    } else {
        read(layout, &mut Scale::nominal(layout.sample))
    }
}

fn read(layout: &Layout<'_>, scale: &mut Scale) -> Result<Decoded, Cause> {
    let palette = if layout.color == Color::Palette { color::palette(&layout.directory)? } else { Vec::new() };
    let mut image = pixels::black(layout.size)?;
    if layout.color.black() != [0; 3] {
        image.as_chunks_mut().0.fill(layout.color.black());
    }
    let mut page = Page { layout, scale, palette, image, has_pixels: false, flaw: None };
    let result = if layout.compression == Compression::OldJpeg {
        let whole = Place { plane: 0, left: 0, top: 0, size: layout.size };
        page.read_rows(compression::open_old_jpeg(layout)?, whole)
    } else {
        page.read_chunks()
    };
    if let Err(cause) = result {
        if !page.has_pixels || memory::is_shortage(&cause) {
            return Err(cause);
        }
        page.flaw = Some(Flaw::Damaged);
    }
    layout.color.finish(page.image.as_chunks_mut().0);
    Ok(Decoded { image: page.image, flaw: page.flaw })
}

impl Page<'_> {
    /// Goes on after a damaged chunk, and returns the first error at the end.
    fn read_chunks(&mut self) -> Result<(), Cause> {
        let layout = self.layout;
        let count = layout.planes * layout.chunks_per_plane();
        let mut result =
            if layout.listed_chunks() < count { Err("it lists too few strips or tiles".into()) } else { Ok(()) };
        for chunk in (0..count.min(layout.listed_chunks())).filter(|&chunk| !layout.is_left_out(chunk)) {
            let place = self.place(chunk);
            match compression::open(layout, chunk, place.size.height).and_then(|rows| self.read_rows(rows, place)) {
                Err(cause) if memory::is_shortage(&cause) => return Err(cause),
                own => result = result.and(own),
            }
        }
        result
    }

    fn place(&self, chunk: usize) -> Place {
        let Layout { size, chunk_size, .. } = *self.layout;
        let (plane, index) = (chunk / self.layout.chunks_per_plane(), chunk % self.layout.chunks_per_plane());
        let left = index % self.layout.chunks_across() * chunk_size.width;
        let top = index / self.layout.chunks_across() * chunk_size.height;
        let size = Size::new(chunk_size.width.min(size.width - left), chunk_size.height.min(size.height - top));
        Place { plane, left, top, size }
    }

    fn read_rows(&mut self, mut rows: Rows<'_>, place: Place) -> Result<(), Cause> {
        let layout = self.layout;
        self.flaw = self.flaw.max(rows.flaw);
        let is_jpeg = matches!(layout.compression, Compression::Jpeg | Compression::OldJpeg);
        if is_jpeg && rows.row_len < place.size.width * layout.samples_per_pixel {
            return Err("its JPEG is narrower than its directory says".into());
        }
        let (mut row, mut spare) = (memory::zeroed(rows.row_len)?, memory::zeroed(rows.row_len)?);
        let rows_at_once = layout.block.map_or(1, |block| block.height);
        for y in (0..place.size.height).step_by(rows_at_once) {
            let is_last = y + rows_at_once >= place.size.height;
            let late_error = match rows.bytes.read_exact(&mut row) {
                Ok(()) => None,
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Err("its pixels end early".into()),
                // A wrong checksum is found with the last row, which is there all the same.
                Err(error) if is_last => Some(error),
                Err(error) => return Err(error.into()),
            };
            match layout.block {
                Some(block) => self.put_blocks(&row, block, place, y),
                None => {
                    samples::restore(layout, &mut row, &mut spare);
                    self.put_row(&row, place, y);
                }
            }
            self.has_pixels = true;
            if let Some(error) = late_error {
                return Err(error.into());
            }
        }
        self.check_end(rows)
    }

    /// Reads on past the rows that were wanted, where the end of a chunk can show damage.
    fn check_end(&self, rows: Rows<'_>) -> Result<(), Cause> {
        let most = rows.row_len.saturating_mul(self.layout.chunk_size.height);
        let read_rest = || io::copy(&mut rows.bytes.take(most as u64), &mut io::sink());
        match self.layout.compression {
            // These end in a checksum.
            Compression::Deflate | Compression::Lzma => _ = read_rest()?,
            // This has an end mark, which damage moves into the middle of a row. Some writers leave it out.
            Compression::Lzw => {
                let ends_within_a_row = read_rest().is_ok_and(|len| !len.is_multiple_of(rows.row_len as u64));
                if ends_within_a_row {
                    return Err("it has more pixels than its directory says".into());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn put_row(&mut self, row: &[u8], place: Place, y: usize) {
        let Layout { color, sample, samples_per_pixel, planes, .. } = *self.layout;
        let pixels = pixels_at(&mut self.image, place, y);
        let indexes = |first: usize| (first..).step_by(samples_per_pixel);
        if color == Color::Palette {
            for (pixel, index) in pixels.iter_mut().zip(indexes(0)) {
                let entry = samples::bits_at(row, index, sample.bits()) as usize;
                *pixel = self.palette.get(entry).copied().unwrap_or_default();
            }
            return;
        }
        for first in 0..color.channels() / planes {
            let channel = place.plane + first;
            if sample == Sample::Unsigned(8) {
                color.put(channel, indexes(first).map(|index| row[index]), pixels);
            } else {
                let bytes = indexes(first).map(|index| self.scale.byte(samples::value_at(row, index, sample)));
                color.put(channel, bytes, pixels);
            }
        }
    }

    /// Each block holds its pixels' Y, and then one Cb and one Cr.
    fn put_blocks(&mut self, row: &[u8], block: Size, place: Place, y: usize) {
        let len = block.area() + 2;
        for line in 0..block.height.min(place.size.height - y) {
            for (x, pixel) in pixels_at(&mut self.image, place, y + line).iter_mut().enumerate() {
                let values = &row[x / block.width * len..][..len];
                *pixel = [values[line * block.width + x % block.width], values[len - 2], values[len - 1]];
            }
        }
    }
}

/// Row `y` of a place.
fn pixels_at(image: &mut RgbImage, place: Place, y: usize) -> &mut [[u8; 3]] {
    let start = (place.top + y) * image.width() as usize + place.left;
    &mut image.as_chunks_mut().0[start..][..place.size.width]
}
