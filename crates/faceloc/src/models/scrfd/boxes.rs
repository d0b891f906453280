//! From cells to boxes and points, as InsightFace computes them.

use std::collections::TryReserveError;

use faceloc_tensor::{Candidate, Cells};

use crate::detection::{Detection, PIXEL_CORNER};
use crate::rect::Rect;

/// The values for one anchor: the distances to a box's four edges, and the offsets of five points.
pub const BOX_VALUES: usize = 4;
pub const POINT_VALUES: usize = 10;

/// A box goes if its intersection with a better one is more than this of their union.
const MOST_OVERLAP: f64 = 0.4;

/// An anchor with a larger detail, or one that is not a number, is no face.
const LARGEST_DETAIL: f32 = 1e6;

/// The published files need sides that are a multiple of this, whatever their heads' strides.
const LEAST_MULTIPLE: usize = 32;

/// How a file's cells are read. A cell's details are the boxes of all its anchors, and then their
/// points.
pub struct Anchors {
    /// For each head, the pixels from one cell to the next.
    pub strides: Vec<usize>,
    /// The number of anchors in a cell, all of which lie at its top left corner.
    pub count: usize,
    pub has_keypoints: bool,
}

impl Anchors {
    /// The sides of a canvas are a multiple of this.
    pub fn multiple(&self) -> usize {
        self.strides
            .iter()
            .copied()
            .fold(LEAST_MULTIPLE, usize::max)
    }

    /// The faces that score `threshold` or more, in the pixels of the canvas and in the order of
    /// the file's outputs.
    pub fn faces(&self, cells: &Cells, threshold: f32) -> Result<Vec<Detection>, TryReserveError> {
        let mut passing = Vec::new();
        passing.try_reserve_exact(cells.len())?;
        passing.extend(cells.iter().filter(|&(cell, details)| {
            score(cell) >= threshold && details.iter().all(|value| value.abs() < LARGEST_DETAIL)
        }));
        passing.sort_unstable_by_key(|(cell, _)| (cell.head, cell.y, cell.x, cell.channel));

        let mut faces = Vec::new();
        faces.try_reserve_exact(passing.len())?;
        faces.extend(
            passing
                .iter()
                .map(|&(cell, details)| self.face(cell, details)),
        );
        Ok(faces)
    }

    fn face(&self, cell: Candidate, details: &[f32]) -> Detection {
        let stride = self.strides[usize::from(cell.head)] as f64;
        let point = |across: f32, down: f32| {
            let x = f64::from(cell.x) + f64::from(across);
            let y = f64::from(cell.y) + f64::from(down);
            [x * stride, y * stride]
        };
        let anchor = usize::from(cell.channel);
        let (all_boxes, all_points) = details.split_at(self.count * BOX_VALUES);
        let distances = &all_boxes[anchor * BOX_VALUES..];
        let [left, top] = point(-distances[0], -distances[1]);
        let [right, bottom] = point(distances[2], distances[3]);
        let rect = Rect {
            left,
            top,
            right,
            bottom,
        };
        let keypoints = self.has_keypoints.then(|| {
            let (offsets, _) = all_points[anchor * POINT_VALUES..].as_chunks::<2>();
            Box::new(std::array::from_fn(|index| {
                point(offsets[index][0], offsets[index][1])
            }))
        });
        Detection {
            keypoints,
            keeps_fractions: true,
            ..Detection::new(rect, PIXEL_CORNER, score(cell))
        }
    }
}

fn score(cell: Candidate) -> f32 {
    1.0 / (1.0 + (-cell.score).exp())
}

/// What a box covers for InsightFace, which counts a pixel at its right and bottom edges in.
pub fn with_far_edges(rect: Rect<f64>) -> Rect<f64> {
    Rect {
        right: rect.right + 1.0,
        bottom: rect.bottom + 1.0,
        ..rect
    }
}

/// Whether two boxes are taken for one face.
pub fn overlaps(first: Rect<f64>, second: Rect<f64>) -> bool {
    let area = |rect: Rect<f64>| rect.width() * rect.height();
    first.intersection(second).is_some_and(|common| {
        area(common) > MOST_OVERLAP * (area(first) + area(second) - area(common))
    })
}
