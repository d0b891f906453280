//! Drops each box that overlaps a better one.
//!
//! A very low threshold makes every cell a candidate, and testing each against all that were kept
//! would take hours on a large photo. So kept boxes are filed under the squares of a grid that they
//! touch.

use std::ops::RangeInclusive;

use crate::detection::Detection;
use crate::rect::Rect;

/// The most squares along a side of the grid.
const MOST_SQUARES: i64 = 256;

/// The least side of a square, in pixels.
const LEAST_SQUARE: i64 = 64;

/// No image has a longer side.
const MOST_EXTENT: i64 = 1 << 20;

/// The number of pixels in a box.
pub fn area(pixels: Rect<i64>) -> f64 {
    (pixels.width().max(0) * pixels.height().max(0)) as f64
}

/// The number of pixels that two boxes have in common.
pub fn common_area(first: Rect<i64>, second: Rect<i64>) -> f64 {
    first.intersection(second).map_or(0.0, area)
}

/// A number in which a model compares the edges of boxes.
pub trait Edge: Copy {
    /// The pixel that holds this place.
    fn pixel(self) -> i64;
}

impl Edge for i64 {
    fn pixel(self) -> i64 {
        self
    }
}

impl Edge for f64 {
    fn pixel(self) -> i64 {
        self.floor() as i64
    }
}

/// The detections that are kept, best first. Of equal scores, the earlier comes first.
///
/// `to_pixels` gives what a box covers for the model. `overlaps` is the model's rule, which no two
/// boxes meet unless they touch.
pub fn suppress<T: Edge>(
    mut detections: Vec<Detection>,
    to_pixels: impl Fn(Rect<f64>) -> Rect<T>,
    overlaps: impl Fn(Rect<T>, Rect<T>) -> bool,
) -> Vec<Detection> {
    detections.sort_by(|a, b| b.score.total_cmp(&a.score));
    let grid = Grid::over(&detections);
    let mut kept = vec![Vec::<Rect<T>>::new(); grid.columns.count * grid.rows.count];
    detections.retain(|found| {
        let own = to_pixels(found.rect);
        let mut neighbours = grid.squares(own).flat_map(|square| &kept[square]);
        if neighbours.any(|&better| overlaps(own, better)) {
            return false;
        }
        drop(neighbours);
        for square in grid.squares(own) {
            kept[square].push(own);
        }
        true
    });
    detections
}

/// Squares that span the centres of some boxes. What reaches beyond them is filed under the
/// outermost.
#[derive(Clone, Copy)]
struct Grid {
    columns: GridAxis,
    rows: GridAxis,
}

impl Grid {
    fn over(detections: &[Detection]) -> Self {
        let centres = detections.iter().map(|found| found.rect.centre());
        Self {
            columns: GridAxis::over(centres.clone().map(|[x, _]| x)),
            rows: GridAxis::over(centres.map(|[_, y]| y)),
        }
    }

    /// The numbers of the squares that a box touches.
    fn squares<T: Edge>(self, pixels: Rect<T>) -> impl Iterator<Item = usize> {
        let columns = self.columns.span(pixels.left.pixel(), pixels.right.pixel());
        let rows = self.rows.span(pixels.top.pixel(), pixels.bottom.pixel());
        rows.flat_map(move |row| {
            columns
                .clone()
                .map(move |column| row * self.columns.count + column)
        })
    }
}

#[derive(Clone, Copy)]
struct GridAxis {
    square_side: i64,
    count: usize,
}

impl GridAxis {
    fn over(centres: impl Iterator<Item = f64>) -> Self {
        let furthest = centres.map(|centre| centre as i64).max().unwrap_or(0);
        let extent = furthest.clamp(0, MOST_EXTENT);
        let square_side = (extent / MOST_SQUARES + 1).max(LEAST_SQUARE);
        Self {
            square_side,
            count: (extent / square_side + 1) as usize,
        }
    }

    /// The squares that hold the pixels `start..=end`.
    fn span(self, start: i64, end: i64) -> RangeInclusive<usize> {
        let square = |at: i64| (at / self.square_side).clamp(0, self.count as i64 - 1) as usize;
        square(start)..=square(end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_box(rng: &mut fastrand::Rng) -> Rect<f64> {
        let left = rng.i64(-200..3000);
        let top = rng.i64(-200..900);
        let longest_side = 1 << rng.u32(0..11);
        let right = left + rng.i64(1..=longest_side);
        let bottom = top + rng.i64(1..=longest_side);
        Rect {
            left,
            top,
            right,
            bottom,
        }
        .map(|edge| edge as f64)
    }

    #[test]
    fn the_grid_keeps_what_comparing_every_pair_keeps() {
        let mut rng = fastrand::Rng::with_seed(1);
        let to_pixels = |rect: Rect<f64>| rect.map(|edge| edge as i64);
        for limit in [0.0, 0.3, 0.7] {
            let overlaps = |a, b| common_area(a, b) > limit * area(a).min(area(b));
            let ranked = |rank: i32| Detection::new(random_box(&mut rng), 0.0, -rank as f32);
            let all: Vec<Detection> = (0..3000).map(ranked).collect();
            let mut expected = Vec::new();
            for own in all.iter().map(|found| to_pixels(found.rect)) {
                if !expected.iter().any(|&kept| overlaps(own, kept)) {
                    expected.push(own);
                }
            }
            let kept = suppress(all, to_pixels, overlaps);
            let kept: Vec<_> = kept.iter().map(|found| to_pixels(found.rect)).collect();
            assert_eq!(kept, expected);
        }
    }
}
