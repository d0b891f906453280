//! A card, and what its programs share.

use std::sync::Arc;

use faceloc_tensor::{Graph, KernelChoice, Size};

use super::copiers::Copiers;
use super::keeping::Keeper;
use super::loaded::GpuProgram;
use super::shared::Shared;
use super::slots::Slots;
use crate::driver::{Card, Context};
use crate::kernels::Choice;
use crate::memory::{JpegDecoder, PinnedImage, PinnedPool};
use crate::problem::Result;
use crate::program::{LEAST_SPLIT_BYTES, Network};

/// How a card is used.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most bytes of GPU memory to take beside the context.
    pub memory: Option<usize>,
    /// The most threads that copy pixels.
    pub threads: usize,
    /// Whether nvJPEG decodes the files that the card is given.
    pub uses_nvjpeg: bool,
    /// The first layers of a lone frame with at least these bytes run while it is still arriving.
    pub least_split_bytes: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            memory: None,
            threads: 1,
            uses_nvjpeg: false,
            least_split_bytes: LEAST_SPLIT_BYTES,
        }
    }
}

/// One card: its context, its threads, and one budget of memory for all the programs on it. Clones
/// share those.
#[derive(Clone)]
pub struct Gpu {
    shared: Arc<Shared>,
}

impl Gpu {
    /// Starts the driver's context on a card.
    pub fn open(card: &Card, options: Options) -> Result<Self> {
        let context = Context::new(card.ordinal)?;
        let slots = Arc::new(Slots::new(&context, options.memory)?);
        let copiers = Copiers::new(options.threads);
        Ok(Self {
            shared: Arc::new(Shared {
                keeper: Keeper::new(&context, &slots),
                context,
                slots,
                copiers,
                modules: Default::default(),
                pinned: PinnedPool::default(),
                least_split_bytes: options.least_split_bytes,
                nvjpeg: options.uses_nvjpeg.then(Default::default),
            }),
        })
    }

    /// Loads a graph on one tier. Whether it computes the right thing is for the caller to test.
    pub fn load(
        &self,
        choice: &Choice,
        graph: &Graph,
        kernels: KernelChoice,
    ) -> Result<GpuProgram> {
        let room = self.shared.slots.set_aside(weight_bytes(graph));
        let network = Network::load(&self.shared.module(choice.tier), choice, graph, kernels)?;
        Ok(GpuProgram::new(self.shared.clone(), network, room))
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

/// About what a graph's weights take on a card. They count as f32, and half as much again is added
/// because the driver rounds each layer's allocation up.
fn weight_bytes(graph: &Graph) -> usize {
    let filters = graph.nodes().iter().filter_map(|node| node.op.filters());
    let weights: usize = filters.map(|conv| conv.weights.len()).sum();
    weights * size_of::<f32>() * 3 / 2
}
