//! Puts a page together, a row of a chunk at a time. A damaged chunk costs only what is left of itself.

use std::io::{self, Read};

use faceloc_tensor::Size;
use image::RgbImage;

use super::alpha::AlphaPlane;
use super::color::{self, Color};
use super::compression::{self, Compression, Rows};
use super::layout::Layout;
use super::{samples, tags};
use crate::depth::{self, Sample, Scale};
use crate::inks::InkTable;
use crate::{Cause, Decoded, Flaw, Purpose, memory, pixels};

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
    alpha: Option<AlphaPlane>,
    inks: Option<Inks>,
    has_pixels: bool,
    flaw: Option<Flaw>,
}

/// For a page whose inks are converted by their profile. Its black is kept apart until then.
struct Inks {
    table: InkTable,
    black: Vec<u8>,
}

impl Inks {
    fn of(layout: &Layout<'_>) -> Result<Option<Self>, Cause> {
        let profile = layout
            .directory
            .values(tags::ICC_PROFILE)
            .unwrap_or_default()
            .bytes;
        let Some(table) = InkTable::of(profile) else {
            return Ok(None);
        };
        Ok(Some(Self {
            table,
            black: memory::zeroed(layout.size.area())?,
        }))
    }

    /// `image` holds the light that cyan, magenta and yellow let through.
    fn convert(&self, image: &mut RgbImage) {
        for (pixel, &black) in image.pixels_mut().zip(&self.black) {
            pixel.0 = self.table.rgb([!pixel[0], !pixel[1], !pixel[2], black]);
        }
    }
}

pub fn decode(layout: &Layout<'_>, purpose: Purpose) -> Result<Decoded, Cause> {
    if layout.color.is_light() {
        depth::with_fitting_scale(layout.sample, |scale| read(layout, purpose, scale))
    } else {
        read(layout, purpose, &mut Scale::nominal(layout.sample))
    }
}

