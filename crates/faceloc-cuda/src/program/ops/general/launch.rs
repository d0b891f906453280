//! What the launches of the general kernels share.

use faceloc_gpu::Part;
use faceloc_tensor::Axis;

use crate::kernels::args::{GeneralArgs, Operands};
use crate::kernels::constants::VECTOR_BYTES;
use crate::kernels::{Element, Kernel};
use crate::memory::Weights;
use crate::program::ops::operation::{Operation, Work};
use crate::program::script::Script;

/// A kernel in which each thread makes one vector of the output.
pub struct VectorKernel {
    pub kernel: Kernel<GeneralArgs, Operands>,
    pub args: GeneralArgs,
    /// The type that the kernel reads.
    pub element: Element,
    /// Whatever `args` points to.
    pub _weights: Vec<Weights>,
}

impl Operation for VectorKernel {
    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let table: Vec<Operands> = work.iter().map(operands).collect();
        let threads = |entry: &Operands| vectors(entry, self.element);
        script.launch_each(part, &self.kernel, &table, threads, self.args);
    }
}

/// The table entry for a stack.
pub fn operands(work: &Work<'_>) -> Operands {
    Operands {
        input: work.input.view(0),
        other: work.other.map(|other| other.view(0)).unwrap_or_default(),
        output: work.output.view(0),
        count: work.output.count as i32,
        unused: 0,
    }
}

/// The number of pixels in all the outputs of an entry.
pub fn pixels(entry: &Operands) -> usize {
    entry.count as usize * entry.output.area()
}

/// The number of vectors that those pixels take in the type `element`.
pub fn vectors(entry: &Operands, element: Element) -> usize {
    pixels(entry) * entry.output.pixel_step as usize * element.bytes() / VECTOR_BYTES
}

/// The arguments of a kernel that slides a window over its input, and has no activation.
pub fn window_args(rows: Axis, columns: Axis) -> GeneralArgs {
    let axes = [rows, columns];
    GeneralArgs {
        kernel: axes.map(|axis| axis.kernel as i32),
        stride: axes.map(|axis| axis.stride as i32),
        pad: axes.map(|axis| axis.pad as i32),
        floor: f32::NEG_INFINITY,
        ..GeneralArgs::default()
    }
}
