//! Makes the smaller 8-bit levels of a padded input.

use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Plan, Size};

use crate::driver::Module;
use crate::kernels::args::{Repack, TableArgs, View};
use crate::kernels::constants::QUARTER;
use crate::kernels::{Kernel, catalog};
use crate::problem::Result;
use crate::program::maps::FirstMap;
use crate::program::script::Script;
use crate::program::task::Task;
use crate::program::upload::ALIGN;

pub struct Quarterer {
    kernel: Kernel<TableArgs, Repack>,
}

/// Levels that have their places, and are yet to be made.
pub struct Quarters<'a> {
    kernel: &'a Kernel<TableArgs, Repack>,
    /// Levels with the same number are made in one launch.
    tables: Vec<Vec<Repack>>,
}

impl Quarterer {
    pub fn new(module: &Arc<Module>) -> Result<Self> {
        Ok(Self {
            kernel: catalog::quarter(module)?,
        })
    }

    /// At least the bytes that [`Quarterer::add_levels`] takes for a plan.
    pub fn bytes(plan: &Plan) -> usize {
        let smaller = plan.levels[1..].iter();
        smaller.map(|level| 3 * level.size.area() + 2 * ALIGN).sum()
    }

    /// Adds all later levels to `maps`, which has each task's first.
    pub fn add_levels(
        &self,
        script: &mut Script<'_>,
        tasks: &[Task<'_>],
        multiple: usize,
        maps: &mut Vec<FirstMap>,
    ) -> Quarters<'_> {
        let mut tables = Vec::new();
        let mut done = 0;
        while done < maps.len() {
            let sources = done..maps.len();
            done = maps.len();
            let mut table = Vec::new();
            for index in sources {
                let source = maps[index];
                let Some(level) = tasks[source.job].plan.levels.get(source.level + 1) else {
                    continue;
                };
                let Size { width, height } = source.pixels_size;
                let is_quarter = level.size == Size::new(width / QUARTER, height / QUARTER);
                assert!(
                    is_quarter && level.size.area() > 0,
                    "the plan is not a quartered one"
                );
                let pixels = script.reserve(3 * level.size.area());
                table.push(Repack {
                    source: View::packed(source.pixels, source.pixels_size),
                    dest: View::packed(pixels, level.size),
                });
                maps.push(FirstMap {
                    job: source.job,
                    level: source.level + 1,
                    size: level.size.padded(multiple),
                    pixels,
                    pixels_size: level.size,
                });
            }
            tables.push(table);
        }
        Quarters {
            kernel: &self.kernel,
            tables,
        }
    }
}

impl Quarters<'_> {
    pub fn launch(self, script: &mut Script<'_>) {
        let threads = |entry: &Repack| entry.dest.area();
        for table in &self.tables {
            script.launch_each(
                Part::Pyramid,
                self.kernel,
                table,
                threads,
                TableArgs::default(),
            );
        }
    }
}
