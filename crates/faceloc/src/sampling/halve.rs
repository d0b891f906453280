//! dlib's `pyramid_down<2>`: a 5×5 binomial filter, of which every other row and column is kept.

use faceloc_cpu::RgbBuffer;
use faceloc_tensor::{Halved, Pixels};

use super::buffer::{black, rows_mut};
use crate::error::Error;

/// The sum of the 25 weights.
const TOTAL_WEIGHT: u16 = 256;

/// Halves an image.
///
/// This filters down the columns first, which is the cheaper order. Nothing is rounded between the
/// two directions, so the bytes are dlib's all the same.
pub fn halve(image: Pixels<'_>) -> Result<RgbBuffer, Error> {
    let width = image.size().width;
    let mut half = black(Halved::half_of(image.size()))?;
    if half.pixels().size().area() == 0 {
        return Ok(half);
    }
    // A row that is not stored as RGB is converted into one of these.
    let mut converted_rows: [Vec<u8>; 5] = Default::default();
    let mut column_sums = vec![0; 3 * width];
    let mut filtered = vec![0; 3 * (width - 4)];

    for (half_row, top) in rows_mut(&mut half).zip((0..).step_by(2)) {
        let mut five_rows: [&[u8]; 5] = [&[]; 5];
        for (offset, converted) in converted_rows.iter_mut().enumerate() {
            five_rows[offset] = image.rgb_row(top + offset, converted);
        }
        filter(five_rows, &mut column_sums, |sum| sum);

        let five_columns = [0, 1, 2, 3, 4].map(|column| &column_sums[3 * column..]);
        filter(five_columns, &mut filtered, |sum| {
            (sum / TOTAL_WEIGHT) as u8
        });

        let (filtered_pixels, _) = filtered.as_chunks::<3>();
        for (pixel, kept) in half_row.iter_mut().zip(filtered_pixels.iter().step_by(2)) {
            *pixel = *kept;
        }
    }
    Ok(half)
}

/// Sums five lists with the weights 1, 4, 6, 4 and 1, and stores what `finish` makes of each sum.
fn filter<T: Copy + Into<u16>, U>(lists: [&[T]; 5], out: &mut [U], finish: impl Fn(u16) -> U) {
    // With all six of one length, the compiler drops the checks of bounds and uses vectors.
    let len = out.len();
    let first = &lists[0][..len];
    let second = &lists[1][..len];
    let middle = &lists[2][..len];
    let fourth = &lists[3][..len];
    let fifth = &lists[4][..len];
    for at in 0..len {
        let outer = first[at].into() + fifth[at].into();
        let inner = second[at].into() + fourth[at].into();
        out[at] = finish(outer + 4 * inner + 6 * middle[at].into());
    }
}
