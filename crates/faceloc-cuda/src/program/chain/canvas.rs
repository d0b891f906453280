//! The steps from pixels to canvases, and from score maps to candidates.

use std::ops::Range;

use faceloc_tensor::{Pixels, Plan, Size, resize};

use crate::args::{Clear, Draw, Items, MeanArgs, Repack, Scan, ScanArgs, Upsample, View};
use crate::device::{Kernel, Module};
use crate::layers::Element;
use crate::problem::Result;
use crate::program::{Part, Program};
use crate::upload::Upload;

/// As in `kernels/pyramid.cuh`.
const DRAW_ROWS: usize = 4;

/// One block draws a level of at most this many pixels sooner than another launch would start.
const SMALL_LEVEL: usize = 6000;

/// Where an image's pixels are.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    Host(Pixels<'a>),
    /// Already on the card: an address, and the upright image relative to it.
    Device(u64, View),
    /// The same in pinned memory.
    Pinned(usize, View),
}

#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub input: Input<'a>,
    pub plan: &'a Plan,
}

/// The places of an upsampled image and of its plan's tables.
pub struct Resident<'a> {
    pub plan: &'a Plan,
    pixels: u64,
    levels: u64,
    /// For each level after the first.
    taps: Vec<u64>,
}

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

/// The kernels before and after the network.
pub struct Painter {
    pub element: Element,
    mean: [f32; 3],
    orient: Kernel,
    upsample: Kernel,
    clear: Kernel,
    normalize: Kernel,
    shrink: Kernel,
    scan: Kernel,
}

impl Painter {
    pub fn new(module: &Module, element: Element, mean: [f32; 3]) -> Result<Self> {
        let kernel = |name: &str, element: &str| module.kernel(&format!("{name}_{element}"), 256, 0);
        Ok(Self {
            element,
            mean,
            orient: kernel("repack_u8", "u8")?,
            upsample: kernel("upsample", "u8")?,
            clear: kernel("clear", element.name())?,
            normalize: kernel("normalize", element.name())?,
            shrink: kernel("shrink", element.name())?,
            scan: kernel("scan", "f32")?,
        })
    }

