//! From cells to boxes, as dlib computes them. A box's edges are whole pixels, all inclusive.

use std::collections::TryReserveError;
use std::ops::Range;

use faceloc_tensor::{Candidate, Plan, Rect};

use super::Mmod;
use crate::face::{Detection, Point};
use crate::suppress::{Pixels, area, intersection};

/// What dlib adds to a coordinate on its way up one level.
const LEVEL_SHIFT: f64 = 0.3;

impl Mmod {
    /// The box of each cell that scores above `threshold`, in the pixels of level 0.
    pub(super) fn boxes(
        &self,
        plan: &Plan,
        mut cells: Vec<Candidate>,
        threshold: f32,
    ) -> Result<Vec<Detection>, TryReserveError> {
        cells.sort_unstable_by_key(Candidate::place);
        let windows = self.file.windows.len() as u16;
        let mut found = Vec::new();
        for cell in cells
            .iter()
            .filter(|cell| cell.channel < windows && cell.score > threshold)
        {
            let (_, mut edges) = self.window_at(plan, cell);
            if self.file.regression {
                let other_channel = |offset: u16| {
                    let place = Candidate {
                        channel: windows + 4 * cell.channel + offset,
                        ..*cell
                    }
                    .place();
                    cells
                        .binary_search_by_key(&place, Candidate::place)
                        .map_or(0.0, |at| cells[at].score.into())
                };
                edges = regress(edges, [0, 1, 2, 3].map(other_channel));
            }
            let label = self.file.windows[usize::from(cell.channel)].label.clone();
            found.try_reserve(1)?;
            found.push(Detection {
                label,
                ..Detection::new(round(edges), 0.5, cell.score)
            });
        }
        Ok(found)
    }

    /// The pixel of the canvas in the middle of what a cell sees.
    fn on_canvas(&self, cell: [i64; 2]) -> [i64; 2] {
        let layers = self.file.network.layers.iter().rev();
        layers.fold(cell, |[x, y], conv| {
            [conv.columns.center(x), conv.rows.center(y)]
        })
    }

    /// The column and row of the cell whose window has its middle at a place of level 0. They are not rounded.
    pub(super) fn cell_of(&self, plan: &Plan, place: Point, level: usize) -> Point {
        let corner = plan.levels[level];
        let first = self.on_canvas([0, 0]);
        let second = self.on_canvas([1, 1]);
        std::array::from_fn(|axis| {
            let on_level = (0..level).fold(place[axis], |at, _| (at - LEVEL_SHIFT) / self.ratio());
            (on_level + [corner.x, corner.y][axis] as f64 - first[axis] as f64)
                / (second[axis] - first[axis]) as f64
        })
    }

    /// A cell's level, and its window in the pixels of level 0.
    pub(super) fn window_at(&self, plan: &Plan, cell: &Candidate) -> (usize, [f64; 4]) {
        let [x, y] = self.on_canvas([cell.x, cell.y].map(i64::from));
        let outside = |at: i64, cells: Range<usize>| {
            (cells.start as i64 - at)
                .max(at + 1 - cells.end as i64)
                .max(0)
        };
        let distance =
            |rect: &Rect| outside(x, rect.columns()).pow(2) + outside(y, rect.rows()).pow(2);
        let level = (0..plan.levels.len())
            .min_by_key(|&level| distance(&plan.levels[level]))
            .unwrap_or(0);

        let x = (x - plan.levels[level].x as i64) as f64;
        let y = (y - plan.levels[level].y as i64) as f64;
        let size = self.file.windows[usize::from(cell.channel)].size;
        let half_width = (size.width - 1) as f64 / 2.0;
        let half_height = (size.height - 1) as f64 / 2.0;
        let on_level_0 =
            |edge: f64| (0..level).fold(edge, |edge, _| edge * self.ratio() + LEVEL_SHIFT);
        (
            level,
            [
                x - half_width,
                y - half_height,
                x + half_width,
                y + half_height,
            ]
            .map(on_level_0),
        )
    }

    pub(super) fn overlaps(&self, a: Pixels, b: Pixels) -> bool {
        let inner = area(intersection(a, b));
        let around = || {
            area([
                a[0].min(b[0]),
                a[1].min(b[1]),
                a[2].max(b[2]),
                a[3].max(b[3]),
            ])
        };
        inner > 0.0
            && (inner / around() > self.file.overlap
                || inner / area(a).min(area(b)) > self.file.covered)
    }
}

pub fn before_upsampling(found: Detection, times: usize) -> Detection {
    let halve = |[left, top, right, bottom]: [f64; 4], _| {
        [
            left / 2.0 - 1.25,
            top / 2.0 - 0.75,
            right / 2.0 - 1.25,
            bottom / 2.0 - 0.75,
        ]
    };
    Detection {
        edges: round((0..times).fold(found.edges, halve)),
        ..found
    }
}

/// Box regression can stretch a box without limit; this keeps the sums of edges exact.
fn round(edges: [f64; 4]) -> [f64; 4] {
    edges.map(|edge| edge.round().clamp(-1e9, 1e9))
}

/// Moves a box by fractions of its sides, and stretches it by the exponentials of the last two values.
fn regress([left, top, right, bottom]: [f64; 4], [dx, dy, dw, dh]: [f64; 4]) -> [f64; 4] {
    let axis = |low: f64, high: f64, shift: f64, stretch: f64| {
        let center = (low + high) / 2.0 + shift * (high - low);
        let half = (high - low) * stretch.exp() / 2.0;
        (center - half, center + half)
    };
    let (left, right) = axis(left, right, dx, dw);
    let (top, bottom) = axis(top, bottom, dy, dh);
    [left, top, right, bottom]
}
