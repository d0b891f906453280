//! Shrinks an 8-bit image by a whole factor: each pixel is the rounded mean of a square block.

use faceloc_tensor::{Pixels, Size};

use super::rgb_buffer::RgbBuffer;
use crate::isa::Isa;
use crate::memory::Shortage;
use crate::team::Team;

/// The rows that one task makes.
const BAND_ROWS: usize = 16;

/// The source has at least one block.
pub fn reduced<const SIDE: usize>(
    isa: Isa,
    source: Pixels<'_>,
    team: &mut Team<'_>,
) -> Result<RgbBuffer, Shortage> {
    let size = Size::new(source.size().width / SIDE, source.size().height / SIDE);
    let mut small = RgbBuffer::black(size).ok_or(Shortage)?;
    let row_len = 3 * size.width;
    small.fill_in_bands(BAND_ROWS, team, |first_row, band| {
        let mut spare = Vec::new();
        let mut sums = vec![0u16; SIDE * row_len];
        let mut means = vec![0; SIDE * row_len];
        for (y, row) in (first_row..).zip(band.chunks_mut(row_len)) {
            isa.enable(
                #[inline(always)]
                || {
                    sums.fill(0);
                    for source_y in y * SIDE..(y + 1) * SIDE {
                        add_row(&mut sums, source.rgb_row(source_y, &mut spare));
                    }
                    means_across::<SIDE>(&sums, &mut means);
                    let (pixels, _) = row.as_chunks_mut::<3>();
                    for (pixel, block) in pixels.iter_mut().zip(means.chunks_exact(3 * SIDE)) {
                        pixel.copy_from_slice(&block[..3]);
                    }
                },
            );
        }
    });
    Ok(small)
}

#[inline(always)]
fn add_row(sums: &mut [u16], row: &[u8]) {
    for (sum, &value) in sums.iter_mut().zip(row) {
        *sum += u16::from(value);
    }
}

/// The mean of the block that starts at each pixel, from the sums of its columns. Most are not
/// needed, but this way the loop is made of whole vectors.
#[inline(always)]
fn means_across<const SIDE: usize>(sums: &[u16], means: &mut [u8]) {
    let block = (SIDE * SIDE) as u16;
    let len = sums.len() - 3 * (SIDE - 1);
    let columns: [&[u16]; SIDE] = std::array::from_fn(|column| &sums[3 * column..][..len]);
    for (at, mean) in means[..len].iter_mut().enumerate() {
        *mean = ((columns.iter().map(|column| column[at]).sum::<u16>() + block / 2) / block) as u8;
    }
}
