//! Where a bilinear resize samples its source.
//!
//! dlib sums its positions instead of multiplying, partly in `f32`, so they drift. Exact positions
//! would move scores by up to 1e-3 and change an occasional box; these tables keep the drift at no
//! cost.

use std::ops::Range;

/// The source position of each output row.
pub fn rows(source: usize, dest: usize) -> Vec<f64> {
    let mut positions = vec![0.0; dest];
    fill_rows(source, &mut positions);
    positions
}

/// As [`rows`], for as many as there are `positions`.
pub fn fill_rows(source: usize, positions: &mut [f64]) {
    let step = step(source, positions.len());
    let mut y = 0.0;
    for position in positions {
        *position = y;
        y += step;
    }
}

/// The source position of each output column.
#[derive(Clone, Debug)]
pub struct Columns {
    /// One for each output column.
    pub positions: Vec<f64>,
    /// Columns from this one on are blended in `f64` when the result is truncated to 8 bits.
    pub first_precise: usize,
}

/// The positions of `dest` columns in a row of `source` pixels.
pub fn columns(source: usize, dest: usize) -> Columns {
    let mut positions = vec![0.0; dest];
    let first_precise = fill_columns(source, &mut positions);
    Columns {
        positions,
        first_precise,
    }
}

/// As [`columns`], for as many as there are `positions`. Returns [`Columns::first_precise`].
pub fn fill_columns(source: usize, positions: &mut [f64]) -> usize {
    let step = step(source, positions.len());
    let mut first_precise = 0;
    let mut lanes = [0.0, 1.0, 2.0, 3.0].map(|lane| (-4.0 * step + lane * step) as f32);
    for four in positions.as_chunks_mut::<4>().0 {
        lanes = lanes.map(|x| x + (4.0 * step) as f32);
        if lanes[3] as usize + 1 >= source {
            break;
        }
        (*four, first_precise) = (lanes.map(f64::from), first_precise + 4);
    }
    let mut x = -step + first_precise as f64 * step;
    for position in &mut positions[first_precise..] {
        x += step;
        *position = x;
    }
    first_precise
}

fn step(source: usize, dest: usize) -> f64 {
    (source - 1) as f64 / (dest - 1).max(1) as f64
}

/// The two source cells around a position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The cell at or before the position.
    pub near: usize,
    /// The next cell, or `near` at the end of the source.
    pub far: usize,
    /// The weight of `far`.
    pub fraction: f64,
}

impl Sample {
    /// The sample at `position` among `source` cells.
    #[inline]
    pub fn at(position: f64, source: usize) -> Self {
        let near = (position as usize).min(source - 1);
        Self {
            near,
            far: (near + 1).min(source - 1),
            fraction: position - near as f64,
        }
    }
}

/// The source cells that these positions read.
pub fn reads(positions: &[f64], source: usize) -> Range<usize> {
    // Not the first and the last: positions can step back where the `f32` sum ends.
    let (low, high) = positions
        .iter()
        .fold((f64::MAX, 0.0f64), |(low, high), &at| {
            (low.min(at), high.max(at))
        });
    Sample::at(low, source).near..Sample::at(high, source).far + 1
}

/// Blends top left, top right, bottom left and bottom right in `f32`. The order of operations is
/// dlib's: it shows once the result is truncated.
#[inline(always)]
pub fn blend([a, b, c, d]: [f32; 4], fx: f32, fy: f64) -> f32 {
    let gx = 1.0 - fx;
    let gy = (1.0 - fy) as f32;
    let fy = fy as f32;
    gy * gx * a + gy * fx * b + fy * gx * c + fy * fx * d
}

/// As [`blend`], for the columns from [`Columns::first_precise`] on.
#[inline]
pub fn blend_precisely(corners: [f32; 4], fx: f64, fy: f64) -> f64 {
    let [a, b, c, d] = corners.map(f64::from);
    (1.0 - fy) * ((1.0 - fx) * a + fx * b) + fy * ((1.0 - fx) * c + fx * d)
}
