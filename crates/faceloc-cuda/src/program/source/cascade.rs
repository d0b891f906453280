//! Draws three levels of a pyramid in one launch of `kernels/images/cascade.cuh`.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Placement, Plan, Size};

use crate::driver::Module;
use crate::kernels::Kernel;
use crate::kernels::args::{CascadeArgs, Draw, MeanArgs};
use crate::kernels::catalog::{self, Block};
use crate::kernels::constants::{
    CASCADE_HEIGHT, CASCADE_LEVELS, CASCADE_NEXT_ROWS, CASCADE_SOURCE_ROWS, CASCADE_THREADS,
    CASCADE_WIDTH,
};
use crate::problem::Result;
use crate::program::phases::{resized_rows, rows_read};
use crate::program::script::Script;

/// Up to this width, dlib's positions drift by less than half a pixel, so neighbouring tiles leave
/// no gap in their source.
const WIDEST: usize = 8192;

/// With a step in this range, each pixel reads further than the one before it, and skips none.
const STEPS: RangeInclusive<f64> = 1.01..=1.5;

/// A tile takes the most of these rows that still gives each multiprocessor [`LEAST_TILES`]. Tall
/// tiles repeat less work at their edges, but a block makes its rows one after another.
const TILE_ROWS: [usize; 3] = [CASCADE_HEIGHT, CASCADE_HEIGHT / 2, CASCADE_HEIGHT / 4];
const SHORTEST_TILE: usize = 2;
const LEAST_TILES: usize = 3;

pub struct Cascade {
    from_image: Kernel<CascadeArgs, Draw>,
    from_canvas: Kernel<CascadeArgs, Draw>,
    multiprocessors: usize,
}

impl Cascade {
    pub fn new(module: &Arc<Module>) -> Result<Self> {
        let rows = (CASCADE_SOURCE_ROWS + CASCADE_NEXT_ROWS) * CASCADE_THREADS * size_of::<u32>();
        let fractions = CASCADE_LEVELS * CASCADE_SOURCE_ROWS * size_of::<f32>();
        let block = Block::of(CASCADE_THREADS).sharing(rows + fractions);
        Ok(Self {
            from_image: catalog::cascade(module, "image", block)?,
            from_canvas: catalog::cascade(module, "canvas", block)?,
            multiprocessors: module.context().multiprocessors,
        })
    }

    /// For each image in turn, `table` has the entries of the source level and of the levels after
    /// it, which [fit](fits). If the source is level 0, that is drawn too. Of the last level only
    /// the rows in `wanted` are drawn, and of the others what those read.
    pub fn launch(
        &self,
        script: &mut Script<'_>,
        source_level: usize,
        table: &[Draw],
        wanted: Range<usize>,
        MeanArgs { mean, scale }: MeanArgs,
    ) {
        let images = table.chunks(CASCADE_LEVELS + 1);
        let tiles = |entries: &[Draw], rows: usize| {
            let Draw { width, height, .. } = entries[CASCADE_LEVELS];
            let height = wanted.end.min(height as usize) - wanted.start;
            (width as usize).div_ceil(CASCADE_WIDTH) * height.div_ceil(rows)
        };
        let fills_the_card = |&rows: &usize| {
            let all: usize = images.clone().map(|entries| tiles(entries, rows)).sum();
            all >= LEAST_TILES * self.multiprocessors
        };
        let rows = TILE_ROWS
            .into_iter()
            .find(fills_the_card)
            .unwrap_or(SHORTEST_TILE);
        let most_tiles = images.clone().map(|entries| tiles(entries, rows)).max();
        let grid = [most_tiles.unwrap_or(0), images.len()];
        let args = CascadeArgs {
            mean,
            scale,
            tile_rows: rows as i32,
            first_row: wanted.start as i32,
            end_row: wanted.end as i32,
            unused: 0,
        };
        let kernel = if source_level == 0 {
            &self.from_image
        } else {
            &self.from_canvas
        };
        script.launch(Part::Pyramid, kernel, grid, table, args);
    }
}

