//! Shrinks an 8-bit image by a whole factor: each pixel is the rounded mean of a square block.

use faceloc_tensor::{Pixels, Size};
use rayon::prelude::*;

use crate::Isa;
use crate::memory::Shortage;
use crate::upsample::Packed;

/// Rows that one task makes.
const BAND_ROWS: usize = 32;

/// The source has at least one block. It is made on the current pool if `parallel`.
pub fn reduced<const SIDE: usize>(
    isa: Isa,
    source: Pixels<'_>,
    parallel: bool,
) -> Result<Packed, Shortage> {
    let size = Size::new(source.size().width / SIDE, source.size().height / SIDE);
    let mut small = Packed::black(size)?;
    let len = 3 * size.width;
    let band = |(band, rows): (usize, &mut [u8])| {
        let mut spare = Vec::new();
        let mut sums = vec![0u16; SIDE * len];
        let mut means = vec![0; SIDE * len];
        for (y, to) in (band * BAND_ROWS..).zip(rows.chunks_mut(len)) {
            isa.enable(
                #[inline(always)]
                || {
                    sums.fill(0);
                    for y in y * SIDE..(y + 1) * SIDE {
                        let row = source.rgb_row(y, &mut spare);
                        sums.iter_mut()
                            .zip(row)
                            .for_each(|(sum, &value)| *sum += u16::from(value));
                    }
                    means_across::<SIDE>(&sums, &mut means);
                    let blocks = to
                        .as_chunks_mut::<3>()
                        .0
                        .iter_mut()
                        .zip(means.chunks_exact(3 * SIDE));
                    blocks.for_each(|(to, block)| to.copy_from_slice(&block[..3]));
                },
            );
        }
    };
    if parallel {
        small
            .bytes
            .par_chunks_mut(BAND_ROWS * len)
            .enumerate()
            .for_each(band);
    } else {
        small
            .bytes
            .chunks_mut(BAND_ROWS * len)
            .enumerate()
            .for_each(band);
    }
    Ok(small)
}

/// The mean of the block that starts at each pixel, from the sums of its columns. Most are not needed, but this way the
/// loop is made of whole vectors.
#[inline(always)]
fn means_across<const SIDE: usize>(sums: &[u16], means: &mut [u8]) {
    let block = (SIDE * SIDE) as u16;
    let len = sums.len() - 3 * (SIDE - 1);
    let columns: [&[u16]; SIDE] = std::array::from_fn(|column| &sums[3 * column..][..len]);
    for (at, mean) in means[..len].iter_mut().enumerate() {
        *mean = ((columns.iter().map(|column| column[at]).sum::<u16>() + block / 2) / block) as u8;
    }
}
