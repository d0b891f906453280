//! What the chooser is told about the place in a graph that needs a kernel.

use faceloc_tensor::{Activation, Conv, Op, Size};

use crate::rows::RowLayout;
use crate::simd::Simd;

/// A place in a graph, and how the schedule will run it.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The op that needs a kernel, then the ops that a fused kernel may compute with it. Each of
    /// those is the only reader of the one before.
    pub ops: &'a [&'a Op],
    /// How the first op's input is laid out.
    pub input: RowLayout,
    /// Whether the kernel before can give that input as words of bf16.
    pub may_get_words: bool,
    pub usage: Usage,
}

/// How a schedule uses a kernel.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    /// On the rows of a large map.
    Trunk,
    /// On the rows of a large map, for a result from which only scores are made.
    Scores,
    /// On a few cells of a single row, so the kernel's tiles must be one row high.
    Details,
    /// On the whole maps of many chips. A kernel for rows must have tiles of one cell here, and no
    /// more padding in a pixel than fills its last vector.
    Batch {
        /// The size of the first op's result.
        output: Size,
        /// The place among the ops of the first sum, if its two maps have the same shape.
        same_shape_sum: Option<usize>,
    },
}

impl Site<'_> {
    /// Whether each input pixel is a whole number of vectors.
    pub fn has_whole_vectors<S: Simd>(&self) -> bool {
        matches!(self.input, RowLayout::Interleaved(step) if step.is_multiple_of(S::LANES))
    }

    /// The activation and the number of ops for a kernel on a batch whose first `ops` ops end in
    /// `conv`, and which also computes a sum that follows if it can.
    pub fn ending_with_sum(&self, conv: &Conv, ops: usize) -> (Activation, usize) {
        match (self.usage, self.ops.get(ops)) {
            (Usage::Batch { same_shape_sum, .. }, Some(Op::Add { relu }))
                if same_shape_sum == Some(ops) && conv.is_linear() =>
            {
                (Activation::relu_if(*relu), ops + 1)
            }
            _ => (conv.activation.clone(), ops),
        }
    }

    pub fn is_batch(&self) -> bool {
        matches!(self.usage, Usage::Batch { .. })
    }
}
