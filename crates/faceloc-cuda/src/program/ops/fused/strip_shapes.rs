//! The shapes that the strip kernels are compiled for, as `kernels/warp_tier.cuh` and
//! `kernels/sm90.cu` list them.

use faceloc_tensor::Axis;

use crate::driver::Version;
use crate::kernels::Tier;
use crate::kernels::constants::{CHUNK, STEM_PAIRS, STEM_THREADS};

/// The tensor cores make this many outputs at a time.
pub const OUTPUT_BLOCK: usize = 8;

/// They make this many pixels at a time.
const TILE: usize = 16;

const HALVING_5: Axis = Axis::new(5, 2, 0);
const KEEPING_5: Axis = Axis::new(5, 1, 2);
const KEEPING_9: Axis = Axis::new(9, 1, 4);

/// The shape of the stem's second layer. Its first has the same window.
pub const STEM: Shape = Shape {
    axis: HALVING_5,
    chunks: 1,
    outputs: 32,
    strip_width: 2 * STEM_PAIRS,
    threads: STEM_THREADS,
};

const WARP_SHAPES: &[Shape] = &[
    Shape::new(HALVING_5, 2, 32, 1, 384),
    Shape::new(KEEPING_5, 2, 16, 2, 256),
    Shape::new(KEEPING_5, 3, 16, 2, 256),
    Shape::new(KEEPING_5, 4, 16, 2, 256),
    Shape::new(KEEPING_9, 3, 1, 1, 384),
    Shape::new(KEEPING_9, 3, 8, 1, 256),
    Shape::new(KEEPING_9, 4, 8, 1, 256),
];

const HOPPER_SHAPES: &[Shape] = &[
    Shape::new(HALVING_5, 2, 32, 1, 384),
    Shape::new(KEEPING_5, 2, 48, 1, 256),
    Shape::new(KEEPING_5, 3, 48, 1, 256),
    Shape::new(KEEPING_5, 2, 32, 1, 256),
    Shape::new(KEEPING_5, 4, 32, 1, 256),
    Shape::new(KEEPING_9, 3, 1, 1, 384),
    Shape::new(KEEPING_9, 3, 8, 1, 256),
    Shape::new(KEEPING_9, 4, 8, 1, 256),
];

/// Cards before Ampere give a block this much shared memory. Every later card has room for all the
/// shapes of its tier.
const TURING_SHARED_MEMORY: usize = 64 << 10;
const AMPERE: Version = Version(8, 0);

/// One compiled kernel.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The window, which is the same down and across.
    pub axis: Axis,
    /// The chunks of channels in the input.
    pub chunks: usize,
    /// The output channels that a block makes.
    pub outputs: usize,
    /// The pixels across a warp's strip.
    pub strip_width: usize,
    pub threads: usize,
}

impl Shape {
    const fn new(axis: Axis, chunks: usize, outputs: usize, tiles: usize, threads: usize) -> Self {
        Self {
            axis,
            chunks,
            outputs,
            strip_width: TILE * tiles,
            threads,
        }
    }

    /// The shapes that a tier has and a card of this compute capability has room for.
    pub fn all(tier: Tier, compute: Version) -> impl Iterator<Item = Self> {
        let shapes = if tier == Tier::Sm90 {
            HOPPER_SHAPES
        } else {
            WARP_SHAPES
        };
        let has_room =
            move |shape: &Self| compute >= AMPERE || shape.shared_memory() <= TURING_SHARED_MEMORY;
        shapes.iter().copied().filter(has_room)
    }

    /// Whether the kernel writes planes of f32. The others apply a ReLU and write pairs.
    pub fn writes_scores(self) -> bool {
        self.outputs <= OUTPUT_BLOCK
    }

    /// The bytes of a block's weights and biases.
    pub fn shared_memory(self) -> usize {
        let kernel = self.axis.kernel;
        // With one output, the filter's rows take the place of outputs, and fill two blocks.
        let columns = if self.outputs == 1 {
            2 * OUTPUT_BLOCK
        } else {
            kernel * self.outputs
        };
        let weights = self.chunks * CHUNK * kernel * columns;
        weights * size_of::<half::f16>() + self.outputs.max(OUTPUT_BLOCK) * size_of::<f32>()
    }

    /// The kernel's name, which holds all of its shape.
    pub fn name(self) -> String {
        let Axis {
            kernel,
            stride,
            pad,
        } = self.axis;
        let Self {
            chunks,
            outputs,
            threads,
            ..
        } = self;
        let tiles = self.strip_width / TILE;
        format!("strip_k{kernel}s{stride}p{pad}_c{chunks}_n{outputs}_t{tiles}_{threads}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shapes_are_those_that_each_tier_is_compiled_for() {
        for tier in [Tier::Sm75, Tier::Sm80, Tier::Sm90] {
            let ptx = tier.ptx();
            for shape in Shape::all(tier, AMPERE) {
                assert!(
                    ptx.contains(&format!(".entry {}(", shape.name())),
                    "{}",
                    shape.name()
                );
            }
            assert_eq!(
                ptx.matches(".entry strip_k").count(),
                Shape::all(tier, AMPERE).count()
            );
        }
    }
}
