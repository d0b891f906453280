//! Draws the levels of upsampled images on their canvases.

use std::ops::Range;
use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Input, Placement, Plan};

use super::cascade::{self, Cascade};
use crate::driver::Module;
use crate::kernels::args::{Clear, Draw, MeanArgs, TableArgs, Tap};
use crate::kernels::constants::{CASCADE_LEVELS, DRAW_ROWS};
use crate::kernels::{Element, Kernel, WARP, catalog};
use crate::problem::Result;
use crate::program::maps::canvas_pitch;
use crate::program::script::Script;
use crate::program::task::Task;
use crate::program::upload::Upload;
use crate::program::upload::table_bytes;

/// One block draws a level of at most this many pixels sooner than another launch would start.
const SMALL_LEVEL: usize = 10_000;

/// A cascade draws three levels, so it is worth its launch down to a first level of this many
/// pixels.
const SMALL_CASCADE: usize = 3_000;

/// The launch for the small levels gives each image as many entries as the one with the most
/// levels, and this is room for those.
const SMALL_LEVELS_TABLE_BYTES: usize = 16 << 10;

/// No level has more rows than this.
const ANY_HEIGHT: usize = i32::MAX as usize;

/// The places of an upsampled image and of its plan's tables.
#[derive(Clone)]
pub struct ImageTables<'a> {
    pub plan: &'a Plan,
    pixels: u64,
    levels: u64,
    /// The place of the taps of each level after the first.
    taps: Vec<u64>,
}

/// An image, and the place of its whole canvas.
#[derive(Clone, Copy)]
pub struct Canvas<'a> {
    pub image: &'a ImageTables<'a>,
    pub place: u64,
    /// How far the early phase has come, in rows of the first cascade's last level, or of level 0
    /// where there is no cascade. If this is 0, the canvas has not been cleared yet. It is more
    /// only for the one canvas of a group.
    pub rows_done: usize,
}

/// Rows of packed red, green and blue in the arena.
#[derive(Clone, Copy, Default)]
pub struct Surface {
    /// Where row 0 is, or would be if the surface started there.
    pub origin: u64,
    /// The values from one row to the next.
    pub pitch: usize,
}

/// The kernels that draw levels.
pub struct Painter {
    pub element: Element,
    normalizing: MeanArgs,
    clear: Kernel<TableArgs, Clear>,
    normalize: Kernel<MeanArgs, Draw>,
    shrink: Kernel<TableArgs, Draw>,
    /// One block of this draws all the small levels of an image.
    shrink_small: Kernel<TableArgs, Draw>,
    /// Only a canvas in f16 is drawn in cascades.
    cascade: Option<Cascade>,
}

impl Painter {
    pub fn new(module: &Arc<Module>, element: Element, input: Input) -> Result<Self> {
        Ok(Self {
            element,
            normalizing: MeanArgs::of(input),
            clear: catalog::clear(module, element)?,
            normalize: catalog::normalize(module, element)?,
            shrink: catalog::shrink(module, element)?,
            shrink_small: catalog::shrink_small(module, element)?,
            cascade: match element {
                Element::F16 => Some(Cascade::new(module)?),
                Element::F32 => None,
            },
        })
    }

    /// Draws what the `ready` first rows of its image allow of a new canvas. Returns how many of
    /// the canvas's own first rows are then finished.
    pub fn paint_top(
        &self,
        script: &mut Script<'_>,
        canvas: &mut Canvas<'_>,
        ready: usize,
    ) -> usize {
        let plan = canvas.image.plan;
        self.clear_new(script, &[*canvas]);
        let drawn = if let Some(cascade) = self.cascade_from(plan, 0) {
            let (end, drawn) = cascade::top_rows(plan, ready);
            let table: Vec<Draw> = self.cascade_entries(*canvas, 0).collect();
            cascade.launch(script, 0, &table, 0..end, self.normalizing);
            canvas.rows_done = end;
            drawn
        } else {
            let entry = self.level_rows(*canvas, 0, 0..ready);
            self.launch_draws(script, 0, &[entry]);
            canvas.rows_done = ready;
            ready
        };
        let tops_of_others = plan.levels[1..].iter().map(|level| level.y);
        tops_of_others.fold(plan.levels[0].y + drawn, usize::min)
    }

