//! What each kernel of a graph offers.

use std::sync::Arc;

use faceloc_tensor::{Input, Op};

use crate::driver::{Module, Version};
use crate::kernels::args::{ConvArgs, Map, View};
use crate::kernels::{Element, Kernel};
use crate::problem::Result;
use crate::program::planes::Planes;
use crate::program::script::{Part, Script};

/// What operations are loaded for.
pub struct Target<'a> {
    pub module: &'a Arc<Module>,
    /// The card's compute capability.
    pub compute: Version,
    pub element: Element,
    /// The graph's.
    pub input: Input,
}

type Load = fn(&Target<'_>, &[&Op]) -> Result<Box<dyn Operation>>;

/// A kernel, before it has weights.
pub struct Kind {
    /// Whether it computes these operations, of which each reads the one before.
    pub fits: fn(&[&Op]) -> bool,
    /// For operations that fit.
    pub load: Load,
}

/// What one launch reads and writes for one piece. A map in f16 has the bytes of one with half its channels in f32.
pub struct Maps {
    /// What the first map is made from.
    pub pixels: View,
    pub input: Planes,
    /// The second input of a sum.
    pub other: Option<Planes>,
    pub output: Planes,
}

/// A kernel with its weights on the card.
pub trait Operation: Send + Sync {
    /// Adds one launch for all the pieces, of which there is at least one.
    fn append(&self, script: &mut Script<'_>, part: Part, pieces: &[Maps]);
}

pub fn table(pieces: &[Maps]) -> Vec<Map> {
    pieces
        .iter()
        .map(|maps| maps.input.step_to(maps.output))
        .collect()
}

/// The floats in a step's output.
pub fn values(map: &Map, channels: usize) -> usize {
    map.plane as usize * map.height as usize * channels
}

/// Launches a kernel of `kernels/planes.cuh`, which has a thread for each value that it makes.
pub fn launch_cells(
    script: &mut Script<'_>,
    part: Part,
    kernel: &Kernel<ConvArgs, Map>,
    pieces: &[Maps],
    args: ConvArgs,
) {
    let channels = pieces[0].output.channels;
    let args = ConvArgs {
        outputs: channels as i32,
        ..args
    };
    script.launch_each(
        part,
        kernel,
        &table(pieces),
        |map| values(map, channels),
        args,
    );
}
