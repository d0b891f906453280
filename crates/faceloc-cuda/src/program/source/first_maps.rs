//! Chooses how first maps are made. A pyramid is drawn on a canvas. A padded level or a chip stays
//! 8-bit pixels, which the first layer reads itself or has converted.

use std::ops::Range;
use std::sync::Arc;

use faceloc_tensor::{Input, Layout, Plan, Size};

use super::bands::BandPainter;
use super::canvas::{Canvas, ImageTables, Painter};
use super::levels::{Quarterer, Quarters};
use crate::driver::Module;
use crate::kernels::Element;
use crate::problem::Result;
use crate::program::maps::{FirstMap, MapLayout, Piece};
use crate::program::script::Script;
use crate::program::task::Task;

/// The kernels that make a graph's first maps.
pub struct Source {
    input: Input,
    maker: Maker,
}

enum Maker {
    Canvases(Box<Painter>),
    Levels(Quarterer),
}

/// The first maps of a group of images, before their places are known.
pub struct FirstMaps<'a> {
    /// Maps with the same number in their images follow each other.
    pub maps: Vec<FirstMap>,
    pyramids: Option<Pyramids<'a>>,
    /// The smaller 8-bit levels, until they are launched.
    quarters: Option<Quarters<'a>>,
}

/// What is needed to draw each image's canvas.
struct Pyramids<'a> {
    painter: &'a Painter,
    images: Vec<ImageTables<'a>>,
    /// This is set once the group's one image is to go in bands.
    bands: Option<BandPainter<'a>>,
    /// How far the early phase has drawn the group's one canvas.
    rows_done: usize,
}

impl Source {
    /// The layout in which first maps are made, for layers that compute in `element`.
    pub fn layout(input: Input, element: Element) -> MapLayout {
        match input.layout {
            Layout::Pyramid => MapLayout::Canvas(element),
            Layout::Padded { .. } | Layout::Chip { .. } => MapLayout::Bytes,
        }
    }

    pub fn new(module: &Arc<Module>, input: Input, element: Element) -> Result<Self> {
        let maker = match input.layout {
            Layout::Pyramid => Maker::Canvases(Box::new(Painter::new(module, element, input)?)),
            Layout::Padded { .. } | Layout::Chip { .. } => Maker::Levels(Quarterer::new(module)?),
        };
        Ok(Self { input, maker })
    }

    /// The size of each first map of an image.
    pub fn sizes(&self, plan: &Plan) -> Vec<Size> {
        self.input.sizes(plan)
    }

    /// How much an image weighs in a group: the pixels of a canvas that takes about as long.
    pub fn work(&self, plan: &Plan) -> usize {
        faceloc_gpu::work(self.input.layout, plan)
    }

    /// At least the bytes that an image takes here, beside its first maps.
    pub fn bytes(&self, plan: &Plan) -> usize {
        match self.maker {
            Maker::Canvases(_) => ImageTables::bytes(plan),
            Maker::Levels(_) => Quarterer::bytes(plan),
        }
    }

    /// Reserves and uploads what is needed for each task, whose upsampled image is at its place in
    /// `images`.
    pub fn prepare<'a: 's, 's>(
        &'s self,
        script: &mut Script<'_>,
        tasks: &[Task<'a>],
        images: &[u64],
    ) -> FirstMaps<'s> {
        let mut maps = Vec::with_capacity(tasks.len());
        for (job, (Task { plan, .. }, &pixels)) in tasks.iter().zip(images).enumerate() {
            let pixels_size = plan.levels[0].size;
            let size = match self.input.layout {
                Layout::Pyramid => plan.canvas,
                Layout::Padded { multiple } => pixels_size.padded(multiple),
                Layout::Chip { size } => {
                    assert!(
                        pixels_size == size && plan.levels.len() == 1,
                        "all chips have one size"
                    );
                    size
                }
            };
            maps.push(FirstMap {
                job,
                level: 0,
                size,
                pixels,
                pixels_size,
            });
        }
        let mut pyramids = None;
        let mut quarters = None;
        match (&self.maker, self.input.layout) {
            (Maker::Canvases(painter), _) => {
                pyramids = Some(Pyramids {
                    painter,
                    images: ImageTables::upload_all(script, tasks, images),
                    bands: None,
                    rows_done: 0,
                });
            }
            (Maker::Levels(quarterer), Layout::Padded { multiple }) => {
                quarters = Some(quarterer.add_levels(script, tasks, multiple, &mut maps));
            }
            (Maker::Levels(_), Layout::Pyramid | Layout::Chip { .. }) => {}
        }
        FirstMaps {
            maps,
            pyramids,
            quarters,
        }
    }
}

impl FirstMaps<'_> {
    /// Gets ready to make the group's one image in bands. Returns how many of the `free` bytes that
    /// has taken.
    pub fn reserve_for_bands(&mut self, script: &mut Script<'_>, free: usize) -> usize {
        let before = script.reserved;
        if let Some(pyramids) = &mut self.pyramids {
            let image = pyramids.images[0].clone();
            pyramids.bands = Some(BandPainter::new(script, pyramids.painter, image, free));
        }
        script.reserved - before
    }

    pub fn log_bands(&self, map: FirstMap, bands: usize) {
        let Size { width, height } = map.pixels_size;
        let painter = self
            .pyramids
            .as_ref()
            .and_then(|pyramids| pyramids.bands.as_ref());
        match painter.and_then(BandPainter::kept_level) {
            Some(level) => {
                log::debug!("{width}×{height} pixels go in {bands} bands, with level {level} kept");
            }
            None => log::debug!("{width}×{height} pixels go in {bands} bands"),
        }
    }

    /// Makes what the `ready` first rows of the one image allow of its largest first map, which is
    /// stored at `place` if at all. Returns how many rows that map then has.
    pub fn draw_top(&mut self, script: &mut Script<'_>, place: u64, ready: usize) -> usize {
        let Some(pyramids) = &mut self.pyramids else {
            return ready;
        };
        let mut canvas = Canvas {
            image: &pyramids.images[0],
            place,
            rows_done: 0,
        };
        let rows = pyramids.painter.paint_top(script, &mut canvas, ready);
        pyramids.rows_done = canvas.rows_done;
        rows
    }

    /// Adds the launches that make each piece's first map at its place, if first maps are stored.
    /// They may use the `spare` part of the arena. Returns `None` if that is too small.
    pub fn draw(
        &mut self,
        script: &mut Script<'_>,
        pieces: &[Piece],
        places: &[u64],
        spare: Range<u64>,
    ) -> Option<()> {
        if let Some(quarters) = self.quarters.take() {
            quarters.launch(script);
        }
        let Some(pyramids) = &mut self.pyramids else {
            return Some(());
        };
        let mut whole = Vec::new();
        for (piece, &place) in pieces.iter().zip(places) {
            if piece.is_whole() {
                let image = &pyramids.images[piece.map.job];
                whole.push(Canvas {
                    image,
                    place,
                    rows_done: pyramids.rows_done,
                });
            } else {
                pyramids.bands.as_mut()?.paint(
                    script,
                    piece.band.rows.clone(),
                    place,
                    spare.clone(),
                )?;
            }
        }
        pyramids.painter.paint(script, &whole);
        Some(())
    }
}
