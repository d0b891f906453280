//! Hides boxes in one channel of an image.
//!
//! A face is replaced by the means of a few large cells, however large it is. Unlike a convolution, that leaves nothing
//! to be undone.

use std::ops::Range;

use crate::args::{Margin, Style};
use crate::plane::Plane;

/// Left, top, right and bottom. They may be outside the image.
pub type Edges = [f32; 4];

/// The cells along the longer side of a face with its usual margin.
const BLUR_CELLS: f64 = 4.0;
const MOSAIC_CELLS: f64 = 6.0;

/// In a tiny face, a cell still has so many pixels along each side.
const LEAST_CELL: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Hiding {
    pub style: Style,
    pub margin: Margin,
}

/// What is hidden along one axis, in values of a plane.
struct Span {
    range: Range<usize>,
    cells: usize,
}

impl Span {
    fn cell(&self, at: usize) -> usize {
        (at - self.range.start) * self.cells / self.range.len()
    }

    /// The two cells whose middles are around a value, and the weight of the second.
    fn between(&self, at: usize) -> (usize, usize, f32) {
        let place = ((at - self.range.start) as f32 + 0.5) * self.cells as f32 / self.range.len() as f32 - 0.5;
        let place = place.clamp(0.0, (self.cells - 1) as f32);
        let share = place.fract();
        (place as usize, (place as usize + 1).min(self.cells - 1), share * share * (3.0 - 2.0 * share))
    }
}

impl Hiding {
    pub fn hide(self, mut plane: Plane<'_>, boxes: &[Edges]) {
        for &edges in boxes {
            let [across, down] = self.spans(edges, &plane);
            if across.range.is_empty() || down.range.is_empty() {
                continue;
            }
            let means = means(&mut plane, &across, &down);
            let mean = |column: usize, row: usize| means[row * across.cells + column];
            let (columns, black) = (across.range.clone().map(|x| across.between(x)).collect::<Vec<_>>(), plane.black);
            for y in down.range.clone() {
                let (upper, lower, share) = down.between(y);
                let blended: Vec<f32> =
                    (0..across.cells).map(|column| blend(mean(column, upper), mean(column, lower), share)).collect();
                let values = plane.row(y, across.range.clone()).zip(across.range.clone().zip(&columns));
                for (value, (x, &(left, right, share))) in values {
                    *value = match self.style {
                        Style::Blur => (blend(blended[left], blended[right], share) + 0.5) as u8,
                        Style::Mosaic => (mean(across.cell(x), down.cell(y)) + 0.5) as u8,
                        Style::Solid => black,
                    };
                }
            }
        }
    }

    fn spans(self, edges: Edges, plane: &Plane<'_>) -> [Span; 2] {
        let sides = [0, 1].map(|axis| f64::from(edges[axis + 2] - edges[axis]));
        let cells = if self.style == Style::Mosaic { MOSAIC_CELLS } else { BLUR_CELLS };
        let cell = (1.5 * sides[0].max(sides[1]) / cells).max(LEAST_CELL);
        [0, 1].map(|axis| {
            let (margin, step) = (self.margin.pixels(sides[axis]), plane.step as f64);
            // Ends lie on even pixels, where a video's colour planes have theirs.
            let end = |pixel: f64| (((2.0 * pixel) / step) as usize).min(plane.size[axis]);
            let range = end(((f64::from(edges[axis]) - margin) / 2.0).floor())
                ..end(((f64::from(edges[axis + 2]) + margin) / 2.0).ceil());
            Span { cells: ((range.len() as f64 * step / cell).round() as usize).max(1), range }
        })
    }
}

fn blend(first: f32, second: f32, share: f32) -> f32 {
    first + share * (second - first)
}

/// Of each cell, row by row.
fn means(plane: &mut Plane<'_>, across: &Span, down: &Span) -> Vec<f32> {
    let columns: Vec<usize> = across.range.clone().map(|x| across.cell(x)).collect();
    let mut sums = vec![(0_u64, 0_u64); across.cells * down.cells];
    for y in down.range.clone() {
        let sums = &mut sums[down.cell(y) * across.cells..];
        for (value, &column) in plane.row(y, across.range.clone()).zip(&columns) {
            sums[column] = (sums[column].0 + u64::from(*value), sums[column].1 + 1);
        }
    }
    sums.into_iter().map(|(sum, count)| sum as f32 / count.max(1) as f32).collect()
}
