//! The kernels that an entry of the table has chosen for some layers.

use faceloc_tensor::Map;

use crate::driver::Kernel;
use crate::program::args::Stack;
use crate::shaders::Shader;

/// A launch with fewer threads than these leaves much of a common card idle. A variant in which
/// each thread does less is then faster, although it reads more in all.
const ENOUGH_THREADS: usize = 8192;

/// The other map of a sum.
#[derive(Clone, Copy)]
pub struct Added {
    pub map: Map,
    pub relu: bool,
}

pub struct Operation {
    /// The number of layers that it computes.
    pub layers: usize,
    pub input: Map,
    pub added: Option<Added>,
    pub output: Map,
    /// These give the same bits. The one whose threads do the most comes first.
    pub variants: Vec<Variant>,
}

pub struct Variant {
    pub kernel: Kernel,
    pub grid: Grid,
    /// About how long a thread takes, counted in products.
    pub thread_work: usize,
}

/// How a kernel's output is shared out.
#[derive(Clone, Copy)]
pub enum Grid {
    /// A thread makes a strip of so many rows in one plane.
    Strips { rows: usize },
    /// A workgroup makes so many strips, in so many planes.
    Blocks {
        rows: usize,
        strips: usize,
        planes: usize,
    },
    /// A workgroup makes one plane of so many images, whose maps have one cell.
    Cells { images: usize },
}

/// Which variants are launched.
#[derive(Clone, Copy)]
pub enum Tiles {
    /// The fastest for the size of each launch.
    Fitting,
    /// Those for large launches, so that a test on a small image reaches them.
    Widest,
}

impl Operation {
    pub fn add_variant(&mut self, shader: Shader, grid: Grid, thread_work: usize) {
        self.variants.push(Variant {
            kernel: Kernel::new(shader),
            grid,
            thread_work,
        });
    }

    /// The variant for an output of so many images.
    pub fn variant(&self, output: Stack, images: usize, tiles: Tiles) -> &Variant {
        let narrowest = &self.variants[self.variants.len() - 1];
        let suits = |variant: &&Variant| match tiles {
            Tiles::Fitting => variant.threads(output, images) >= ENOUGH_THREADS,
            Tiles::Widest => true,
        };
        self.variants.iter().find(suits).unwrap_or(narrowest)
    }
}

impl Variant {
    /// The threads that it takes for an output of so many images.
    pub fn threads(&self, output: Stack, images: usize) -> usize {
        let size = output.size();
        let all_planes = output.planes as usize;
        let all_strips = |rows: usize| images * size.height.div_ceil(rows) * size.width;
        let groups = match self.grid {
            Grid::Strips { rows } => return all_strips(rows) * all_planes,
            Grid::Blocks {
                rows,
                strips,
                planes,
            } => all_strips(rows).div_ceil(strips) * all_planes.div_ceil(planes),
            Grid::Cells { images: together } => images.div_ceil(together) * all_planes,
        };
        groups * self.kernel.shader.threads
    }
}
