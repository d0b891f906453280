//! The largest value of each window.

use faceloc_tensor::Op;

use super::operation::{Kind, Maps, Operation, Target, launch_cells};
use crate::kernels::args::{ConvArgs, Map};
use crate::kernels::{Kernel, catalog};
use crate::problem::Result;
use crate::program::script::{Part, Script};

pub const KIND: Kind = Kind {
    fits: |ops| matches!(ops, [Op::MaxPool(_)]),
    load,
};

struct MaxPool {
    kernel: Kernel<ConvArgs, Map>,
    args: ConvArgs,
}

fn load(target: &Target<'_>, ops: &[&Op]) -> Result<Box<dyn Operation>> {
    let [Op::MaxPool(pool)] = ops else {
        unreachable!("it fits")
    };
    let kernel = [pool.kernel as i32; 2];
    let stride = [pool.stride as i32; 2];
    let args = ConvArgs {
        kernel,
        stride,
        floor: f32::NEG_INFINITY,
        ..ConvArgs::default()
    };
    Ok(Box::new(MaxPool {
        kernel: catalog::max_pool(target.module)?,
        args,
    }))
}

impl Operation for MaxPool {
    fn append(&self, script: &mut Script<'_>, part: Part, pieces: &[Maps]) {
        launch_cells(script, part, &self.kernel, pieces, self.args);
    }
}
