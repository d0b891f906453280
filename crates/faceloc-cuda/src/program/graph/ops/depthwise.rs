//! A depthwise convolution of any shape.

use faceloc_tensor::Op;

use super::operation::{Kind, Maps, Operation, Target, launch_cells};
use crate::kernels::args::{ConvArgs, Map};
use crate::kernels::{Kernel, catalog};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::conv::conv_args;
use crate::program::script::{Part, Script};

pub const KIND: Kind = Kind {
    fits: |ops| matches!(ops, [Op::Depthwise(_)]),
    load,
};

struct Depthwise {
    kernel: Kernel<ConvArgs, Map>,
    args: ConvArgs,
    _weights: [Weights; 2],
}

fn load(Target { module, .. }: &Target<'_>, ops: &[&Op]) -> Result<Box<dyn Operation>> {
    let [Op::Depthwise(conv)] = ops else {
        unreachable!("it fits")
    };
    let weights = Weights::new(
        module.context(),
        &conv.weights.iter().copied().collect::<Vec<f32>>(),
    )?;
    let bias = Weights::new(module.context(), &conv.padded_bias(conv.outputs()))?;
    let args = conv_args(conv, &weights, &bias);
    Ok(Box::new(Depthwise {
        kernel: catalog::depthwise(module)?,
        args,
        _weights: [weights, bias],
    }))
}

impl Operation for Depthwise {
    fn append(&self, script: &mut Script<'_>, part: Part, pieces: &[Maps]) {
        launch_cells(script, part, &self.kernel, pieces, self.args);
    }
}