/// The rows of its last level that the first cascade can draw from the `ready` first rows of level
/// 0, and the rows of level 0 that it draws on the way.
pub fn top_rows(plan: &Plan, ready: usize) -> (usize, usize) {
    let steps = plan.levels[..=CASCADE_LEVELS].windows(2);
    let heights = steps.map(|pair| (pair[0].size.height, pair[1].size.height));
    let of_last = heights
        .clone()
        .fold(ready, |rows, (from, to)| resized_rows(from, to, rows));
    let of_first = heights
        .rev()
        .fold(of_last, |rows, (from, to)| rows_read(from, to, rows));
    (of_last, of_first)
}

/// Whether the kernel can draw the levels after `first`.
pub fn fits(plan: &Plan, first: usize) -> bool {
    let Some(levels) = plan.levels.get(first..=first + CASCADE_LEVELS) else {
        return false;
    };
    let touches_only_itself = |level: &Placement| {
        plan.levels
            .iter()
            .filter(|other| touch(level, other))
            .count()
            == 1
    };
    if levels[0].size.width > WIDEST || !levels.iter().all(touches_only_itself) {
        return false;
    }
    // At each level, a tile has a column more than it needs.
    let mut tile = Size::new(CASCADE_WIDTH + 1, CASCADE_HEIGHT);
    for source in (0..CASCADE_LEVELS).rev() {
        let from = levels[source].size;
        let to = levels[source + 1].size;
        let Some(width) = most_read(tile.width, from.width, to.width) else {
            return false;
        };
        let Some(height) = most_read(tile.height, from.height, to.height) else {
            return false;
        };
        tile = Size::new(width + 1, height);
        let shared_rows = if source == 0 {
            CASCADE_SOURCE_ROWS
        } else {
            CASCADE_NEXT_ROWS
        };
        // A thread has two values of a row, and the first may lie before the tile.
        if 3 * tile.width + 1 > 2 * CASCADE_THREADS || tile.height >= shared_rows {
            return false;
        }
    }
    true
}

/// Where a side of `from` pixels shrinks to `to`, this is the most that so many `pixels` of the
/// result read. It is `None` if the step between them is not one of [`STEPS`].
fn most_read(pixels: usize, from: usize, to: usize) -> Option<usize> {
    let step = (from - 1) as f64 / (to - 1) as f64;
    if !STEPS.contains(&step) {
        return None;
    }
    let drift = from as f64 / WIDEST as f64 / 2.0;
    Some(from.min(((pixels - 1) as f64 * step + drift).ceil() as usize + 2))
}

/// Whether two levels overlap, or have no column between them.
fn touch(a: &Placement, b: &Placement) -> bool {
    a.x <= b.columns().end && b.x <= a.columns().end && a.y < b.rows().end && b.y < a.rows().end
}

#[cfg(test)]
mod tests {
    use faceloc_tensor::Pyramid;

    use super::*;

    #[test]
    fn it_takes_all_large_levels_of_ordinary_photos() {
        for (width, height) in [
            (640, 480),
            (1920, 1080),
            (1080, 1920),
            (4000, 3000),
            (8000, 6000),
        ] {
            let plan = Plan::new(Size::new(width, height), 0, Pyramid::default());
            let large = plan
                .levels
                .iter()
                .take_while(|level| level.size.area() > 10_000);
            for first in (0..large.count()).step_by(CASCADE_LEVELS) {
                assert!(fits(&plan, first), "level {first} of {width}×{height}");
            }
        }
    }

    #[test]
    fn it_leaves_a_steep_pyramid_alone() {
        let steep = Pyramid {
            steps: 4,
            ..Pyramid::default()
        };
        assert!(!fits(&Plan::new(Size::new(640, 480), 0, steep), 0));
    }
}
