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

/// The weight of all of a blend.
const WHOLE: u16 = 256;

impl Span {
    fn cell(&self, cell: usize) -> Range<usize> {
        let edge = |cell: usize| self.range.start + cell * self.range.len() / self.cells;
        edge(cell)..edge(cell + 1)
    }

    /// For each value, a cell and the weight of the one after it. A mosaic has no weights, and a blur goes from each
    /// cell's middle to the next.
    fn blends(&self, style: Style) -> Vec<(usize, u16)> {
        if style != Style::Blur {
            return (0..self.cells)
                .flat_map(|cell| self.cell(cell).map(move |_| (cell, 0)))
                .collect();
        }
        let blend = |at: usize| {
            let place = (at as f32 + 0.5) * self.cells as f32 / self.range.len() as f32 - 0.5;
            let place = place.clamp(0.0, (self.cells - 1) as f32);
            let share = place.fract();
            (
                place as usize,
                (share * share * (3.0 - 2.0 * share) * f32::from(WHOLE)) as u16,
            )
        };
        (0..self.range.len()).map(blend).collect()
    }
}

impl Hiding {
    pub fn hide(self, plane: Plane<'_>, boxes: &[Edges]) {
        self.hide_in_stretched(plane, boxes, [1.0; 2]);
    }

    /// Each of the image's pixels is shown so wide and so high. The boxes and the margin are as they are shown.
    pub fn hide_in_stretched(self, mut plane: Plane<'_>, boxes: &[Edges], pixel_size: [f64; 2]) {
        for &edges in boxes {
            let [across, down] = self.spans(edges, &plane, pixel_size);
            if !across.range.is_empty() && !down.range.is_empty() {
                self.hide_one(&mut plane, &across, &down);
            }
        }
    }

    fn hide_one(self, plane: &mut Plane<'_>, across: &Span, down: &Span) {
        // Each row of cells is first spread across the whole width.
        let columns = across.blends(self.style);
        let spread = |row: usize| {
            let color = |column: usize| {
                if self.style == Style::Solid {
                    plane.black
                } else {
                    mean(plane, across.cell(column), down.cell(row))
                }
            };
            let colors: Vec<u8> = (0..across.cells).map(color).collect();
            columns
                .iter()
                .map(|&(cell, weight)| {
                    blend(
                        colors[cell],
                        colors[(cell + 1).min(across.cells - 1)],
                        weight,
                    )
                })
                .collect()
        };
        let rows: Vec<Vec<u8>> = (0..down.cells).map(spread).collect();
        let mut values = Vec::new();
        for (y, (cell, weight)) in down.range.clone().zip(down.blends(self.style)) {
            values.clear();
            values.extend(
                rows[cell]
                    .iter()
                    .zip(&rows[(cell + 1).min(down.cells - 1)])
                    .map(|(&upper, &lower)| blend(upper, lower, weight)),
            );
            plane.write(across.range.start, y, &values);
        }
    }

    /// Whether hiding the first box hides the second too.
    pub fn covers(self, outer: Edges, inner: Edges) -> bool {
        (0..2).all(|axis| {
            let margin = self.margin.pixels(f64::from(outer[axis + 2] - outer[axis])) as f32;
            outer[axis] - margin <= inner[axis] && inner[axis + 2] <= outer[axis + 2] + margin
        })
    }

    fn spans(self, edges: Edges, plane: &Plane<'_>, pixel_size: [f64; 2]) -> [Span; 2] {
        let sides = [0, 1].map(|axis| f64::from(edges[axis + 2] - edges[axis]));
        let cells = if self.style == Style::Mosaic {
            MOSAIC_CELLS
        } else {
            BLUR_CELLS
        };
        let cell = (1.5 * sides[0].max(sides[1]) / cells).max(LEAST_CELL);
        [0, 1].map(|axis| {
            let margin = self.margin.pixels(sides[axis]);
            let first_pixel = (f64::from(edges[axis]) - margin) / pixel_size[axis];
            let end_pixel = (f64::from(edges[axis + 2]) + margin) / pixel_size[axis];
            // Ends lie on even pixels, where a video's colour planes have theirs.
            let value_at = |pairs: f64| ((2.0 * pairs) as usize / plane.step).min(plane.size[axis]);
            let range = value_at((first_pixel / 2.0).floor())..value_at((end_pixel / 2.0).ceil());
            let shown_len = (range.len() * plane.step) as f64 * pixel_size[axis];
            Span {
                cells: ((shown_len / cell).round() as usize).max(1),
                range,
            }
        })
    }
}

fn blend(first: u8, second: u8, weight: u16) -> u8 {
    ((u16::from(first) * (WHOLE - weight) + u16::from(second) * weight + WHOLE / 2) / WHOLE) as u8
}

fn mean(plane: &Plane<'_>, columns: Range<usize>, rows: Range<usize>) -> u8 {
    let count = (columns.len() * rows.len()).max(1) as u64;
    ((rows.map(|y| plane.sum(y, columns.clone())).sum::<u64>() + count / 2) / count) as u8
}
