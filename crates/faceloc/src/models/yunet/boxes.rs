//! From cells to boxes and points, as OpenCV computes them, and which level a box is taken from.

use std::collections::TryReserveError;

use faceloc_tensor::{Candidate, Cells, Plan, QUARTER};

use super::shape::{LARGEST_FACE, STRIDES};
use crate::detection::{Detection, PIXEL_CORNER};
use crate::models::suppress::{area, common_area};
use crate::rect::Rect;

/// A box goes if its intersection with a better one is more than this of their union.
const MOST_OVERLAP: f64 = 0.3;

/// OpenCV suppresses among this many of the best cells, and drops the rest.
const OPENCV_CELLS: usize = 5000;

/// Below the first level, a face with a shorter long side is left to the level above.
const LEAST_ON_A_SMALL_LEVEL: f64 = 32.0;

/// A cell with a larger detail, or one that is not a number, is no face.
const LARGEST_DETAIL: f32 = 1e6;

/// A limit on a box's side that is far beyond any image, and keeps areas exact.
const LONGEST_SIDE: f64 = 1e7;

/// Where the parts of a cell's details start. Its class score comes before them.
const CENTRE: usize = 1;
const SIDES: usize = 3;
const KEYPOINTS: usize = 5;

/// A cell with the score of its face.
struct Scored<'a> {
    score: f32,
    cell: Candidate,
    details: &'a [f32],
}

/// The faces that score `threshold` or more, in the pixels of level 0. With `like_opencv`, they
/// come from no more cells than OpenCV takes.
pub fn of_cells(
    plan: &Plan,
    cells: &Cells,
    threshold: f32,
    like_opencv: bool,
) -> Result<Vec<Detection>, TryReserveError> {
    let mut passing = Vec::new();
    passing.try_reserve_exact(cells.len())?;
    for (cell, details) in cells.iter() {
        let score = score(cell, details);
        if score >= threshold && details.iter().all(|value| value.abs() < LARGEST_DETAIL) {
            passing.push(Scored {
                score,
                cell,
                details,
            });
        }
    }
    passing.sort_unstable_by(|a, b| {
        b.score
            .total_cmp(&a.score)
            .then(a.cell.place().cmp(&b.cell.place()))
    });
    if like_opencv {
        passing.truncate(OPENCV_CELLS);
    }

    let mut found = Vec::new();
    found.try_reserve_exact(passing.len())?;
    for Scored {
        score,
        cell,
        details,
    } in passing
    {
        let face = on_its_level(score, cell, details);
        let level = usize::from(cell.level);
        let long_side = face.rect.width().max(face.rect.height());
        let too_small = level > 0 && long_side < LEAST_ON_A_SMALL_LEVEL;
        let too_large = level + 1 < plan.levels.len() && long_side > LARGEST_FACE as f64;
        if !too_small && !too_large {
            let factor = QUARTER.pow(level as u32) as f64;
            found.push(face.moved(|point| point.map(|value| value * factor)));
        }
    }
    Ok(found)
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
    let half_side = |at: usize| (detail(at).exp() * stride).min(LONGEST_SIDE) / 2.0;
    let rect = Rect::around(point(CENTRE), half_side(SIDES), half_side(SIDES + 1));
    Detection {
        keypoints: Some(Box::new(std::array::from_fn(|index| {
            point(KEYPOINTS + 2 * index)
        }))),
        ..Detection::new(rect, PIXEL_CORNER, score)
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

/// The pixels that a box covers for OpenCV, which truncates its corner and its size.
pub fn truncated(rect: Rect<f64>) -> Rect<i64> {
    let truncate = |value: f64| value.clamp(-1e9, 1e9) as i64;
    let left = truncate(rect.left);
    let top = truncate(rect.top);
    Rect {
        left,
        top,
        right: left + truncate(rect.width()),
        bottom: top + truncate(rect.height()),
    }
}

/// Whether two boxes are taken for one face.
pub fn overlaps(first: Rect<i64>, second: Rect<i64>) -> bool {
    let common = common_area(first, second);
    common > 0.0 && common / (area(first) + area(second) - common) > MOST_OVERLAP
}
