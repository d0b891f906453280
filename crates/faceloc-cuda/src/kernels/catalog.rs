//! Each entry point of `kernels/`, with the types of its arguments and of its table. Only this file
//! pairs a name with types, so a launch with any others does not compile.

use std::marker::PhantomData;
use std::sync::Arc;

use faceloc_tensor::Axis;

use super::args::{
    CascadeArgs, ChainMaps, Clear, ConvArgs, ConvertArgs, Draw, GeneralArgs, HalfUnitArgs,
    HalvedCut, Jpeg, LayerMaps, MeanArgs, Operands, Prefix, Redraw, Repack, RepackArgs, ResizedCut,
    Scan, ScanArgs, SumArgs, SumMaps, TableArgs, UnitArgs, UnitMaps, Upsample, WarpCut,
};
use super::constants::{HALF_UNIT_THREADS, PLAIN_THREADS, SHRINK_THREADS};
use super::element::Element;
use crate::driver::{Function, Module};
use crate::problem::{Problem, Result};

/// The threads of a warp, which run in step.
pub const WARP: usize = 32;

/// A kernel that takes `Args` and a table of `Entry`. It keeps its module loaded.
pub struct Kernel<Args, Entry> {
    function: Function,
    _types: PhantomData<fn(Args, Entry)>,
}

/// The threads of a block, and the bytes of shared memory that they have.
#[derive(Clone, Copy)]
pub struct Block {
    threads: usize,
    shared_memory: usize,
}

impl Block {
    /// A block with no shared memory.
    pub const fn of(threads: usize) -> Self {
        Self {
            threads,
            shared_memory: 0,
        }
    }

    /// The same threads, with this many bytes of shared memory.
    pub const fn sharing(self, shared_memory: usize) -> Self {
        Self {
            shared_memory,
            ..self
        }
    }
}

impl<Args, Entry> Kernel<Args, Entry> {
    fn new(module: &Arc<Module>, name: &str, block: Block) -> Result<Self> {
        if block.shared_memory > module.context().shared_memory {
            return Err(Problem::new(format!(
                "the kernel {name} needs more shared memory than this card has"
            )));
        }
        let parameter_bytes = size_of::<Prefix>() + size_of::<Args>();
        Ok(Self {
            function: module.function(name, parameter_bytes, block.threads, block.shared_memory),
            _types: PhantomData,
        })
    }

    /// A kernel whose threads do not work together.
    fn plain(module: &Arc<Module>, name: &str) -> Result<Self> {
        Self::new(module, name, Block::of(PLAIN_THREADS))
    }

    pub fn function(&self) -> &Function {
        &self.function
    }
}

// The kernels of `kernels/images/`.

/// One of the steps that decode a JPEG.
pub fn jpeg(module: &Arc<Module>, step: &str, block: Block) -> Result<Kernel<TableArgs, Jpeg>> {
    Kernel::new(module, &format!("jpeg_{step}"), block)
}

pub fn convert_frame(module: &Arc<Module>) -> Result<Kernel<ConvertArgs, Redraw>> {
    Kernel::plain(module, "convert_frame_u8")
}

pub fn halve(module: &Arc<Module>) -> Result<Kernel<TableArgs, Redraw>> {
    Kernel::plain(module, "halve_u8")
}

pub fn cut_warped(module: &Arc<Module>) -> Result<Kernel<TableArgs, WarpCut>> {
    Kernel::plain(module, "cut_warped_u8")
}

pub fn cut_halved(module: &Arc<Module>) -> Result<Kernel<TableArgs, HalvedCut>> {
    Kernel::plain(module, "cut_halved_u8")
}

pub fn cut_resized(module: &Arc<Module>) -> Result<Kernel<TableArgs, ResizedCut>> {
    Kernel::plain(module, "cut_resized_u8")
}

pub fn upsample(module: &Arc<Module>) -> Result<Kernel<TableArgs, Upsample>> {
    Kernel::plain(module, "upsample_u8")
}

pub fn quarter(module: &Arc<Module>) -> Result<Kernel<TableArgs, Repack>> {
    Kernel::plain(module, "quarter_u8")
}

pub fn clear(module: &Arc<Module>, element: Element) -> Result<Kernel<TableArgs, Clear>> {
    Kernel::plain(module, &format!("clear_{element}"))
}

pub fn normalize(module: &Arc<Module>, element: Element) -> Result<Kernel<MeanArgs, Draw>> {
    Kernel::plain(module, &format!("normalize_{element}"))
}

pub fn shrink(module: &Arc<Module>, element: Element) -> Result<Kernel<TableArgs, Draw>> {
    Kernel::plain(module, &format!("shrink_{element}"))
}

