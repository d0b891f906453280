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

#[cfg(target_arch = "x86_64")]
use crate::bf16::x86::{Amx, Avx512Dot};
use crate::isa::Isa;
#[cfg(any(target_arch = "x86_64", test))]
use crate::kernels::Bf16Rule;
use crate::kernels::Chooser;
use crate::simd::Simd;
#[cfg(target_arch = "x86_64")]
use crate::{bf16::Dot, kernels::bf16};

/// The maps of a larger chip would not stay in the cache, so it is streamed like any other image.
const MOST_CHIP_PIXELS: usize = 256 * 256;

/// Packs a graph for an instruction set, or returns `None` if the processor lacks that.
pub fn for_isa(isa: Isa, graph: &Graph, kernels: KernelChoice) -> Option<Box<dyn Schedule>> {
    let in_f32 = Chooser {
        kernels,
        bf16: None,
    };
    match isa {
        #[cfg(target_arch = "x86_64")]
        Isa::Amx => {
            let amx = Amx::ask().ok()?;
            Some(pack_in_bf16(amx.simd(), isa, graph, kernels, &|site| {
                bf16::with_tiles(amx, site)
            }))
        }
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512Bf16 => {
            let dot = Avx512Dot::new()?;
            Some(pack_in_bf16(dot.simd(), isa, graph, kernels, &|site| {
                bf16::with_dots(dot, site)
            }))
        }
        #[cfg(target_arch = "x86_64")]
        Isa::Avx512 => Some(pack(isa::Avx512Isa::new()?, isa, graph, in_f32)),
        #[cfg(target_arch = "x86_64")]
        Isa::Avx2 => Some(pack(isa::Avx2Isa::new()?, isa, graph, in_f32)),
        #[cfg(target_arch = "aarch64")]
        Isa::Neon => Some(pack(isa::ArmNeonIsa::new()?, isa, graph, in_f32)),
        Isa::Portable => Some(pack(isa::GenericIsa::new(), isa, graph, in_f32)),
        _ => None,
    }
}

#[cfg(any(target_arch = "x86_64", test))]
pub fn pack_in_bf16<S: Simd>(
    simd: S,
    isa: Isa,
    graph: &Graph,
    kernels: KernelChoice,
    rule: Bf16Rule<'_>,
) -> Box<dyn Schedule> {
    let bf16 = Some(rule);
    pack(simd, isa, graph, Chooser { kernels, bf16 })
}

fn pack<S: Simd>(simd: S, isa: Isa, graph: &Graph, chooser: Chooser<'_>) -> Box<dyn Schedule> {
    // The batch schedule reads out a whole map. Heads with layers of their own need the other.
    if let Layout::Chip { size } = graph.input().layout
        && size.area() <= MOST_CHIP_PIXELS
        && graph.has_one_plain_head()
    {
        return Box::new(BatchSchedule::new(simd, graph, size, chooser));
    }
    Box::new(RowSchedule::new(simd, isa, graph, chooser))
}
