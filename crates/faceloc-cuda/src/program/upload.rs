//! What the host sends for an image: its pixels, and the tables of its plan. Both are written
//! straight into pinned memory, in pieces that separate threads can fill.

use std::ops::Range;

use faceloc_tensor::{Pixels, Placement, Plan, Size, resize};

use crate::kernels::args::{LevelBox, Tap};
use crate::memory::NonTemporalWriter;

/// Every part of the arena starts on a multiple of this.
pub const ALIGN: usize = 256;

/// This covers the table entries of one image or level, and the alignment of its parts.
pub const SLACK_BYTES: usize = 1024;

/// A piece has this many bytes of pixels. One thread copies that in about the time in which the bus
/// takes a slice of a frame, so the first slice is soon on its way.
const PIECE_BYTES: usize = 128 << 10;

/// While a row is copied, the one this far below it is fetched into the cache.
const ROWS_AHEAD: usize = 2;

pub enum Upload<'a> {
    /// These rows of one of an image's planes.
    Rows {
        pixels: Pixels<'a>,
        plane: usize,
        rows: Range<usize>,
    },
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
    /// What a plane has of the image's `rows`, in pieces with their places. The whole plane would
    /// lie at `place`.
    pub fn plane(
        pixels: Pixels<'a>,
        plane: usize,
        rows: Range<usize>,
        place: u64,
    ) -> impl Iterator<Item = (u64, Self)> {
        assert!(pixels.is_whole(), "a window is not uploaded");
        let above = |row: usize| {
            let top_part = Size::new(pixels.size().width, row);
            pixels.format().plane_size(plane, top_part)
        };
        let start = above(rows.start).height;
        let Size { width, height: end } = above(rows.end);
        let count = (PIECE_BYTES / width).max(1);
        (start..end).step_by(count).map(move |first| {
            let piece = Self::Rows {
                pixels,
                plane,
                rows: first..end.min(first + count),
            };
            (place + (first * width) as u64, piece)
        })
    }

    /// A `LevelBox` for each level of a plan.
    pub fn levels(plan: &Plan) -> Self {
        let level_box = |level: &Placement| LevelBox {
            x: level.x as i32,
            y: level.y as i32,
            width: level.size.width as i32,
            height: level.size.height as i32,
        };
        let boxes: Vec<LevelBox> = plan.levels.iter().map(level_box).collect();
        Self::Bytes(bytemuck::cast_slice(&boxes).to_vec())
    }

    /// The bytes of the taps or the positions for an image of this size.
    pub fn axes_bytes(size: Size) -> usize {
        const { assert!(size_of::<Tap>() == size_of::<f64>()) };
        (size.width + size.height) * size_of::<f64>()
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Rows {
                pixels,
                plane,
                rows,
            } => pixels.format().plane_size(*plane, pixels.size()).width * rows.len(),
            Self::Taps { dest, .. } | Self::Positions { dest, .. } => Self::axes_bytes(*dest),
            Self::Bytes(bytes) => bytes.len(),
        }
    }

    /// Fills `to`, which has this upload's length. Unless this is pixels, `to` also starts on a
    /// multiple of [`ALIGN`].
    pub fn write(&self, to: &mut [u8]) {
        const { assert!(ALIGN.is_multiple_of(align_of::<f64>())) };
        match *self {
            Self::Rows {
                ref pixels,
                plane,
                ref rows,
            } => {
                let ahead = (pixels.row_step(plane) as usize).wrapping_mul(ROWS_AHEAD);
                let mut writer = NonTemporalWriter::new(to, ahead);
                for row in rows.clone() {
                    writer.push(pixels.plane_row(plane, row));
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

/// At least the bytes of the tables that make an image or a level of this size.
pub fn table_bytes(size: Size) -> usize {
    Upload::axes_bytes(size) + SLACK_BYTES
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