fn read(layout: &Layout<'_>, purpose: Purpose, scale: &mut Scale) -> Result<Decoded, Cause> {
    let palette = if layout.color == Color::Palette {
        color::palette(&layout.directory)?
    } else {
        Vec::new()
    };
    let mut image: RgbImage = pixels::black(layout.size)?;
    if layout.color.black() != [0; 3] {
        image.as_chunks_mut().0.fill(layout.color.black());
    }
    let is_copy = purpose == Purpose::Copy;
    let alpha = if is_copy && layout.alpha.is_some() {
        Some(AlphaPlane::new(layout.size, layout.sample)?)
    } else {
        None
    };
    let inks = if is_copy && layout.color == Color::Cmyk {
        Inks::of(layout)?
    } else {
        None
    };
    let mut page = Page {
        layout,
        scale,
        palette,
        image,
        alpha,
        inks,
        has_pixels: false,
        flaw: None,
    };
    let result = if layout.compression == Compression::OldJpeg {
        let whole = Place {
            plane: 0,
            left: 0,
            top: 0,
            size: layout.size,
        };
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
    if let Some(inks) = &page.inks {
        inks.convert(&mut page.image);
    }
    let alpha = page.alpha.map(AlphaPlane::finish).transpose()?;
    let mut decoded = Decoded {
        image: page.image,
        alpha,
        flaw: page.flaw,
    };
    let is_light = matches!(layout.color, Color::BlackIsZero | Color::Rgb | Color::YCbCr);
    if is_light && layout.alpha.is_some_and(|alpha| alpha.is_associated) {
        decoded.divide_by_alpha();
    }
    Ok(decoded)
}

impl Page<'_> {
    /// Goes on after a damaged chunk, and returns the first error at the end.
    fn read_chunks(&mut self) -> Result<(), Cause> {
        let layout = self.layout;
        let per_plane = layout.chunks_per_plane();
        let of_colors = 0..layout.planes * per_plane;
        let of_alpha = match self.alpha_plane() {
            Some(plane) if layout.is_planar => plane * per_plane..(plane + 1) * per_plane,
            _ => 0..0,
        };
        let mut result = Ok(());
        for run in [of_colors, of_alpha] {
            if layout.listed_chunks() < run.end {
                result = result.and(Err("it lists too few strips or tiles".into()));
            }
            for chunk in (run.start..run.end.min(layout.listed_chunks()))
                .filter(|&chunk| !layout.is_left_out(chunk))
            {
                match self.read_chunk(chunk) {
                    Err(cause) if memory::is_shortage(&cause) => return Err(cause),
                    own => result = result.and(own),
                }
            }
        }
        result
    }

    fn read_chunk(&mut self, chunk: usize) -> Result<(), Cause> {
        let place = self.place(chunk);
        let rows = compression::open(self.layout, chunk, place.size.height)?;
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
        self.alpha.as_ref()?;
        Some(if self.layout.is_planar {
            self.layout.alpha?.index
        } else {
            0
        })
    }

    fn place(&self, chunk: usize) -> Place {
        let Layout {
            size, chunk_size, ..
        } = *self.layout;
        let plane = chunk / self.layout.chunks_per_plane();
        let index = chunk % self.layout.chunks_per_plane();
        let left = index % self.layout.chunks_across() * chunk_size.width;
        let top = index / self.layout.chunks_across() * chunk_size.height;
        let size = Size::new(
            chunk_size.width.min(size.width - left),
            chunk_size.height.min(size.height - top),
        );
        Place {
            plane,
            left,
            top,
            size,
        }
    }

    fn read_rows(&mut self, mut rows: Rows<'_>, place: Place) -> Result<(), Cause> {
        let layout = self.layout;
        self.flaw = self.flaw.max(rows.flaw);
        let is_jpeg = matches!(layout.compression, Compression::Jpeg | Compression::OldJpeg);
        if is_jpeg && rows.row_len < place.size.width * layout.samples_per_pixel {
            return Err("its JPEG is narrower than its directory says".into());
        }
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

    fn put_row(&mut self, row: &[u8], place: Place, y: usize) {
        let Layout {
            color,
            sample,
            samples_per_pixel,
            planes,
            ..
        } = *self.layout;
        let indexes = |first: usize| (first..).step_by(samples_per_pixel);
        if self.alpha_plane() == Some(place.plane)
            && let (Some(alpha), Some(alpha_sample)) = (&mut self.alpha, self.layout.alpha)
        {
            let own_indexes = indexes(alpha_sample.index - place.plane).take(place.size.width);
            alpha.put(place.left, place.top + y, row, own_indexes);
        }
        if place.plane >= planes {
            return;
        }

        let pixels = pixels_at(&mut self.image, place, y);
        if color == Color::Palette {
            for (pixel, index) in pixels.iter_mut().zip(indexes(0)) {
                let entry = samples::bits_at(row, index, sample.bits()) as usize;
                *pixel = self.palette.get(entry).copied().unwrap_or_default();
            }
            return;
        }
        for first in 0..color.channels() / planes {
            let channel = place.plane + first;
            if let (3, Some(inks)) = (channel, &mut self.inks) {
                let start = (place.top + y) * self.layout.size.width + place.left;
                for (black, index) in inks.black[start..][..place.size.width]
                    .iter_mut()
                    .zip(indexes(first))
                {
                    *black = self.scale.byte(samples::value_at(row, index, sample));
                }
            } else if sample == Sample::Unsigned(8) {
                color.put(channel, indexes(first).map(|index| row[index]), pixels);
            } else {
                let bytes = indexes(first)
                    .map(|index| self.scale.byte(samples::value_at(row, index, sample)));
                color.put(channel, bytes, pixels);
            }
        }
    }

    /// Each block holds its pixels' Y, and then one Cb and one Cr.
    fn put_blocks(&mut self, row: &[u8], block: Size, place: Place, y: usize) {
        let len = block.area() + 2;
        for line in 0..block.height.min(place.size.height - y) {
            for (x, pixel) in pixels_at(&mut self.image, place, y + line)
                .iter_mut()
                .enumerate()
            {
                let values = &row[x / block.width * len..][..len];
                *pixel = [
                    values[line * block.width + x % block.width],
                    values[len - 2],
                    values[len - 1],
                ];
            }
        }
    }
}

/// Row `y` of a place.
fn pixels_at(image: &mut RgbImage, place: Place, y: usize) -> &mut [[u8; 3]] {
    let start = (place.top + y) * image.width() as usize + place.left;
    &mut image.as_chunks_mut().0[start..][..place.size.width]
}