    /// Finishes whole canvases. In each launch, every image gets its next levels.
    pub fn paint(&self, script: &mut Script<'_>, canvases: &[Canvas<'_>]) {
        self.clear_new(script, canvases);
        let last_drawn = self.paint_cascades(script, canvases);

        let mut first_levels = Vec::new();
        let mut steps = 0;
        for (&canvas, &last) in canvases.iter().zip(&last_drawn) {
            if last == 0 {
                let rows = canvas.rows_done..canvas.image.plan.levels[0].size.height;
                first_levels.push(self.level_rows(canvas, 0, rows));
            }
            steps = steps.max(canvas.image.plan.levels.len() - last);
        }
        self.launch_draws(script, 0, &first_levels);

        let entry =
            |image: usize, step: usize| self.whole_level(canvases[image], last_drawn[image] + step);
        let is_small = |entry: &Draw| entry.width as usize * entry.height as usize <= SMALL_LEVEL;
        for step in 1..steps {
            let table: Vec<Draw> = (0..canvases.len())
                .filter_map(|image| entry(image, step))
                .collect();
            if !table.iter().all(is_small) {
                self.launch_draws(script, step, &table);
                continue;
            }
            // One block for each image draws all its remaining levels.
            let mut rest = Vec::new();
            for image in 0..canvases.len() {
                rest.extend((step..steps).map(|step| entry(image, step).unwrap_or_default()));
            }
            let args = TableArgs::each_block_taking(steps - step);
            script.launch(
                Part::Pyramid,
                &self.shrink_small,
                [1, canvases.len()],
                &rest,
                args,
            );
            break;
        }
    }

    /// Draws each canvas's first levels, as far as cascades can. Returns the number of the last
    /// level that each has got, which is 0 if it has got none.
    fn paint_cascades(&self, script: &mut Script<'_>, canvases: &[Canvas<'_>]) -> Vec<usize> {
        let mut last_drawn = vec![0; canvases.len()];
        let Some(cascade) = &self.cascade else {
            return last_drawn;
        };
        for source in (0..).step_by(CASCADE_LEVELS) {
            let mut table = Vec::new();
            for (&canvas, last) in canvases.iter().zip(&mut last_drawn) {
                if *last == source && self.cascade_from(canvas.image.plan, source).is_some() {
                    *last += CASCADE_LEVELS;
                    table.extend(self.cascade_entries(canvas, source));
                }
            }
            if table.is_empty() {
                break;
            }
            let first_row = if source == 0 {
                canvases[0].rows_done
            } else {
                0
            };
            cascade.launch(
                script,
                source,
                &table,
                first_row..ANY_HEIGHT,
                self.normalizing,
            );
        }
        last_drawn
    }

    /// The cascade, if it is the way to draw the levels after `source`.
    fn cascade_from(&self, plan: &Plan, source: usize) -> Option<&Cascade> {
        if !cascade::fits(plan, source) || plan.levels[source + 1].size.area() <= SMALL_CASCADE {
            return None;
        }
        self.cascade.as_ref()
    }

    fn cascade_entries(&self, canvas: Canvas<'_>, source: usize) -> impl Iterator<Item = Draw> {
        (source..=source + CASCADE_LEVELS).filter_map(move |level| self.whole_level(canvas, level))
    }

    /// Zeroes the gaps of the canvases on which nothing has been drawn.
    fn clear_new(&self, script: &mut Script<'_>, canvases: &[Canvas<'_>]) {
        let entry = |&Canvas { image, place, .. }: &Canvas<'_>| {
            image.clear_entry(place, 0..image.plan.canvas.height)
        };
        let new = canvases.iter().filter(|canvas| canvas.rows_done == 0);
        self.clear(script, &new.map(entry).collect::<Vec<_>>());
    }

    /// The table entry that draws all of a level, if the image has it.
    fn whole_level(&self, canvas: Canvas<'_>, level: usize) -> Option<Draw> {
        let height = canvas.image.plan.levels.get(level)?.size.height;
        Some(self.level_rows(canvas, level, 0..height))
    }

    fn level_rows(&self, canvas: Canvas<'_>, level: usize, rows: Range<usize>) -> Draw {
        let Canvas { image, place, .. } = canvas;
        let source = self.level_on(image.plan, place, 0, level.saturating_sub(1));
        let dest = self.level_on(image.plan, place, 0, level);
        self.draw_entry(image, level, rows, source, dest)
    }

    /// A level's place on a canvas whose rows from `first_row` on are at `canvas`.
    pub fn level_on(&self, plan: &Plan, canvas: u64, first_row: usize, level: usize) -> Surface {
        let Placement { x, y, .. } = plan.levels[level];
        let pitch = canvas_pitch(plan.canvas.width);
        self.surface_from(canvas + self.bytes(y * pitch + 3 * x), first_row, pitch)
    }

    /// The surface whose row `first_row` is at `place`.
    pub fn surface_from(&self, place: u64, first_row: usize, pitch: usize) -> Surface {
        Surface {
            origin: place.wrapping_sub(self.bytes(first_row * pitch)),
            pitch,
        }
    }

    fn bytes(&self, values: usize) -> u64 {
        (values * self.element.bytes()) as u64
    }

    /// The table entry that draws `rows` of a level. Level 0 ignores `source`, and reads the image.
    pub fn draw_entry(
        &self,
        image: &ImageTables<'_>,
        level: usize,
        rows: Range<usize>,
        mut source: Surface,
        dest: Surface,
    ) -> Draw {
        let width = image.plan.levels[level].size.width;
        let mut taps = 0;
        if level == 0 {
            source.origin = image.pixels.wrapping_add((3 * width * rows.start) as u64);
            source.pitch = 3 * width;
        } else {
            taps = image.taps[level - 1];
        }
        Draw {
            source: source.origin,
            dest: dest
                .origin
                .wrapping_add(self.bytes(rows.start * dest.pitch)),
            columns: taps,
            rows: taps + ((width + rows.start) * size_of::<Tap>()) as u64,
            source_pitch: source.pitch as i32,
            dest_pitch: dest.pitch as i32,
            width: width as i32,
            height: rows.len() as i32,
        }
    }

    /// Launches entries that all draw level 0, or all draw later levels.
    pub fn launch_draws(&self, script: &mut Script<'_>, level: usize, table: &[Draw]) {
        // A thread draws an aligned pair of values, so a row may need one more thread at its ends.
        let threads = |entry: &Draw| {
            (entry.width as usize * 3 / 2 + 1) * (entry.height as usize).div_ceil(DRAW_ROWS)
        };
        if level == 0 {
            script.launch_each(
                Part::Pyramid,
                &self.normalize,
                table,
                threads,
                self.normalizing,
            );
        } else {
            script.launch_each(
                Part::Pyramid,
                &self.shrink,
                table,
                threads,
                TableArgs::default(),
            );
        }
    }

    /// Zeroes the gaps between levels.
    pub fn clear(&self, script: &mut Script<'_>, table: &[Clear]) {
        let threads = |entry: &Clear| WARP * entry.rows as usize;
        script.launch_each(
            Part::Pyramid,
            &self.clear,
            table,
            threads,
            TableArgs::default(),
        );
    }
}

