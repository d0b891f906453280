//! Makes the next level of a padded input: the rounded mean of each block of 4×4 pixels.

use faceloc_tensor::{Pixels, QUARTER, Size};
use rayon::prelude::*;

use crate::memory::Shortage;
use crate::simd::Simd;
use crate::upsample::Packed;

/// Rows that one task makes.
const BAND_ROWS: usize = 32;

/// It is made on the current pool if `parallel`.
pub fn quartered<S: Simd>(simd: S, source: Pixels<'_>, parallel: bool) -> Result<Packed, Shortage> {
    let size = Size::new(source.size().width / QUARTER, source.size().height / QUARTER);
    let (mut level, len) = (Packed::black(size)?, 3 * size.width);
    let band = |(band, rows): (usize, &mut [u8])| {
        let (mut spare, mut sums, mut means) = (Vec::new(), vec![0u16; QUARTER * len], vec![0; QUARTER * len]);
        for (y, to) in (band * BAND_ROWS..).zip(rows.chunks_mut(len)) {
            simd.enable(
                #[inline(always)]
                || {
                    sums.fill(0);
                    for y in y * QUARTER..(y + 1) * QUARTER {
                        sums.iter_mut()
                            .zip(source.rgb_row(y, &mut spare))
                            .for_each(|(sum, &value)| *sum += u16::from(value));
                    }
                    means_across(&sums, &mut means);
                    let blocks = means.as_chunks::<{ 3 * QUARTER }>().0;
                    to.as_chunks_mut::<3>()
                        .0
                        .iter_mut()
                        .zip(blocks)
                        .for_each(|(to, block)| to.copy_from_slice(&block[..3]));
                },
            );
        }
    };
    if parallel {
        level.bytes.par_chunks_mut(BAND_ROWS * len).enumerate().for_each(band);
    } else {
        level.bytes.chunks_mut(BAND_ROWS * len).enumerate().for_each(band);
    }
    Ok(level)
}

/// The mean of the block that starts at each pixel, from the sums of its columns. Three of four are not needed, but
/// this way the loop is made of whole vectors.
#[inline(always)]
fn means_across(sums: &[u16], means: &mut [u8]) {
    const BLOCK: u16 = (QUARTER * QUARTER) as u16;
    let columns = sums.iter().zip(&sums[3..]).zip(&sums[6..]).zip(&sums[9..]);
    for (mean, (((a, b), c), d)) in means.iter_mut().zip(columns) {
        *mean = ((a + b + c + d + BLOCK / 2) / BLOCK) as u8;
    }
}