    /// Uploads and upsamples the images.
    pub fn load<'a>(&self, program: &mut Program<'a>, tasks: &[Task<'a>]) -> Vec<Resident<'a>> {
        let mut residents: Vec<Resident<'a>> = Vec::with_capacity(tasks.len());
        for &Task { input, plan } in tasks {
            let bytes = 3 * plan.sizes[0].area();
            let pixels = program.reserve(bytes);
            match input {
                Input::Host(host) => {
                    program.uploads.extend(Upload::pixels(host).map(|(at, rows)| (pixels + at as u64, rows)))
                }
                Input::Device(address, source) => self.orient(program, address, source, pixels),
                Input::Pinned(address, source) if source.pixel_step == 3 && source.row_step == 3 * source.width => {
                    program.copies.push((pixels, address, bytes))
                }
                Input::Pinned(address, source) => {
                    let stored = program.reserve(bytes);
                    program.copies.push((stored, address, bytes));
                    self.orient(program, 0, View { offset: stored + source.offset, ..source }, pixels);
                }
            }
            let (levels, taps) = match residents.last().filter(|last| last.plan == plan) {
                Some(last) => (last.levels, last.taps.clone()),
                None => {
                    let taps =
                        plan.levels.windows(2).map(|pair| program.upload(Upload::Taps(pair[0].size, pair[1].size)));
                    let taps = taps.collect();
                    (program.upload(Upload::Levels(plan)), taps)
                }
            };
            residents.push(Resident { plan, pixels, levels, taps });
        }
        for round in 0..tasks.iter().map(|task| task.plan.upsample()).max().unwrap_or(0) {
            let pending = residents.iter_mut().filter(|resident| round < resident.plan.upsample());
            let table: Vec<Upsample> = pending.map(|resident| upsampling(program, resident, round)).collect();
            let threads = |op: &Upsample| op.width as usize * (op.height as usize).div_ceil(DRAW_ROWS);
            program.launch_each(Part::Upsample, self.upsample, &table, threads, Items::default());
        }
        residents
    }

    /// Copies an image, which is relative to the address `foreign` or else the arena, into packed rows at `place`.
    fn orient(&self, program: &mut Program<'_>, foreign: u64, source: View, place: u64) {
        let dest = View { offset: place, pixel_step: 3, row_step: 3 * source.width, ..source };
        program.repack(Part::Upload, self.orient, &[Repack { source, dest }], foreign);
    }

    /// Draws whole canvases, each level of all images in one launch.
    pub fn paint(&self, program: &mut Program<'_>, canvases: &[(&Resident<'_>, u64)]) {
        let clears: Vec<Clear> =
            canvases.iter().map(|&(image, at)| image.clear(at, 0..image.plan.canvas.height)).collect();
        self.clear(program, &clears);
        let draw = |&(image, canvas): &(&Resident<'_>, u64), level: usize| {
            let rows = 0..image.plan.levels.get(level)?.size.height;
            let on_canvas = |level: usize| self.level_on(image.plan, canvas, 0, level);
            Some(self.draw(image, level, rows, on_canvas(level.saturating_sub(1)), on_canvas(level)))
        };
        let depth = canvases.iter().map(|(image, _)| image.plan.levels.len()).max().unwrap_or(0);
        for level in 0..depth {
            let table: Vec<Draw> = canvases.iter().filter_map(|canvas| draw(canvas, level)).collect();
            if level > 0 && table.iter().all(|op| op.width as usize * op.height as usize <= SMALL_LEVEL) {
                let rest = canvases.iter().flat_map(|canvas| (level..depth).map(|level| draw(canvas, level)));
                let table: Vec<Draw> = rest.map(Option::unwrap_or_default).collect();
                let (kernel, count) = (Kernel { threads: 1024, ..self.shrink }, (depth - level) as i32);
                return program.launch(Part::Pyramid, kernel, [1, canvases.len()], &table, Items { count, unused: 0 });
            }
            self.launch_draws(program, level, &table);
        }
    }

    /// A level's place on a canvas of which the rows from `first_row` on are at `canvas`.
    pub fn level_on(&self, plan: &Plan, canvas: u64, first_row: usize, level: usize) -> Surface {
        let (rect, pitch) = (plan.levels[level], pitch(plan.canvas.width));
        let origin = canvas + ((rect.y * pitch + 3 * rect.x) * self.element.bytes()) as u64;
        self.starting_at(origin, first_row, pitch)
    }

    /// The surface whose row `first_row` is at `place`.
    pub fn starting_at(&self, place: u64, first_row: usize, pitch: usize) -> Surface {
        Surface { origin: place.wrapping_sub((first_row * pitch * self.element.bytes()) as u64), pitch }
    }

    /// The table entry that draws `rows` of a level. Level 0 ignores `source`, and reads the image.
    pub fn draw(&self, image: &Resident<'_>, level: usize, rows: Range<usize>, source: Surface, dest: Surface) -> Draw {
        let width = image.plan.levels[level].size.width;
        let (source, columns) = match level {
            0 => (Surface { origin: image.pixels + (3 * width * rows.start) as u64, pitch: 3 * width }, 0),
            _ => (source, image.taps[level - 1]),
        };
        Draw {
            source: source.origin,
            dest: dest.origin.wrapping_add((rows.start * dest.pitch * self.element.bytes()) as u64),
            columns,
            rows: columns + 8 * (width + rows.start) as u64,
            source_pitch: source.pitch as i32,
            dest_pitch: dest.pitch as i32,
            width: width as i32,
            height: rows.len() as i32,
        }
    }

    pub fn launch_draws(&self, program: &mut Program<'_>, level: usize, table: &[Draw]) {
        let threads = |op: &Draw| (op.width as usize * 3 / 2 + 1) * (op.height as usize).div_ceil(DRAW_ROWS);
        match level {
            0 => program.launch_each(
                Part::Pyramid,
                self.normalize,
                table,
                threads,
                MeanArgs { mean: self.mean, unused: 0 },
            ),
            _ => program.launch_each(Part::Pyramid, self.shrink, table, threads, Items { count: 1, unused: 0 }),
        }
    }

    pub fn clear(&self, program: &mut Program<'_>, table: &[Clear]) {
        program.launch_each(Part::Pyramid, self.clear, table, |op| 32 * op.rows as usize, Items::default());
    }

    pub fn scan(&self, program: &mut Program<'_>, table: &[Scan], threshold: f32) {
        let args = ScanArgs { found: program.found, threshold, channels: table[0].scores.channels };
        let cells = |op: &Scan| op.scores.width as usize * op.scores.height as usize;
        program.launch_each(Part::Candidates, self.scan, table, cells, args);
    }
}

impl Resident<'_> {
    /// The table entry that zeroes the gaps in `rows` of the canvas, which are at `canvas`.
    pub fn clear(&self, canvas: u64, rows: Range<usize>) -> Clear {
        let (count, pitch) = (self.plan.levels.len() as i32, pitch(self.plan.canvas.width) as i32);
        Clear { canvas, levels: self.levels, count, first_row: rows.start as i32, rows: rows.len() as i32, pitch }
    }

    /// At least the bytes that [`Painter::load`] takes for a plan, with the tables of its launches.
    pub fn bytes(plan: &Plan) -> usize {
        let tables = |size: Size| 8 * (size.width + size.height) + 1024;
        let images: usize = plan.sizes.iter().map(|&size| 3 * size.area() + tables(size)).sum();
        // An image may arrive on its side, and be turned into a second copy.
        let turned = 3 * plan.sizes[0].area();
        images + turned + plan.levels.iter().map(|level| tables(level.size)).sum::<usize>() + (16 << 10)
    }
}

fn upsampling(program: &mut Program<'_>, image: &mut Resident<'_>, round: usize) -> Upsample {
    let (from, size) = (image.plan.sizes[round], image.plan.sizes[round + 1]);
    let columns = program.upload(Upload::Positions(from, size));
    let source = std::mem::replace(&mut image.pixels, program.reserve(3 * size.area()));
    Upsample {
        source,
        dest: image.pixels,
        columns,
        rows: columns + 8 * size.width as u64,
        source_width: from.width as i32,
        source_height: from.height as i32,
        width: size.width as i32,
        height: size.height as i32,
        first_precise: resize::columns(from.width, size.width).first_precise as i32,
        unused: 0,
    }
}
