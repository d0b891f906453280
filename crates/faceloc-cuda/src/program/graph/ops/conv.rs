//! A dense convolution of any shape.

use faceloc_tensor::Op;

use super::operation::{Kind, Maps, Operation, Target, table};
use crate::problem::Result;
use crate::program::conv::DenseConv;
use crate::program::script::{Part, Script};

pub const KIND: Kind = Kind {
    fits: |ops| matches!(ops, [Op::Conv(_)]),
    load,
};

fn load(target: &Target<'_>, ops: &[&Op]) -> Result<Box<dyn Operation>> {
    let [Op::Conv(conv)] = ops else {
        unreachable!("it fits")
    };
    Ok(Box::new(DenseConv::new(target.module, conv)?))
}

impl Operation for DenseConv {
    fn append(&self, script: &mut Script<'_>, part: Part, pieces: &[Maps]) {
        self.launch(script, part, &table(pieces));
    }
}
