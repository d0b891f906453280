//! From cells to boxes and points, as OpenCV computes them, and which level a box is taken from.

use std::collections::TryReserveError;

use faceloc_tensor::{Candidate, Cells, Plan, QUARTER};

use super::{LARGEST_FACE, STRIDES, Yunet};
use crate::face::Detection;
use crate::suppress::{Pixels, area, intersection};

/// A box goes if its intersection with a better one is more than this of their union.
const MOST_OVERLAP: f64 = 0.3;

/// OpenCV suppresses among this many of the best cells, and drops the rest.
const OPENCV_CELLS: usize = 5000;

/// Below the first level, a face with a shorter long side is left to the level above.
const LEAST_ON_A_SMALL_LEVEL: f64 = 32.0;

impl Yunet {
    /// The faces that score `threshold` or more, in the pixels of level 0.
    pub(super) fn boxes(
        &self,
        plan: &Plan,
        cells: &Cells,
        threshold: f32,
    ) -> Result<Vec<Detection>, TryReserveError> {
        let mut scored = Vec::new();
        scored.try_reserve_exact(cells.len())?;
        scored.extend(
            cells
                .iter()
                .map(|(cell, details)| (score(cell, details), cell, details)),
        );
        scored.retain(|&(score, _, details)| {
            score >= threshold && details.iter().all(|value| value.abs() < 1e6)
        });
        scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.place().cmp(&b.1.place())));
        if self.single_scale {
            scored.truncate(OPENCV_CELLS);
        }

        let mut found = Vec::new();
        found.try_reserve_exact(scored.len())?;
        for (score, cell, details) in scored {
            let face = on_its_level(score, cell, details);
            let level = usize::from(cell.level);
            let [left, top, right, bottom] = face.edges;
            let long_side = (right - left).max(bottom - top);
            let too_small = level > 0 && long_side < LEAST_ON_A_SMALL_LEVEL;
            let too_large = level + 1 < plan.levels.len() && long_side > LARGEST_FACE as f64;
            if !too_small && !too_large {
                let factor = QUARTER.pow(level as u32) as f64;
                found.push(face.moved(|point| point.map(|value| value * factor)));
            }
        }
        Ok(found)
    }
}

/// A cell's own score is `obj`. Its details are `cls`, then `bbox` and `kps`.
fn score(cell: Candidate, details: &[f32]) -> f32 {
    let sigmoid = |value: f32| 1.0 / (1.0 + (-value).exp());
    (sigmoid(details[0]) * sigmoid(cell.score)).sqrt()
}

fn on_its_level(score: f32, cell: Candidate, details: &[f32]) -> Detection {
    let stride = STRIDES[usize::from(cell.head)] as f64;
    let detail = |at: usize| f64::from(details[at]);
    let point = |at: usize| {
        [
            (f64::from(cell.x) + detail(at)) * stride,
            (f64::from(cell.y) + detail(at + 1)) * stride,
        ]
    };
    // The limit is far beyond any image, and keeps areas exact.
    let half_side = |at: usize| (detail(at).exp() * stride).min(1e7) / 2.0;
    let [x, y] = point(1);
    let half_width = half_side(3);
    let half_height = half_side(4);
    let edges = [
        x - half_width,
        y - half_height,
        x + half_width,
        y + half_height,
    ];
    let keypoints = Some(Box::new(std::array::from_fn(|index| point(5 + 2 * index))));
    Detection {
        keypoints,
        ..Detection::new(edges, 0.0, score)
    }
}

/// Upsampling keeps the middles of the corner pixels where they are.
pub fn before_upsampling(found: Detection, plan: &Plan) -> Detection {
    let image = plan.sizes[0];
    let large = plan.levels[0].size;
    if image == large {
        return found;
    }
    let back = |value: f64, side: usize, large: usize| {
        (value - 0.5) * (side - 1) as f64 / (large - 1) as f64 + 0.5
    };
    found.moved(|[x, y]| {
        [
            back(x, image.width, large.width),
            back(y, image.height, large.height),
        ]
    })
}

/// OpenCV truncates the corner and the size.
pub fn truncated([left, top, right, bottom]: [f64; 4]) -> Pixels {
    let [x, y, width, height] =
        [left, top, right - left, bottom - top].map(|value| value.clamp(-1e9, 1e9) as i64);
    [x, y, x + width - 1, y + height - 1]
}

pub fn overlaps(a: Pixels, b: Pixels) -> bool {
    let inner = area(intersection(a, b));
    inner > 0.0 && inner / (area(a) + area(b) - inner) > MOST_OVERLAP
}
