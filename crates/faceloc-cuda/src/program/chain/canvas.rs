//! The steps from upsampled images to canvases.

use std::ops::Range;
use std::sync::Arc;

use faceloc_tensor::{Chain, Placement, Plan};

use super::cascade::{self, Cascade};
use crate::driver::Module;
use crate::kernels::args::{Clear, Draw, Items, MeanArgs};
use crate::kernels::{Element, Kernel, catalog};
use crate::problem::Result;
use crate::program::images::{DRAW_ROWS, Task, table_bytes};
use crate::program::script::{Part, Script};
use crate::program::upload::Upload;

/// One block draws a level of at most this many pixels sooner than another launch would start.
const SMALL_LEVEL: usize = 10_000;

/// The places of an upsampled image and of its plan's tables.
pub struct Resident<'a> {
    pub plan: &'a Plan,
    pixels: u64,
    levels: u64,
    /// For each level after the first.
    taps: Vec<u64>,
}

/// An image, and the place of its canvas.
type Canvas<'a, 'p> = (&'a Resident<'p>, u64);

/// Rows of packed red, green and blue in the arena.
#[derive(Clone, Copy, Default)]
pub struct Surface {
    /// Where row 0 is, or would be if the surface started there.
    pub origin: u64,
    /// In elements.
    pub pitch: usize,
}

/// The elements from one row of a canvas to the next. Rows start on cache lines.
pub fn pitch(width: usize) -> usize {
    (3 * width).next_multiple_of(64)
}

/// The kernels before the network.
pub struct Painter {
    pub element: Element,
    normalizing: MeanArgs,
    clear: Kernel<Items, Clear>,
    normalize: Kernel<MeanArgs, Draw>,
    shrink: Kernel<Items, Draw>,
    /// With the largest block, which draws all the small levels of an image.
    shrink_small: Kernel<Items, Draw>,
    /// For a canvas in f16.
    cascade: Option<Cascade>,
}

impl Painter {
    pub fn new(module: &Arc<Module>, element: Element, chain: &Chain) -> Result<Self> {
        Ok(Self {
            element,
            normalizing: MeanArgs {
                mean: chain.mean,
                scale: chain.scale,
            },
            clear: catalog::clear(module, element)?,
            normalize: catalog::normalize(module, element)?,
            shrink: catalog::shrink(module, element, 256)?,
            shrink_small: catalog::shrink(module, element, 1024)?,
            cascade: (element == Element::F16)
                .then(|| Cascade::new(module))
                .transpose()?,
        })
    }

    /// Draws whole canvases, with one launch for like levels of all images.
    pub fn paint(&self, script: &mut Script<'_>, canvases: &[Canvas<'_, '_>]) {
        let clears: Vec<Clear> = canvases
            .iter()
            .map(|&(image, at)| image.clear(at, 0..image.plan.canvas.height))
            .collect();
        self.clear(script, &clears);
        let last_drawn = self.paint_cascades(script, canvases);

        let undrawn = canvases
            .iter()
            .zip(&last_drawn)
            .filter(|(_, last)| **last == 0);
        self.launch_draws(
            script,
            0,
            &undrawn
                .filter_map(|(canvas, _)| self.whole_level(canvas, 0))
                .collect::<Vec<_>>(),
        );
        // In each step, every image gets its next level.
        let draw = |image: usize, step: usize| {
            self.whole_level(&canvases[image], last_drawn[image] + step)
        };
        let levels_left = canvases
            .iter()
            .zip(&last_drawn)
            .map(|((image, _), last)| image.plan.levels.len() - last);
        let images = 0..canvases.len();
        let end = levels_left.max().unwrap_or(0);
        for step in 1..end {
            let table: Vec<Draw> = images
                .clone()
                .filter_map(|image| draw(image, step))
                .collect();
            if table
                .iter()
                .all(|op| op.width as usize * op.height as usize <= SMALL_LEVEL)
            {
                let rest = images.flat_map(|image| {
                    (step..end).map(move |step| draw(image, step).unwrap_or_default())
                });
                let args = Items {
                    count: (end - step) as i32,
                    unused: 0,
                };
                return script.launch(
                    Part::Pyramid,
                    &self.shrink_small,
                    [1, canvases.len()],
                    &rest.collect::<Vec<_>>(),
                    args,
                );
            }
            self.launch_draws(script, step, &table);
        }
    }

    /// Draws each canvas's first levels, as far as cascades can. Returns the number of the last, which is 0 for none.
    fn paint_cascades(&self, script: &mut Script<'_>, canvases: &[Canvas<'_, '_>]) -> Vec<usize> {
        let mut last_drawn = vec![0; canvases.len()];
        let Some(cascade) = &self.cascade else {
            return last_drawn;
        };
        for source in (0..).step_by(cascade::LEVELS) {
            let mut table = Vec::new();
            for (canvas, last) in canvases.iter().zip(&mut last_drawn) {
                let plan = canvas.0.plan;
                if *last == source
                    && cascade::fits(plan, source)
                    && plan.levels[source + 1].size.area() > SMALL_LEVEL
                {
                    *last += cascade::LEVELS;
                    table.extend(
                        (source..=*last).filter_map(|level| self.whole_level(canvas, level)),
                    );
                }
            }
            if table.is_empty() {
                break;
            }
            cascade.launch(script, source, &table, self.normalizing);
        }
        last_drawn
    }

