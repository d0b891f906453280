//! Draws the levels of pictures on their canvases, whole or in bands. Both give the same bits.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use faceloc_gpu::{Chains, Link, Part};
use faceloc_tensor::resize::{self, Sample};
use faceloc_tensor::{Placement, Plan, Size};

use super::first_map::{FirstMapMaker, Surface};
use crate::driver::Kernel;
use crate::program::args::{Picture, Stack};
use crate::program::script::{Launch, Script, VECTOR_WORK};
use crate::shaders::{Element, Shader};

const SAMPLE_BYTES: usize = 8;

/// A band's rows of one level are made from the level before, so two scratch buffers are used in
/// turn. Each gets a tenth of the free memory. That holds the whole level after the kept one, all
/// of which may go into a single row of the smallest level.
const SCRATCH_SHARE: usize = 10;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Args {
    source: SurfaceArgs,
    result: SurfaceArgs,
    images: u32,
    first_row: u32,
    rows: u32,
    table: u32,
    source_height: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct SurfaceArgs {
    origin: u32,
    pitch: u32,
    image_step: u32,
    width: u32,
}

pub struct Painter {
    pub shrink: Kernel,
    element: Element,
}

/// What is needed to draw the canvases of a stack.
pub struct Pyramids<'a> {
    painter: &'a Painter,
    first_level: &'a FirstMapMaker,
    plan: &'a Plan,
    pictures: Picture,
    images: usize,
    /// For each level after the first, the place of the table that makes it.
    tables: Vec<usize>,
}

/// What is needed to draw the bands of one canvas.
pub struct BandPainter<'p, 'a> {
    pyramids: &'p Pyramids<'a>,
    chains: Chains<'a>,
    kept: Option<Surface>,
    scratch: [usize; 2],
    scratch_bytes: usize,
}

impl Painter {
    pub fn new(element: Element) -> Self {
        let shader = Shader::new("images/shrink.wgsl").with_element("element", element);
        let shrink = Kernel::new(shader);
        Self { shrink, element }
    }

    /// At least the bytes of a plan's tables.
    pub fn bytes(plan: &Plan) -> usize {
        let sides = plan
            .levels
            .iter()
            .map(|level| level.size.width + level.size.height);
        sides
            .map(|samples| Script::room_for(samples * SAMPLE_BYTES))
            .sum()
    }

    /// Sends the tables for so many upsampled `pictures`.
    pub fn prepare<'a>(
        &'a self,
        script: &mut Script<'a>,
        first_level: &'a FirstMapMaker,
        plan: &'a Plan,
        (pictures, images): (Picture, usize),
    ) -> Pyramids<'a> {
        let pairs = plan.levels.windows(2);
        let tables = pairs.map(|pair| script.upload(table(pair[0].size, pair[1].size)));
        Pyramids {
            painter: self,
            first_level,
            plan,
            pictures,
            images,
            tables: tables.collect(),
        }
    }
}

fn table(from: Size, to: Size) -> Vec<u32> {
    let columns = resize::columns(from.width, to.width).positions;
    let rows = resize::rows(from.height, to.height);
    let mut table = Vec::with_capacity(2 * (to.width + to.height));
    for (positions, side) in [(columns, from.width), (rows, from.height)] {
        for position in positions {
            let Sample { near, fraction, .. } = Sample::at(position, side);
            table.extend([near as u32, (fraction as f32).to_bits()]);
        }
    }
    table
}

/// A level's place on canvases that start with `first_row`.
fn on_canvas(canvases: Stack, first_row: usize, level: &Placement) -> Surface {
    Surface {
        maps: canvases,
        left: level.x,
        top: level.y as isize - first_row as isize,
    }
}

impl<'a> Pyramids<'a> {
    /// Draws whole canvases, on which each level is made from the one before.
    pub fn paint(&self, script: &mut Script<'a>, canvases: Stack) {
        let levels = &self.plan.levels;
        let surface = |level: usize| on_canvas(canvases, 0, &levels[level]);
        self.draw_first(script, surface(0));
        for (level, placement) in levels.iter().enumerate().skip(1) {
            let rows = 0..placement.size.height;
            self.shrink(
                script,
                Link { level, rows },
                surface(level - 1),
                surface(level),
            );
        }
    }

