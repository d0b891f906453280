//! The pools and sums between the units of a graph in f16.

use faceloc_tensor::{Op, Pool};

use super::half_unit::CHUNK_FLOATS;
use super::operation::{Kind, Maps, Operation, Target};
use crate::kernels::args::{Sum, SumArgs};
use crate::kernels::{Kernel, catalog};
use crate::problem::Result;
use crate::program::script::{Part, Script};

pub const POOL: Kind = Kind {
    fits: |ops| matches!(ops, [Op::MaxPool(Pool::HALVING)]),
    load,
};
pub const SUM: Kind = Kind {
    fits: |ops| matches!(ops, [Op::Upsample, Op::Add { .. }]),
    load,
};

struct Between {
    kernel: Kernel<SumArgs, Sum>,
    floor: f32,
}

fn load(target: &Target<'_>, ops: &[&Op]) -> Result<Box<dyn Operation>> {
    let kernel = if ops.len() == 1 {
        catalog::halve_pairs
    } else {
        catalog::doubled_sum_of_pairs
    }(target.module)?;
    let floor = if matches!(ops, [_, Op::Add { relu: true }]) {
        0.0
    } else {
        f32::NEG_INFINITY
    };
    Ok(Box::new(Between { kernel, floor }))
}

impl Operation for Between {
    fn append(&self, script: &mut Script<'_>, part: Part, pieces: &[Maps]) {
        let entry = |maps: &Maps| Sum {
            map: maps.input.step_to(maps.output),
            other: maps.other.map_or(0, |other| other.place),
        };
        let table = pieces.iter().map(entry).collect::<Vec<_>>();
        let chunks = pieces[0].output.channels / CHUNK_FLOATS;
        let threads = |op: &Sum| 2 * op.map.plane as usize * op.map.height as usize;
        let args = SumArgs {
            channels: chunks as i32,
            floor: self.floor,
            ..SumArgs::default()
        };
        script.launch_each(part, &self.kernel, &table, threads, args);
    }
}
