//! The steps from an upsampled image to its 8-bit levels, and from those to first maps.

use faceloc_tensor::{Plan, QUARTER, Size};

use super::ops::Target;
use super::pieces::{Level, Piece};
use crate::kernels::args::{Items, MeanArgs, Repack, View};
use crate::kernels::{Element, Kernel, catalog};
use crate::problem::Result;
use crate::program::images::Task;
use crate::program::planes::Planes;
use crate::program::script::{Part, Script};
use crate::program::upload::ALIGN;

/// The pixels of a first map that one thread makes, as in `kernels/levels.cuh`.
const PIXELS_PER_THREAD: usize = 4;

pub struct Levels {
    quarter: Kernel<Items, Repack>,
    /// In f16 the stem reads the pixels themselves.
    first_map: Option<Kernel<MeanArgs, Repack>>,
    normalizing: MeanArgs,
}

impl Levels {
    pub fn new(
        &Target {
            module,
            element,
            input,
            ..
        }: &Target<'_>,
    ) -> Result<Self> {
        let first_map = (element == Element::F32)
            .then(|| catalog::first_map(module))
            .transpose()?;
        let normalizing = MeanArgs {
            mean: input.mean,
            scale: input.scale,
        };
        Ok(Self {
            quarter: catalog::quarter(module)?,
            first_map,
            normalizing,
        })
    }

    /// At least the bytes that [`Levels::quarter`] takes for a plan.
    pub fn bytes(plan: &Plan) -> usize {
        plan.levels[1..]
            .iter()
            .map(|level| 3 * level.size.area() + 2 * ALIGN)
            .sum()
    }

    /// All levels of all tasks, from the places of their first ones. Levels of one number are made in one launch.
    pub fn quarter(
        &self,
        script: &mut Script<'_>,
        tasks: &[Task<'_>],
        firsts: &[u64],
    ) -> Vec<Level> {
        let first = |job: usize| Level {
            job,
            number: 0,
            place: firsts[job],
            size: tasks[job].plan.levels[0].size,
        };
        let mut latest = (0..tasks.len()).map(first).collect::<Vec<_>>();
        let mut all = Vec::new();
        while !latest.is_empty() {
            let mut next = Vec::new();
            let mut table = Vec::new();
            for &Level {
                job,
                number,
                place,
                size: source,
            } in &latest
            {
                let Some(size) = tasks[job]
                    .plan
                    .levels
                    .get(number + 1)
                    .map(|level| level.size)
                else {
                    continue;
                };
                let is_quarter = size == Size::new(source.width / QUARTER, source.height / QUARTER);
                assert!(
                    is_quarter && size.area() > 0,
                    "the plan is not a quartered one"
                );
                let level = Level {
                    job,
                    number: number + 1,
                    place: script.reserve(3 * size.area()),
                    size,
                };
                table.push(Repack {
                    source: View::packed(place, source),
                    dest: View::packed(level.place, size),
                });
                next.push(level);
            }
            script.launch_each(
                Part::Pyramid,
                &self.quarter,
                &table,
                |op| op.dest.area(),
                Items::default(),
            );
            all.append(&mut latest);
            latest = next;
        }
        all
    }

    /// Makes each piece's first map.
    pub fn normalize(&self, script: &mut Script<'_>, pieces: &[Piece], maps: &[Planes]) {
        let Some(kernel) = &self.first_map else {
            return;
        };
        let entry = |(piece, map): (&Piece, &Planes)| Repack {
            source: piece.pixels(),
            dest: map.whole_view(),
        };
        let table: Vec<Repack> = pieces.iter().zip(maps).map(entry).collect();
        let threads = |op: &Repack| op.dest.area() / PIXELS_PER_THREAD;
        script.launch_each(Part::Pyramid, kernel, &table, threads, self.normalizing);
    }
}
