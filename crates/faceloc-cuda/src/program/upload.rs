//! What the host sends for an image: its pixels, and the tables of its plan. Both are written
//! straight into pinned memory, in pieces that separate threads can fill.

use std::ops::Range;

use faceloc_tensor::{Pixels, Plan, Size, resize};

use crate::kernels::args::{LevelBox, Tap};
use crate::memory::NonTemporalWriter;

/// Every part of the arena starts on a multiple of this.
pub const ALIGN: usize = 256;

/// A piece has this many bytes of pixels. That gives enough pieces for all threads in one frame,
/// and each is worth waking a thread for.
const PIECE_BYTES: usize = 384 << 10;

/// While a row is copied, the one this far below it is fetched into the cache.
const ROWS_AHEAD: usize = 2;

pub enum Upload<'a> {
    /// These rows, as packed red, green and blue.
    Rows(Pixels<'a>, Range<usize>),
    /// A `LevelBox` for each level of a plan.
    Levels(&'a Plan),
    /// The `Tap`s of a level's columns, then those of its rows.
    Taps {
        source: Size,
        dest: Size,
    },
    /// The `f64` positions of an upsampled image's columns, then those of its rows.
    Positions {
        source: Size,
        dest: Size,
    },
    Bytes(Vec<u8>),
}

impl<'a> Upload<'a> {
    /// An image in pieces that lie end to end in the arena, each with its offset.
    pub fn pixels(pixels: Pixels<'a>) -> impl Iterator<Item = (usize, Self)> {
        let Size { width, height } = pixels.size();
        let rows = (PIECE_BYTES / (3 * width)).max(1);
        let piece = move |y: usize| (y * 3 * width, Self::Rows(pixels, y..height.min(y + rows)));
        (0..height).step_by(rows).map(piece)
    }

    /// The bytes of the taps or the positions for an image of this size.
    pub fn axes_bytes(size: Size) -> usize {
        const { assert!(size_of::<Tap>() == size_of::<f64>()) };
        (size.width + size.height) * size_of::<f64>()
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Rows(pixels, rows) => 3 * pixels.size().width * rows.len(),
            Self::Levels(plan) => plan.levels.len() * size_of::<LevelBox>(),
            Self::Taps { dest, .. } | Self::Positions { dest, .. } => Self::axes_bytes(*dest),
            Self::Bytes(bytes) => bytes.len(),
        }
    }

    /// Fills `to`, which has this upload's length. Unless this is pixels, `to` also starts on a
    /// multiple of [`ALIGN`].
    pub fn write(&self, to: &mut [u8]) {
        const { assert!(ALIGN.is_multiple_of(align_of::<f64>())) };
        match *self {
            Self::Rows(pixels, ref rows) => {
                let (_, stride, _) = pixels.raw();
                let mut writer = NonTemporalWriter::new(to, stride.wrapping_mul(ROWS_AHEAD));
                let mut spare = Vec::new();
                for y in rows.clone() {
                    writer.push(pixels.rgb_row(y, &mut spare));
                }
            }
            Self::Levels(plan) => {
                for (to, level) in bytemuck::cast_slice_mut(to).iter_mut().zip(&plan.levels) {
                    let Size { width, height } = level.size;
                    *to = LevelBox {
                        x: level.x as i32,
                        y: level.y as i32,
                        width: width as i32,
                        height: height as i32,
                    };
                }
            }
            Self::Taps { source, dest } => {
                let (columns, rows) = write_positions(source, dest, to);
                turn_into_taps(columns, source.width);
                turn_into_taps(rows, source.height);
            }
            Self::Positions { source, dest } => {
                write_positions(source, dest, to);
            }
            Self::Bytes(ref bytes) => to.copy_from_slice(bytes),
        }
    }
}

/// Writes the positions of the columns and of the rows, and returns both. This allocates nothing,
/// since many threads would then wait for each other.
fn write_positions(source: Size, size: Size, to: &mut [u8]) -> (&mut [f64], &mut [f64]) {
    let (columns, rows) = bytemuck::cast_slice_mut(to).split_at_mut(size.width);
    resize::fill_columns(source.width, columns);
    resize::fill_rows(source.height, rows);
    (columns, rows)
}

/// Does what [`resize::Sample::at`] does without leaving floating point, so that the loop is made
/// of vectors. Each new size of image needs thousands of taps.
fn turn_into_taps(positions: &mut [f64], source: usize) {
    // Adding this rounds a position to a whole number, which then stands in the sum's low bits.
    const ONES: f64 = (1u64 << 52) as f64;
    let last = (source - 1) as f64;
    for to in positions {
        let position = *to;
        let inside = if position > 0.0 { position } else { 0.0 };
        let inside = if inside < last { inside } else { last };
        let nearest = (inside + ONES) - ONES;
        let near = nearest - if nearest > inside { 1.0 } else { 0.0 };
        let fraction = if near < last { position - near } else { 0.0 };
        *to = bytemuck::cast(Tap {
            near: (near + ONES).to_bits() as i32,
            fraction: fraction as f32,
        });
    }
}

#[cfg(test)]
mod tests {
    use faceloc_tensor::resize::Sample;

    use super::*;

    #[test]
    fn taps_are_the_samples_of_their_positions() {
        for source in (1..300).chain([1920, 4000, 65_535]) {
            let dest = (source * 5 / 6).max(1);
            let edges = vec![-1e-7, 0.5, 1.5, 2.5, source as f64];
            let positions = [
                resize::columns(source, dest).positions,
                resize::rows(source, dest),
                edges,
            ]
            .concat();
            let mut taps = positions.clone();
            turn_into_taps(&mut taps, source);
            for (tap, &position) in bytemuck::cast_slice::<_, Tap>(&taps).iter().zip(&positions) {
                let Sample {
                    near,
                    far,
                    fraction,
                } = Sample::at(position, source);
                assert_eq!(tap.near, near as i32);
                assert_eq!(
                    tap.fraction,
                    if far == near { 0.0 } else { fraction as f32 }
                );
            }
        }
    }
}
