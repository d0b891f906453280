//! Each entry point of `kernels/`, with the types of its arguments and of its table. Only this file pairs a name with
//! types, so a launch with any others does not compile.

use std::marker::PhantomData;
use std::sync::Arc;

use super::args::{
    Clear, ConvArgs, Draw, Items, Jpeg, Map, MeanArgs, Operands, Prefix, Repack, RepackArgs, Scan,
    ScanArgs, StripArgs, Strips, Sum, SumArgs, UnitArgs, Upsample,
};
use super::element::Element;
use crate::driver::{Function, Module};
use crate::problem::Result;

/// The block of the kernels whose threads do not work together.
const THREADS: usize = 256;

/// A kernel that takes `Args` and a table of `Entry`. It keeps its module loaded.
pub struct Kernel<Args, Entry> {
    function: Function,
    _types: PhantomData<fn(Args, Entry)>,
}

/// What a block has: threads, and bytes of shared memory.
#[derive(Clone, Copy)]
pub struct Block {
    pub threads: usize,
    pub shared_memory: usize,
}

impl<Args, Entry> Kernel<Args, Entry> {
    fn with_block(module: &Arc<Module>, name: &str, block: Block) -> Result<Self> {
        let parameter_bytes = size_of::<Prefix>() + size_of::<Args>();
        let function =
            module.function(name, parameter_bytes, block.threads, block.shared_memory)?;
        Ok(Self {
            function,
            _types: PhantomData,
        })
    }

    fn new(module: &Arc<Module>, name: &str) -> Result<Self> {
        Self::with_block(
            module,
            name,
            Block {
                threads: THREADS,
                shared_memory: 0,
            },
        )
    }

    pub fn function(&self) -> &Function {
        &self.function
    }
}

pub fn orient(module: &Arc<Module>) -> Result<Kernel<RepackArgs, Repack>> {
    Kernel::new(module, "repack_u8_u8")
}

/// A step of decoding a JPEG, by the rest of its name.
pub fn jpeg(module: &Arc<Module>, step: &str, block: Block) -> Result<Kernel<Items, Jpeg>> {
    Kernel::with_block(module, &format!("jpeg_{step}"), block)
}

pub fn repack(
    module: &Arc<Module>,
    from: Element,
    to: Element,
) -> Result<Kernel<RepackArgs, Repack>> {
    Kernel::new(module, &format!("repack_{}_{}", from.name(), to.name()))
}

pub fn upsample(module: &Arc<Module>) -> Result<Kernel<Items, Upsample>> {
    Kernel::new(module, "upsample_u8")
}

pub fn scan(module: &Arc<Module>) -> Result<Kernel<ScanArgs, Scan>> {
    Kernel::new(module, "scan_f32")
}

pub fn clear(module: &Arc<Module>, element: Element) -> Result<Kernel<Items, Clear>> {
    Kernel::new(module, &format!("clear_{}", element.name()))
}

pub fn normalize(module: &Arc<Module>, element: Element) -> Result<Kernel<MeanArgs, Draw>> {
    Kernel::new(module, &format!("normalize_{}", element.name()))
}

pub fn shrink(
    module: &Arc<Module>,
    element: Element,
    threads: usize,
) -> Result<Kernel<Items, Draw>> {
    Kernel::with_block(
        module,
        &format!("shrink_{}", element.name()),
        Block {
            threads,
            shared_memory: 0,
        },
    )
}

pub fn cascade(
    module: &Arc<Module>,
    from_image: bool,
    block: Block,
) -> Result<Kernel<MeanArgs, Draw>> {
    Kernel::with_block(
        module,
        if from_image {
            "cascade_from_image"
        } else {
            "cascade_from_canvas"
        },
        block,
    )
}

pub fn quarter(module: &Arc<Module>) -> Result<Kernel<Items, Repack>> {
    Kernel::new(module, "quarter_u8")
}

pub fn first_map(module: &Arc<Module>) -> Result<Kernel<MeanArgs, Repack>> {
    Kernel::new(module, "first_map_f32")
}

/// A dense convolution of any tier, by the rest of its name.
pub fn conv(module: &Arc<Module>, shape: &str, block: Block) -> Result<Kernel<ConvArgs, Map>> {
    Kernel::with_block(module, &format!("conv_{shape}"), block)
}

pub fn stem(module: &Arc<Module>, block: Block) -> Result<Kernel<ConvArgs, Map>> {
    Kernel::with_block(module, "stem_f16", block)
}

pub fn unit(module: &Arc<Module>, outputs: usize, block: Block) -> Result<Kernel<UnitArgs, Map>> {
    Kernel::with_block(module, &format!("unit_n{outputs}"), block)
}

pub fn depthwise(module: &Arc<Module>) -> Result<Kernel<ConvArgs, Map>> {
    Kernel::new(module, "depthwise_f32")
}

pub fn max_pool(module: &Arc<Module>) -> Result<Kernel<ConvArgs, Map>> {
    Kernel::new(module, "max_pool_f32")
}

pub fn doubling(module: &Arc<Module>) -> Result<Kernel<ConvArgs, Map>> {
    Kernel::new(module, "doubling_f32")
}

pub fn sum(module: &Arc<Module>) -> Result<Kernel<SumArgs, Sum>> {
    Kernel::new(module, "sum_f32")
}

/// A unit in f16, by the rest of its name.
pub fn half_unit(
    module: &Arc<Module>,
    shape: &str,
    threads: usize,
) -> Result<Kernel<StripArgs, Strips>> {
    Kernel::with_block(
        module,
        &format!("unit_{shape}"),
        Block {
            threads,
            shared_memory: 0,
        },
    )
}

pub fn halve_pairs(module: &Arc<Module>) -> Result<Kernel<SumArgs, Sum>> {
    Kernel::new(module, "halve_f16")
}

pub fn doubled_sum_of_pairs(module: &Arc<Module>) -> Result<Kernel<SumArgs, Sum>> {
    Kernel::new(module, "doubled_sum_f16")
}

pub fn chip_first_map(module: &Arc<Module>, element: Element) -> Result<Kernel<MeanArgs, Repack>> {
    Kernel::new(module, &format!("chip_first_map_{}", element.name()))
}

pub fn chip_pool(
    module: &Arc<Module>,
    element: Element,
    kind: &str,
) -> Result<Kernel<ConvArgs, Operands>> {
    Kernel::new(module, &format!("chip_{kind}_{}", element.name()))
}

pub fn chip_conv(
    module: &Arc<Module>,
    element: Element,
    outputs: usize,
    block: Block,
) -> Result<Kernel<ConvArgs, Operands>> {
    Kernel::with_block(
        module,
        &format!("chip_conv_n{outputs}_{}", element.name()),
        block,
    )
}
