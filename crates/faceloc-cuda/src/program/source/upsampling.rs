//! Doubles images as often as their plans say.

use std::sync::Arc;

use faceloc_tensor::{Plan, Size, resize};

use crate::driver::Module;
use crate::kernels::args::{TableArgs, Upsample};
use crate::kernels::constants::DRAW_ROWS;
use crate::kernels::{Kernel, catalog};
use crate::problem::Result;
use crate::program::script::{Part, Script};
use crate::program::task::Task;
use crate::program::upload::{Upload, table_bytes};

pub struct Upsampler {
    kernel: Kernel<TableArgs, Upsample>,
}

impl Upsampler {
    pub fn new(module: &Arc<Module>) -> Result<Self> {
        Ok(Self {
            kernel: catalog::upsample(module)?,
        })
    }

    /// At least the bytes of an image at each of its plan's sizes, with the tables that make those.
    pub fn bytes(plan: &Plan) -> usize {
        let at_size = |&size: &Size| 3 * size.area() + table_bytes(size);
        plan.sizes.iter().map(at_size).sum()
    }

    /// Takes the place of each task's image, and returns the place of its upsampled one.
    pub fn upsample(
        &self,
        script: &mut Script<'_>,
        tasks: &[Task<'_>],
        images: &[u64],
    ) -> Vec<u64> {
        let mut places = images.to_vec();
        for Task { plan, .. } in tasks {
            assert!(plan.sizes.iter().all(|size| size.area() > 0));
            assert_eq!(plan.levels[0].size, plan.sizes[plan.upsample()]);
        }
        let rounds = tasks.iter().map(|task| task.plan.upsample()).max();
        for round in 0..rounds.unwrap_or(0) {
            let mut table = Vec::new();
            for (task, place) in tasks.iter().zip(&mut places) {
                if let [from, to, ..] = task.plan.sizes[round.min(task.plan.upsample())..] {
                    let entry = upsampling(script, *place, from, to);
                    *place = entry.dest;
                    table.push(entry);
                }
            }
            let threads = |entry: &Upsample| {
                entry.width as usize * (entry.height as usize).div_ceil(DRAW_ROWS)
            };
            script.launch_each(
                Part::Upsample,
                &self.kernel,
                &table,
                threads,
                TableArgs::default(),
            );
        }
        places
    }
}

/// Uploads the positions for one upsampling of the image at `source`, and reserves its result.
fn upsampling(script: &mut Script<'_>, source: u64, from: Size, to: Size) -> Upsample {
    let columns = script.upload(Upload::Positions {
        source: from,
        dest: to,
    });
    Upsample {
        source,
        dest: script.reserve(3 * to.area()),
        columns,
        rows: columns + (to.width * size_of::<f64>()) as u64,
        source_width: from.width as i32,
        source_height: from.height as i32,
        width: to.width as i32,
        height: to.height as i32,
        first_precise: resize::columns(from.width, to.width).first_precise as i32,
        unused: 0,
    }
}