    /// The table entry that draws all of a level, if the image has it.
    fn whole_level(&self, &(image, canvas): &Canvas<'_, '_>, level: usize) -> Option<Draw> {
        let rows = 0..image.plan.levels.get(level)?.size.height;
        let on_canvas = |level: usize| self.level_on(image.plan, canvas, 0, level);
        Some(self.draw(
            image,
            level,
            rows,
            on_canvas(level.saturating_sub(1)),
            on_canvas(level),
        ))
    }

    /// A level's place on a canvas of which the rows from `first_row` on are at `canvas`.
    pub fn level_on(&self, plan: &Plan, canvas: u64, first_row: usize, level: usize) -> Surface {
        let rect = plan.levels[level];
        let pitch = pitch(plan.canvas.width);
        let origin = canvas + ((rect.y * pitch + 3 * rect.x) * self.element.bytes()) as u64;
        self.starting_at(origin, first_row, pitch)
    }

    /// The surface whose row `first_row` is at `place`.
    pub fn starting_at(&self, place: u64, first_row: usize, pitch: usize) -> Surface {
        Surface {
            origin: place.wrapping_sub((first_row * pitch * self.element.bytes()) as u64),
            pitch,
        }
    }

    /// The table entry that draws `rows` of a level. Level 0 ignores `source`, and reads the image.
    pub fn draw(
        &self,
        image: &Resident<'_>,
        level: usize,
        rows: Range<usize>,
        source: Surface,
        dest: Surface,
    ) -> Draw {
        let width = image.plan.levels[level].size.width;
        let (source, columns) = match level {
            0 => (
                Surface {
                    origin: image.pixels + (3 * width * rows.start) as u64,
                    pitch: 3 * width,
                },
                0,
            ),
            _ => (source, image.taps[level - 1]),
        };
        Draw {
            source: source.origin,
            dest: dest
                .origin
                .wrapping_add((rows.start * dest.pitch * self.element.bytes()) as u64),
            columns,
            rows: columns + 8 * (width + rows.start) as u64,
            source_pitch: source.pitch as i32,
            dest_pitch: dest.pitch as i32,
            width: width as i32,
            height: rows.len() as i32,
        }
    }

    pub fn launch_draws(&self, script: &mut Script<'_>, level: usize, table: &[Draw]) {
        let threads =
            |op: &Draw| (op.width as usize * 3 / 2 + 1) * (op.height as usize).div_ceil(DRAW_ROWS);
        match level {
            0 => script.launch_each(
                Part::Pyramid,
                &self.normalize,
                table,
                threads,
                self.normalizing,
            ),
            _ => script.launch_each(
                Part::Pyramid,
                &self.shrink,
                table,
                threads,
                Items {
                    count: 1,
                    unused: 0,
                },
            ),
        }
    }

    pub fn clear(&self, script: &mut Script<'_>, table: &[Clear]) {
        script.launch_each(
            Part::Pyramid,
            &self.clear,
            table,
            |op| 32 * op.rows as usize,
            Items::default(),
        );
    }
}

impl<'a> Resident<'a> {
    /// Uploads the tables of the tasks, whose upsampled images are at `pixels`. Neighbours with one plan share them.
    pub fn all(script: &mut Script<'a>, tasks: &[Task<'a>], pixels: &[u64]) -> Vec<Self> {
        let mut residents: Vec<Self> = Vec::with_capacity(tasks.len());
        for (&Task { plan, .. }, &pixels) in tasks.iter().zip(pixels) {
            residents.push(match residents.last() {
                Some(last) if last.plan == plan => Self {
                    pixels,
                    taps: last.taps.clone(),
                    ..*last
                },
                _ => Self::new(script, plan, pixels),
            });
        }
        residents
    }

    fn new(script: &mut Script<'a>, plan: &'a Plan, pixels: u64) -> Self {
        let is_on_canvas = |level: &Placement| {
            level.size.area() > 0
                && level.columns().end <= plan.canvas.width
                && level.rows().end <= plan.canvas.height
        };
        assert!(
            plan.levels.iter().all(is_on_canvas),
            "the plan's levels are not on its canvas"
        );
        let taps = plan
            .levels
            .windows(2)
            .map(|pair| script.upload(Upload::Taps(pair[0].size, pair[1].size)))
            .collect();
        Self {
            plan,
            pixels,
            taps,
            levels: script.upload(Upload::Levels(plan)),
        }
    }

    /// The table entry that zeroes the gaps in `rows` of the canvas, which are at `canvas`.
    pub fn clear(&self, canvas: u64, rows: Range<usize>) -> Clear {
        let count = self.plan.levels.len() as i32;
        let pitch = pitch(self.plan.canvas.width) as i32;
        Clear {
            canvas,
            levels: self.levels,
            count,
            first_row: rows.start as i32,
            rows: rows.len() as i32,
            pitch,
        }
    }

    /// At least the bytes of a plan's tables, and of those of its launches.
    pub fn bytes(plan: &Plan) -> usize {
        plan.levels
            .iter()
            .map(|level| table_bytes(level.size))
            .sum::<usize>()
            + (16 << 10)
    }
}
