//! Three levels of a pyramid in one launch of `kernels/cascade_f16.cuh`.

use std::sync::Arc;

use faceloc_tensor::{Placement, Plan, Size};

use crate::driver::Module;
use crate::kernels::Kernel;
use crate::kernels::args::{Draw, MeanArgs};
use crate::kernels::catalog::{self, Block};
use crate::problem::Result;
use crate::program::script::{Part, Script};

// As in the kernel.
pub const LEVELS: usize = 3;
const THREADS: usize = 128;
const TILE: Size = Size::new(42, 16);
const ROWS: [usize; 2] = [36, 30];

/// Up to this width, dlib's positions drift by less than half a pixel, and neighbouring tiles leave no gap in their source.
const WIDEST: usize = 8192;

pub struct Cascade {
    from_image: Kernel<MeanArgs, Draw>,
    from_canvas: Kernel<MeanArgs, Draw>,
}

impl Cascade {
    pub fn new(module: &Arc<Module>) -> Result<Self> {
        let rows = ROWS.iter().sum::<usize>() * THREADS * size_of::<u32>();
        let block = Block {
            threads: THREADS,
            shared_memory: rows + LEVELS * ROWS[0] * size_of::<f32>(),
        };
        Ok(Self {
            from_image: catalog::cascade(module, true, block)?,
            from_canvas: catalog::cascade(module, false, block)?,
        })
    }

    /// `table` has the entries of levels that [fit](fits), for each image in turn. Level 0 is drawn too.
    pub fn launch(
        &self,
        script: &mut Script<'_>,
        source_level: usize,
        table: &[Draw],
        args: MeanArgs,
    ) {
        let tiles = |ops: &[Draw]| {
            (ops[LEVELS].width as usize).div_ceil(TILE.width)
                * (ops[LEVELS].height as usize).div_ceil(TILE.height)
        };
        let grid = [
            table.chunks(LEVELS + 1).map(tiles).max().unwrap_or(0),
            table.len() / (LEVELS + 1),
        ];
        let kernel = if source_level == 0 {
            &self.from_image
        } else {
            &self.from_canvas
        };
        script.launch(Part::Pyramid, kernel, grid, table, args);
    }
}

/// Whether the kernel can draw the levels after `first`.
pub fn fits(plan: &Plan, first: usize) -> bool {
    let Some(levels) = plan.levels.get(first..=first + LEVELS) else {
        return false;
    };
    let has_gaps = |level: &Placement| {
        plan.levels
            .iter()
            .filter(|other| touch(level, other))
            .count()
            == 1
    };
    if levels[0].size.width > WIDEST || !levels.iter().all(has_gaps) {
        return false;
    }
    // At each level, a tile has a column more than it needs.
    let mut tile = Size::new(TILE.width + 1, TILE.height);
    for source in (0..LEVELS).rev() {
        let from = levels[source].size;
        let to = levels[source + 1].size;
        match (
            reads(tile.width, from.width, to.width),
            reads(tile.height, from.height, to.height),
        ) {
            (Some(width), Some(height)) => tile = Size::new(width + 1, height),
            _ => return false,
        }
        if 3 * tile.width + 1 > 2 * THREADS || tile.height >= ROWS[source.min(1)] {
            return false;
        }
    }
    true
}

/// The most pixels of a side of `from` that so many of one of `to` read, if each reads further than the last and skips none.
fn reads(pixels: usize, from: usize, to: usize) -> Option<usize> {
    let step = (from - 1) as f64 / (to - 1) as f64;
    let drift = from as f64 / WIDEST as f64 / 2.0;
    (1.01..=1.5)
        .contains(&step)
        .then(|| from.min(((pixels - 1) as f64 * step + drift).ceil() as usize + 2))
}

/// Whether they overlap, or have no column between them.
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
                .take_while(|level| level.size.area() > 10_000)
                .count();
            let refused = (0..large)
                .step_by(LEVELS)
                .find(|&first| !fits(&plan, first));
            assert_eq!(
                refused.map(|first| &plan.levels[first..]),
                None,
                "{width}×{height}"
            );
        }
        assert!(!fits(
            &Plan::new(
                Size::new(640, 480),
                0,
                Pyramid {
                    steps: 4,
                    ..Pyramid::default()
                }
            ),
            0
        ));
    }
}
