//! Doubles both sides of a map.

use faceloc_tensor::Op;

use super::operation::{Kind, Maps, Operation, Target, launch_cells};
use crate::kernels::args::{ConvArgs, Map};
use crate::kernels::{Kernel, catalog};
use crate::problem::Result;
use crate::program::script::{Part, Script};

pub const KIND: Kind = Kind {
    fits: |ops| matches!(ops, [Op::Upsample]),
    load,
};

struct Doubling(Kernel<ConvArgs, Map>);

fn load(target: &Target<'_>, _: &[&Op]) -> Result<Box<dyn Operation>> {
    Ok(Box::new(Doubling(catalog::doubling(target.module)?)))
}

impl Operation for Doubling {
    fn append(&self, script: &mut Script<'_>, part: Part, pieces: &[Maps]) {
        launch_cells(script, part, &self.0, pieces, ConvArgs::default());
    }
}