pub fn shrink_small(module: &Arc<Module>, element: Element) -> Result<Kernel<TableArgs, Draw>> {
    Kernel::new(
        module,
        &format!("shrink_small_{element}"),
        Block::of(SHRINK_THREADS),
    )
}

/// The cascade whose `source` is the `image` or the `canvas`.
pub fn cascade(
    module: &Arc<Module>,
    source: &str,
    block: Block,
) -> Result<Kernel<CascadeArgs, Draw>> {
    Kernel::new(module, &format!("cascade_from_{source}"), block)
}

// The kernels of `kernels/maps/`.

pub fn orient(module: &Arc<Module>) -> Result<Kernel<RepackArgs, Repack>> {
    Kernel::plain(module, "repack_u8_u8")
}

pub fn repack(
    module: &Arc<Module>,
    from: Element,
    to: Element,
) -> Result<Kernel<RepackArgs, Repack>> {
    Kernel::plain(module, &format!("repack_{from}_{to}"))
}

pub fn normalize_to_pixels(
    module: &Arc<Module>,
    element: Element,
) -> Result<Kernel<MeanArgs, Repack>> {
    Kernel::plain(module, &format!("normalize_to_pixels_{element}"))
}

pub fn normalize_to_planes(module: &Arc<Module>) -> Result<Kernel<MeanArgs, Repack>> {
    Kernel::plain(module, "normalize_to_planes_f32")
}

pub fn pixels_to_pairs(module: &Arc<Module>) -> Result<Kernel<RepackArgs, Repack>> {
    Kernel::plain(module, "pixels_to_pairs_f16")
}

pub fn pairs_to_pixels(module: &Arc<Module>) -> Result<Kernel<RepackArgs, Repack>> {
    Kernel::plain(module, "pairs_to_pixels_f16")
}

pub fn scan(module: &Arc<Module>) -> Result<Kernel<ScanArgs, Scan>> {
    Kernel::plain(module, "scan_f32")
}

// The kernels of `kernels/general/`.

/// A kernel on maps that are stored as pixels, whose threads work together, by its whole name. Some
/// of the fused kernels are such kernels too.
pub fn on_pixels(
    module: &Arc<Module>,
    name: &str,
    block: Block,
) -> Result<Kernel<GeneralArgs, Operands>> {
    Kernel::new(module, name, block)
}

/// One of the kernels that `kernels/general/all.cuh` lists.
pub fn general(
    module: &Arc<Module>,
    name: &str,
    element: Element,
) -> Result<Kernel<GeneralArgs, Operands>> {
    Kernel::plain(module, &format!("{name}_{element}"))
}

pub fn doubling(module: &Arc<Module>) -> Result<Kernel<GeneralArgs, Operands>> {
    Kernel::plain(module, "doubling_any")
}

// The kernels of `kernels/fused/`.

/// A strip kernel or the stem, by its whole name.
pub fn strip(
    module: &Arc<Module>,
    name: &str,
    block: Block,
) -> Result<Kernel<ConvArgs, LayerMaps>> {
    Kernel::new(module, name, block)
}

pub fn row_conv(
    module: &Arc<Module>,
    Axis {
        kernel,
        stride,
        pad,
    }: Axis,
    outputs: usize,
    block: Block,
) -> Result<Kernel<ConvArgs, LayerMaps>> {
    Kernel::new(
        module,
        &format!("rows_k{kernel}s{stride}p{pad}_n{outputs}"),
        block,
    )
}

pub fn unit(
    module: &Arc<Module>,
    outputs: usize,
    block: Block,
) -> Result<Kernel<UnitArgs, LayerMaps>> {
    Kernel::new(module, &format!("unit_n{outputs}"), block)
}

/// A unit in f16, by the end of its name.
pub fn half_unit(module: &Arc<Module>, shape: &str) -> Result<Kernel<HalfUnitArgs, UnitMaps>> {
    Kernel::new(
        module,
        &format!("unit_{shape}"),
        Block::of(HALF_UNIT_THREADS),
    )
}

/// A chain of units in f16, by the end of its name.
pub fn unit_chain(
    module: &Arc<Module>,
    shape: &str,
    block: Block,
) -> Result<Kernel<HalfUnitArgs, ChainMaps>> {
    Kernel::new(module, &format!("unit_chain{shape}"), block)
}

/// A pool or a sum between units, on planes in f32 or on pairs in f16.
pub fn between(
    module: &Arc<Module>,
    name: &str,
    element: Element,
) -> Result<Kernel<SumArgs, SumMaps>> {
    Kernel::plain(module, &format!("{name}_{element}"))
}