impl<'a> ImageTables<'a> {
    /// Uploads the tables of the tasks, whose upsampled images are at `pixels`. Neighbours with the
    /// same plan share their tables.
    pub fn upload_all(script: &mut Script<'_>, tasks: &[Task<'a>], pixels: &[u64]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::with_capacity(tasks.len());
        for (&Task { plan, .. }, &pixels) in tasks.iter().zip(pixels) {
            all.push(match all.last() {
                Some(last) if last.plan == plan => Self {
                    pixels,
                    ..last.clone()
                },
                _ => Self::upload(script, plan, pixels),
            });
        }
        all
    }

    fn upload(script: &mut Script<'_>, plan: &'a Plan, pixels: u64) -> Self {
        let is_on_canvas = |level: &Placement| {
            level.size.area() > 0
                && level.columns().end <= plan.canvas.width
                && level.rows().end <= plan.canvas.height
        };
        assert!(
            plan.levels.iter().all(is_on_canvas),
            "the plan's levels are not on its canvas"
        );
        let mut taps = Vec::with_capacity(plan.levels.len());
        for pair in plan.levels.windows(2) {
            taps.push(script.upload(Upload::Taps {
                source: pair[0].size,
                dest: pair[1].size,
            }));
        }
        Self {
            plan,
            pixels,
            taps,
            levels: script.upload(Upload::levels(plan)),
        }
    }

    /// The table entry that zeroes the gaps in `rows` of the canvas, which are at `canvas`.
    pub fn clear_entry(&self, canvas: u64, rows: Range<usize>) -> Clear {
        Clear {
            canvas,
            levels: self.levels,
            count: self.plan.levels.len() as i32,
            first_row: rows.start as i32,
            rows: rows.len() as i32,
            pitch: canvas_pitch(self.plan.canvas.width) as i32,
        }
    }

    /// At least the bytes of a plan's tables, and of those of its launches.
    pub fn bytes(plan: &Plan) -> usize {
        let levels: usize = plan
            .levels
            .iter()
            .map(|level| table_bytes(level.size))
            .sum();
        levels + SMALL_LEVELS_TABLE_BYTES
    }
}
