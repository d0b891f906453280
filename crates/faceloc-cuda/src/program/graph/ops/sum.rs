//! The sum of two maps, of which the first may be doubled on the way.

use faceloc_tensor::Op;

use super::operation::{Kind, Maps, Operation, Target, values};
use crate::kernels::args::{Sum, SumArgs};
use crate::kernels::{Kernel, catalog};
use crate::problem::Result;
use crate::program::script::{Part, Script};

pub const KIND: Kind = Kind {
    fits: |ops| matches!(ops, [Op::Add { .. }] | [Op::Upsample, Op::Add { .. }]),
    load,
};

struct Add {
    kernel: Kernel<SumArgs, Sum>,
    args: SumArgs,
}

fn load(target: &Target<'_>, ops: &[&Op]) -> Result<Box<dyn Operation>> {
    let [doubling @ .., Op::Add { relu }] = ops else {
        unreachable!("it fits")
    };
    let floor = if *relu { 0.0 } else { f32::NEG_INFINITY };
    let args = SumArgs {
        doubled: doubling.len() as i32,
        floor,
        ..SumArgs::default()
    };
    Ok(Box::new(Add {
        kernel: catalog::sum(target.module)?,
        args,
    }))
}

impl Operation for Add {
    fn append(&self, script: &mut Script<'_>, part: Part, pieces: &[Maps]) {
        let entry = |maps: &Maps| Sum {
            map: maps.input.step_to(maps.output),
            other: maps.other.expect("a sum has two inputs").place,
        };
        let table = pieces.iter().map(entry).collect::<Vec<_>>();
        let channels = pieces[0].output.channels;
        let args = SumArgs {
            channels: channels as i32,
            ..self.args
        };
        script.launch_each(
            part,
            &self.kernel,
            &table,
            |op| values(&op.map, channels),
            args,
        );
    }
}
