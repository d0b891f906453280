//! Doubles images as often as their plans say.

use std::ops::Range;
use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Plan, Size, resize};

use crate::driver::Module;
use crate::kernels::args::{TableArgs, Upsample};
use crate::kernels::constants::DRAW_ROWS;
use crate::kernels::{Kernel, catalog};
use crate::problem::Result;
use crate::program::phases::resized_rows;
use crate::program::script::Script;
use crate::program::task::Task;
use crate::program::upload::{Upload, table_bytes};

pub struct Upsampler {
    kernel: Kernel<TableArgs, Upsample>,
}

/// The upsamplings of a group, before they are launched.
pub struct Upsamplings<'a> {
    kernel: &'a Kernel<TableArgs, Upsample>,
    rounds: Vec<Round>,
    /// The place of each task's upsampled image.
    pub places: Vec<u64>,
}

/// One doubling of all the images that need it.
struct Round {
    table: Vec<Upsample>,
    /// The rows of the first entry that the early phase has made.
    rows_done: usize,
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

    /// Reserves the results for the tasks, whose images are at these places.
    pub fn prepare(
        &self,
        script: &mut Script<'_>,
        tasks: &[Task<'_>],
        images: &[u64],
    ) -> Upsamplings<'_> {
        for Task { plan, .. } in tasks {
            assert!(plan.sizes.iter().all(|size| size.area() > 0));
            assert_eq!(plan.levels[0].size, plan.sizes[plan.upsample()]);
        }
        let mut places = images.to_vec();
        let mut rounds = Vec::new();
        let count = tasks.iter().map(|task| task.plan.upsample()).max();
        for round in 0..count.unwrap_or(0) {
            let mut table = Vec::new();
            for (task, place) in tasks.iter().zip(&mut places) {
                if let [from, to, ..] = task.plan.sizes[round.min(task.plan.upsample())..] {
                    let entry = upsampling(script, *place, from, to);
                    *place = entry.dest;
                    table.push(entry);
                }
            }
            rounds.push(Round {
                table,
                rows_done: 0,
            });
        }
        Upsamplings {
            kernel: &self.kernel,
            rounds,
            places,
        }
    }
}

impl Upsamplings<'_> {
    /// Makes what the `ready` first rows of the one image allow, and returns how many rows its
    /// upsampled form then has.
    pub fn make_top(&mut self, script: &mut Script<'_>, mut ready: usize) -> usize {
        for Round { table, rows_done } in &mut self.rounds {
            let entry = table[0];
            ready = resized_rows(entry.source_height as usize, entry.height as usize, ready);
            launch(script, self.kernel, &[some_rows(entry, 0..ready)]);
            *rows_done = ready;
        }
        ready
    }

    pub fn make_rest(self, script: &mut Script<'_>) {
        for Round {
            mut table,
            rows_done,
        } in self.rounds
        {
            table[0] = some_rows(table[0], rows_done..table[0].height as usize);
            launch(script, self.kernel, &table);
        }
    }
}

fn launch(script: &mut Script<'_>, kernel: &Kernel<TableArgs, Upsample>, table: &[Upsample]) {
    let threads =
        |entry: &Upsample| entry.width as usize * (entry.height as usize).div_ceil(DRAW_ROWS);
    script.launch_each(Part::Upsample, kernel, table, threads, TableArgs::default());
}

fn some_rows(whole: Upsample, rows: Range<usize>) -> Upsample {
    Upsample {
        dest: whole.dest + (3 * whole.width as usize * rows.start) as u64,
        rows: whole.rows + (rows.start * size_of::<f64>()) as u64,
        height: rows.len() as i32,
        ..whole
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
