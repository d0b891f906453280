//! The two orders in which kernels are called, and the choice between them by the size of the maps.

mod batch;
mod interface;
mod rows;
mod store;
mod timing;

use batch::BatchSchedule;
use faceloc_tensor::{Graph, KernelChoice, Layout};
pub use interface::{Outcome, RunContext, RunError, Schedule};
use rows::RowSchedule;
use rten_simd::isa;
pub use store::StorePool;
pub use timing::Clock;

use crate::isa::Isa;
use crate::simd::Simd;

/// The maps of a larger chip would not stay in the cache, so it is streamed like any other image.
const MOST_CHIP_PIXELS: usize = 256 * 256;

/// Packs a graph for an instruction set, or returns `None` if the processor lacks that.
pub fn for_isa(isa: Isa, graph: &Graph, kernels: KernelChoice) -> Option<Box<dyn Schedule>> {
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => Some(pack(isa::Avx512Isa::new()?, isa, graph, kernels)),
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => Some(pack(isa::Avx2Isa::new()?, isa, graph, kernels)),
        #[cfg(target_arch = "aarch64")]
        Isa::Neon => Some(pack(isa::ArmNeonIsa::new()?, isa, graph, kernels)),
        Isa::Portable => Some(pack(isa::GenericIsa::new(), isa, graph, kernels)),
        _ => None,
    }
}

fn pack<S: Simd>(simd: S, isa: Isa, graph: &Graph, kernels: KernelChoice) -> Box<dyn Schedule> {
    // The batch schedule reads out a whole map. Heads with layers of their own need the other.
    if let Layout::Chip { size } = graph.input().layout
        && size.area() <= MOST_CHIP_PIXELS
        && graph.has_one_plain_head()
    {
        return Box::new(BatchSchedule::new(simd, graph, size, kernels));
    }
    Box::new(RowSchedule::new(simd, isa, graph, kernels))
}
