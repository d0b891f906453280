//! A card, and what its programs share.

use std::sync::Arc;

use faceloc_tensor::{Graph, Runtime, Size};

use super::copiers::Copiers;
use super::loaded::{GpuProgram, Shared};
use super::slots::Slots;
use crate::driver::{Card, Context};
use crate::kernels::Choice;
use crate::memory::{JpegDecoder, PinnedImage, PinnedPool};
use crate::problem::Result;
use crate::program;

/// The limits that a user can set.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most bytes of GPU memory to take beside the context.
    pub memory: Option<usize>,
    /// The most threads that copy pixels.
    pub threads: usize,
}

/// One card: its context, its threads, and one budget of memory for all the programs on it. Clones share those.
#[derive(Clone)]
pub struct Gpu {
    shared: Arc<Shared>,
}

/// One tier's kernels on a card.
#[derive(Clone)]
pub struct GpuRuntime {
    shared: Arc<Shared>,
    choice: Choice,
}

impl Gpu {
    /// Starts the driver's context on a card.
    pub fn open(card: &Card, options: Options) -> Result<Self> {
        let context = Context::new(card)?;
        let slots = Arc::new(Slots::new(&context, options.memory)?);
        let copiers = Copiers::new(options.threads);
        Ok(Self {
            shared: Arc::new(Shared {
                context,
                slots,
                copiers,
                pinned: PinnedPool::default(),
            }),
        })
    }

    /// What loads graphs for one tier. That they compute the right thing is for the caller to test.
    pub fn on_tier(&self, choice: &Choice) -> GpuRuntime {
        GpuRuntime {
            shared: self.shared.clone(),
            choice: choice.clone(),
        }
    }

    /// A decoder whose images this card's programs can read in place.
    pub fn jpeg_decoder(&self) -> Result<JpegDecoder> {
        JpegDecoder::new(&self.shared.context)
    }

    /// Room for an image that this card's programs can read without staging it.
    pub fn pinned_image(&self, size: Size) -> Result<PinnedImage<'_>> {
        self.shared.pinned.take_image(&self.shared.context, size)
    }
}

impl Runtime for GpuRuntime {
    type Program = GpuProgram;

    fn load(&self, graph: &Graph) -> Result<GpuProgram> {
        let room = self.shared.slots.set_aside(weight_bytes(graph));
        let network = program::load(&self.shared.context, &self.choice, graph)?;
        Ok(GpuProgram::new(self.shared.clone(), network, room))
    }
}

/// About what a graph's weights take on a card. The driver rounds each layer's up.
fn weight_bytes(graph: &Graph) -> usize {
    let weights: usize = graph
        .nodes()
        .iter()
        .filter_map(|node| node.op.filters())
        .map(|conv| conv.weights.len())
        .sum();
    weights * size_of::<f32>() * 3 / 2
}
