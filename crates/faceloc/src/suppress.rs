//! Drops each box that overlaps a better one.
//!
//! A very low threshold makes every cell a candidate, and testing each against all that were kept would take hours on
//! a large photo. So kept boxes are filed under the squares of a grid that they touch.

use crate::boxes::Detection;
use crate::dat::Mmod;

/// The most squares along a side of the grid, and the least side of a square.
const MOST_SQUARES: i64 = 256;
const LEAST_SQUARE: i64 = 64;

/// What is kept, best first. Of equal scores, the earlier comes first.
pub fn suppress(model: &Mmod, mut detections: Vec<Detection>) -> Vec<Detection> {
    detections.sort_by(|a, b| b.score.total_cmp(&a.score));
    // The grid spans the boxes' centres. Whatever reaches beyond it is filed under its outermost squares.
    let extent =
        |axis: usize| detections.iter().map(|found| (found.edges[axis] + found.edges[axis + 2]) / 2).max().unwrap_or(0);
    let [across, down] = [0, 1].map(|axis| {
        let extent = extent(axis).clamp(0, 1 << 20);
        let side = (extent / MOST_SQUARES + 1).max(LEAST_SQUARE);
        (side, extent / side + 1)
    });
    let mut grid = vec![Vec::<[i64; 4]>::new(); (across.1 * down.1) as usize];
    detections.retain(|&Detection { edges, .. }| {
        let span = |low: i64, high: i64, (side, count): (i64, i64)| {
            (low / side).clamp(0, count - 1)..=(high / side).clamp(0, count - 1)
        };
        let row = |y: i64| span(edges[0], edges[2], across).map(move |x| (y * across.1 + x) as usize);
        let squares = || span(edges[1], edges[3], down).flat_map(row);
        let keep = !squares().any(|square| grid[square].iter().any(|&kept| overlaps(model, edges, kept)));
        if keep {
            squares().for_each(|square| grid[square].push(edges));
        }
        keep
    });
    detections
}

fn overlaps(model: &Mmod, a: [i64; 4], b: [i64; 4]) -> bool {
    let area = |[left, top, right, bottom]: [i64; 4]| ((right - left + 1).max(0) * (bottom - top + 1).max(0)) as f64;
    let inner = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    let around = || area([a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]);
    inner > 0.0 && (inner / around() > model.overlap || inner / area(a).min(area(b)) > model.covered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grid_keeps_what_comparing_every_pair_keeps() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (overlap, covered) in [(0.338, 1.0), (0.0, 1.0), (0.6, 0.7)] {
            let network = faceloc_tensor::Chain { mean: [0.0; 3], scale: 1.0, layers: Vec::new() };
            let model =
                Mmod { network, pyramid: Default::default(), windows: Vec::new(), overlap, covered, regression: false };
            let random = |rank: i32| {
                let (x, y, side) = (rng.i64(-200..3000), rng.i64(-200..900), 1 << rng.u32(0..11));
                Detection {
                    edges: [x, y, x + rng.i64(0..side), y + rng.i64(0..side)],
                    score: -rank as f32,
                    label: None,
                }
            };
            let all: Vec<Detection> = (0..3000).map(random).collect();
            let mut expected: Vec<[i64; 4]> = Vec::new();
            for found in &all {
                if !expected.iter().any(|&kept| overlaps(&model, found.edges, kept)) {
                    expected.push(found.edges);
                }
            }
            assert_eq!(suppress(&model, all).iter().map(|kept| kept.edges).collect::<Vec<_>>(), expected);
        }
    }
}
