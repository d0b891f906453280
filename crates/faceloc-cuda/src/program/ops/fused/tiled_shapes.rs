//! The shapes in which the tiled convolution is compiled, and which of them suit a layer.

use faceloc_gpu::Extent;
use faceloc_tensor::{Conv, Size};

use crate::kernels::Tier;
use crate::kernels::catalog::Block;
use crate::kernels::constants::{RESIDENT_PIXELS, RESIDENT_THREADS, TILED_DEPTH};

/// The bytes that one pixel or one output has in a step.
const LINE_BYTES: usize = 2 * TILED_DEPTH;

/// Every shape makes a multiple of this many outputs.
pub const LEAST_OUTPUTS: usize = 64;

/// On a map with a shorter side, too many of the shifted positions would be padding.
const LEAST_SHIFTED_SIDE: usize = 20;

/// The shared memory that a block may have on Hopper.
const HOPPER_SHARED_MEMORY: usize = 227 << 10;

/// One compiled kernel, as it would run one layer.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The outputs that a block makes.
    pub outputs: usize,
    /// The positions that a block makes at a time.
    pub pixels: usize,
    threads: usize,
    /// The steps whose weights are in shared memory together.
    stages: usize,
    feed: Feed,
    /// The lines of pixels in shared memory.
    pixel_lines: usize,
}

/// How the pixels get into shared memory.
#[derive(Clone, Copy, PartialEq)]
enum Feed {
    /// They are copied for each tap.
    Gathered,
    /// They are copied once, and each tap reads them at another shift.
    Shifted,
    /// They are shifted, and a block keeps all its weights while it makes many tiles.
    Resident,
}

impl Shape {
    /// The shapes that may run a layer, with the most outputs first. They all sum in one order.
    pub fn all(tier: Tier, conv: &Conv, input: Extent) -> Vec<Self> {
        let mut shapes = Vec::new();
        let width = shiftable_width(conv, input);
        if tier != Tier::Sm90 {
            shapes.extend([128, 64].map(|outputs| Self::gathered(256, outputs, 2, 256)));
        } else if let Some(resident) = width.and_then(|width| Self::resident(conv, width)) {
            shapes.push(resident);
        } else {
            let shifted = width.and_then(|width| Self::shifted(conv, width));
            shapes.extend([
                Self::gathered(192, 256, 4, 384),
                shifted.unwrap_or(Self::gathered(192, 128, 5, 384)),
                Self::gathered(128, 64, 3, 256),
                // A block that is alone on its multiprocessor has to copy further ahead.
                Self::gathered(128, 64, 8, 256),
            ]);
        }
        let outputs = conv.outputs().next_multiple_of(LEAST_OUTPUTS);
        shapes.retain(|shape| outputs.is_multiple_of(shape.outputs));
        shapes
    }

    fn gathered(pixels: usize, outputs: usize, stages: usize, threads: usize) -> Self {
        Self {
            outputs,
            pixels,
            threads,
            stages,
            feed: Feed::Gathered,
            pixel_lines: stages * pixels,
        }
    }

    /// The shape with shifted lines, if two of its blocks fit on a multiprocessor.
    fn shifted(conv: &Conv, width: usize) -> Option<Self> {
        let gathered = Self::gathered(128, 128, 4, 256);
        let chunks = conv.inputs().div_ceil(TILED_DEPTH);
        let shape = Self {
            feed: Feed::Shifted,
            pixel_lines: chunks * shifted_lines(gathered.pixels, width),
            ..gathered
        };
        (2 * shape.shared_memory() < HOPPER_SHARED_MEMORY).then_some(shape)
    }

    /// The shape that keeps its weights, if they fit beside the lines of all its groups.
    fn resident(conv: &Conv, width: usize) -> Option<Self> {
        let groups = RESIDENT_THREADS / 128;
        let shape = Self {
            outputs: LEAST_OUTPUTS,
            pixels: groups * RESIDENT_PIXELS,
            threads: RESIDENT_THREADS,
            stages: 9,
            feed: Feed::Resident,
            pixel_lines: groups * shifted_lines(RESIDENT_PIXELS, width),
        };
        let fits = conv.inputs() <= TILED_DEPTH && shape.shared_memory() <= HOPPER_SHARED_MEMORY;
        fits.then_some(shape)
    }

    /// Whether a block goes on to further tiles, so that the grid need only fill the card.
    pub fn is_resident(self) -> bool {
        self.feed == Feed::Resident
    }

    pub fn name(self) -> String {
        let Self {
            pixels,
            outputs,
            stages,
            ..
        } = self;
        match self.feed {
            Feed::Gathered => format!("tiled_gathered_m{pixels}_n{outputs}_s{stages}"),
            Feed::Shifted => format!("tiled_shifted_m{pixels}_n{outputs}_s{stages}"),
            Feed::Resident => "resident_conv_f16".into(),
        }
    }

    pub fn block(self) -> Block {
        Block::of(self.threads).sharing(self.shared_memory())
    }

    /// The positions that the blocks share out, for one output of this size.
    pub fn positions(self, output: Size) -> usize {
        let padding = usize::from(self.feed != Feed::Gathered);
        (output.width + padding) * (output.height + padding)
    }

    fn shared_memory(self) -> usize {
        (self.stages * self.outputs + self.pixel_lines) * LINE_BYTES
    }
}

/// The width of a layer's maps, if its taps can read shifted lines.
fn shiftable_width(conv: &Conv, input: Extent) -> Option<usize> {
    let Extent::Fixed(Size { width, height }) = input else {
        return None;
    };
    let is_large = width.min(height) >= LEAST_SHIFTED_SIDE;
    (conv.square() == Some((3, 1, 1)) && is_large).then_some(width)
}

/// The lines that so many positions read in all their taps, as `tiled_pixels.cuh` counts them.
fn shifted_lines(positions: usize, width: usize) -> usize {
    (positions + 2 * (width + 1) + 2).next_multiple_of(8)
}
