//! What the host sends for an image: its pixels, and the tables of its plan. Both are written straight into pinned
//! memory, in pieces that separate threads can fill.

use std::ops::Range;

use faceloc_tensor::{Pixels, Plan, Size, resize};

use crate::kernels::args::{Level, Tap};
use crate::memory::PastCaches;

/// Every part of the arena starts on a multiple of this.
pub const ALIGN: usize = 256;

/// Bytes of pixels in one piece: enough pieces for all threads in one frame, and each worth waking a thread for.
const PIECE_BYTES: usize = 384 << 10;

const ROWS_AHEAD: usize = 2;

pub enum Upload<'a> {
    /// These rows, as packed red, green and blue.
    Rows(Pixels<'a>, Range<usize>),
    Levels(&'a Plan),
    /// The `Tap`s of a level's columns, then of its rows, from the source's size and its own.
    Taps(Size, Size),
    /// The `f64` positions of an upsampled image's columns, then of its rows.
    Positions(Size, Size),
    Bytes(Vec<u8>),
}

impl<'a> Upload<'a> {
    /// An image in pieces that lie end to end in the arena.
    pub fn pixels(pixels: Pixels<'a>) -> impl Iterator<Item = (usize, Self)> {
        let Size { width, height } = pixels.size();
        let rows = (PIECE_BYTES / (3 * width)).max(1);
        (0..height)
            .step_by(rows)
            .map(move |y| (y * 3 * width, Self::Rows(pixels, y..height.min(y + rows))))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Rows(pixels, rows) => 3 * pixels.size().width * rows.len(),
            Self::Levels(plan) => plan.levels.len() * size_of::<Level>(),
            Self::Taps(_, size) | Self::Positions(_, size) => (size.width + size.height) * 8,
            Self::Bytes(bytes) => bytes.len(),
        }
    }

    /// Fills `to`, which has the length of this and, but for pixels, starts on a multiple of [`ALIGN`].
    pub fn write(&self, to: &mut [u8]) {
        const { assert!(ALIGN.is_multiple_of(8)) };
        match *self {
            Self::Rows(pixels, ref rows) => {
                let (_, stride, _) = pixels.raw();
                let mut writer = PastCaches::new(to, stride.wrapping_mul(ROWS_AHEAD));
                let mut spare = Vec::new();
                rows.clone()
                    .for_each(|y| writer.push(pixels.rgb_row(y, &mut spare)));
            }
            Self::Levels(plan) => {
                for (to, rect) in bytemuck::cast_slice_mut(to).iter_mut().zip(&plan.levels) {
                    let Size { width, height } = rect.size;
                    *to = Level {
                        x: rect.x as i32,
                        y: rect.y as i32,
                        width: width as i32,
                        height: height as i32,
                    };
                }
            }
            Self::Taps(source, size) => {
                let (columns, rows) = write_positions(source, size, to);
                turn_into_taps(columns, source.width);
                turn_into_taps(rows, source.height);
            }
            Self::Positions(source, size) => drop(write_positions(source, size, to)),
            Self::Bytes(ref bytes) => to.copy_from_slice(bytes),
        }
    }
}

/// Returns those of the columns and of the rows. It allocates nothing, since many threads would then wait for each other.
fn write_positions(source: Size, size: Size, to: &mut [u8]) -> (&mut [f64], &mut [f64]) {
    let (columns, rows) = bytemuck::cast_slice_mut(to).split_at_mut(size.width);
    resize::fill_columns(source.width, columns);
    resize::fill_rows(source.height, rows);
    (columns, rows)
}

/// Does what [`resize::Sample::at`] does without leaving floating point, so that the loop is made of vectors. Each new size
/// of image needs thousands of taps.
fn turn_into_taps(positions: &mut [f64], source: usize) {
    // In a sum with this, the low bits count in ones.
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
                assert_eq!(
                    (tap.near, tap.fraction),
                    (near as i32, if far == near { 0.0 } else { fraction as f32 })
                );
            }
        }
    }
}
