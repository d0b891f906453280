//! Drops each box that overlaps a better one.
//!
//! A very low threshold makes every cell a candidate, and testing each against all that were kept would take hours on
//! a large photo. So kept boxes are filed under the squares of a grid that they touch.

use std::ops::RangeInclusive;

use crate::face::Detection;

/// The most squares along a side of the grid, and the least side of a square.
const MOST_SQUARES: i64 = 256;
const LEAST_SQUARE: i64 = 64;

/// The first column and row of a box, and its last column and row.
pub type Pixels = [i64; 4];

pub fn area([left, top, right, bottom]: Pixels) -> f64 {
    ((right - left + 1).max(0) * (bottom - top + 1).max(0)) as f64
}

pub fn intersection(a: Pixels, b: Pixels) -> Pixels {
    [
        a[0].max(b[0]),
        a[1].max(b[1]),
        a[2].min(b[2]),
        a[3].min(b[3]),
    ]
}

/// What is kept, best first. Of equal scores, the earlier comes first. `pixels` rounds a box's edges in the model's own
/// way, and `overlaps` is its rule, which no two boxes meet unless they touch.
pub fn suppress(
    mut detections: Vec<Detection>,
    pixels: impl Fn([f64; 4]) -> Pixels,
    overlaps: impl Fn(Pixels, Pixels) -> bool,
) -> Vec<Detection> {
    detections.sort_by(|a, b| b.score.total_cmp(&a.score));
    let [across, down] = [0, 1].map(|axis| Lines::over(&detections, axis));
    let mut grid = vec![Vec::<Pixels>::new(); across.count * down.count];
    detections.retain(|found| {
        let own @ [left, top, right, bottom] = pixels(found.edges);
        let squares = || {
            down.span(top, bottom)
                .flat_map(|y| across.span(left, right).map(move |x| y * across.count + x))
        };
        let keep = !squares().any(|square| grid[square].iter().any(|&kept| overlaps(own, kept)));
        if keep {
            squares().for_each(|square| grid[square].push(own));
        }
        keep
    });
    detections
}

/// The grid's columns or rows. They span the boxes' centres, and what reaches beyond is filed under the outermost.
#[derive(Clone, Copy)]
struct Lines {
    width: i64,
    count: usize,
}

impl Lines {
    fn over(detections: &[Detection], axis: usize) -> Self {
        let centres = detections
            .iter()
            .map(|found| ((found.edges[axis] + found.edges[axis + 2]) / 2.0) as i64);
        let extent = centres.max().unwrap_or(0).clamp(0, 1 << 20);
        let width = (extent / MOST_SQUARES + 1).max(LEAST_SQUARE);
        Self {
            width,
            count: (extent / width + 1) as usize,
        }
    }

    fn span(self, low: i64, high: i64) -> RangeInclusive<usize> {
        let line = |at: i64| (at / self.width).clamp(0, self.count as i64 - 1) as usize;
        line(low)..=line(high)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grid_keeps_what_comparing_every_pair_keeps() {
        let mut rng = fastrand::Rng::with_seed(1);
        let pixels = |edges: [f64; 4]| edges.map(|edge| edge as i64);
        for limit in [0.0, 0.3, 0.7] {
            let overlaps =
                |a: Pixels, b: Pixels| area(intersection(a, b)) > limit * area(a).min(area(b));
            let random = |rank: i32| {
                let x = rng.i64(-200..3000);
                let y = rng.i64(-200..900);
                let side = 1 << rng.u32(0..11);
                let edges =
                    [x, y, x + rng.i64(0..side), y + rng.i64(0..side)].map(|edge| edge as f64);
                Detection::new(edges, 0.0, -rank as f32)
            };
            let all: Vec<Detection> = (0..3000).map(random).collect();
            let mut expected: Vec<Pixels> = Vec::new();
            for own in all.iter().map(|found| pixels(found.edges)) {
                if !expected.iter().any(|&kept| overlaps(own, kept)) {
                    expected.push(own);
                }
            }
            let kept = suppress(all, pixels, overlaps);
            assert_eq!(
                kept.iter()
                    .map(|kept| pixels(kept.edges))
                    .collect::<Vec<_>>(),
                expected
            );
        }
    }
}