    fn draw_first(&self, script: &mut Script<'a>, surface: Surface) {
        self.first_level
            .make(script, self.pictures, self.images, surface);
    }

    fn shrink(&self, script: &mut Script<'a>, link: Link, source: Surface, result: Surface) {
        let from = self.plan.levels[link.level - 1].size;
        let to = self.plan.levels[link.level].size;
        let args = Args {
            images: self.images as u32,
            first_row: link.rows.start as u32,
            rows: link.rows.len() as u32,
            source: SurfaceArgs::of(source, from),
            result: SurfaceArgs::of(result, to),
            table: (self.tables[link.level - 1] / SAMPLE_BYTES) as u32,
            source_height: from.height as u32,
        };
        let threads = self.images * link.rows.len() * to.width;
        let launch = Launch::new(
            &self.painter.shrink,
            Part::Pyramid,
            threads,
            3 * VECTOR_WORK,
        );
        script.launch(launch.with_args(args));
    }

    fn bytes(&self, size: Size) -> usize {
        size.area() * self.painter.element.vector_bytes()
    }

    fn surface_at(&self, place: usize, size: Size, first_row: usize) -> Surface {
        Surface::from_row(Stack::new(place, size, 1, self.painter.element), first_row)
    }
}

impl SurfaceArgs {
    fn of(Surface { maps, left, top }: Surface, level: Size) -> Self {
        let origin = (maps.place as usize + left) as isize + top * maps.width as isize;
        Self {
            origin: origin as u32,
            pitch: maps.width,
            image_step: maps.width * maps.height,
            width: level.width as u32,
        }
    }
}

impl<'p, 'a> BandPainter<'p, 'a> {
    /// Takes a part of the `free` bytes, and draws the level that is kept. Returns `None` if they
    /// are too few for that.
    pub fn new(script: &mut Script<'a>, pyramids: &'p Pyramids<'a>, free: usize) -> Option<Self> {
        let scratch_bytes = free / SCRATCH_SHARE;
        let mut painter = Self {
            pyramids,
            chains: Chains::new(pyramids.plan, free, |size| pyramids.bytes(size)),
            kept: None,
            scratch: [(); 2].map(|()| script.reserve(scratch_bytes)),
            scratch_bytes,
        };
        if let Some(link) = painter.chains.kept() {
            let size = painter.chains.size(&link);
            let surface = pyramids.surface_at(script.reserve(pyramids.bytes(size)), size, 0);
            painter.draw(script, link, surface)?;
            painter.kept = Some(surface);
        }
        Some(painter)
    }

    /// Draws these rows of the canvas. Returns `None` if there is no room for the chains.
    pub fn paint(&self, script: &mut Script<'a>, rows: Range<usize>, band: Stack) -> Option<()> {
        let levels = &self.pyramids.plan.levels;
        let surface = |level: usize| on_canvas(band, rows.start, &levels[level]);
        self.pyramids.draw_first(script, surface(0));
        for shown in self
            .chains
            .shown_in(rows.clone())
            .filter(|shown| shown.level > 0)
        {
            let result = surface(shown.level);
            self.draw(script, shown, result)?;
        }
        Some(())
    }

    /// Draws some rows of a level after the first.
    fn draw(&self, script: &mut Script<'a>, target: Link, result: Surface) -> Option<()> {
        let pyramids = self.pyramids;
        let target_level = target.level;
        let fits = |size| pyramids.bytes(size) <= self.scratch_bytes;
        for chain in self.chains.to(target, &fits)? {
            let mut source = self.kept;
            for link in chain {
                let surface = if link.level == target_level {
                    result
                } else {
                    let place = self.scratch[link.level % 2];
                    pyramids.surface_at(place, self.chains.size(&link), link.rows.start)
                };
                match link.level {
                    0 => pyramids.draw_first(script, surface),
                    _ => pyramids.shrink(script, link, source?, surface),
                }
                source = Some(surface);
            }
        }
        Some(())
    }
}
