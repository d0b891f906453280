//! Cuts chips and canvases from an image on the card.

use faceloc_gpu::Part;
use faceloc_tensor::{Blend, Cut, Halved, Resized, Size, Warp, Window};

use super::maker::{PixelMaker, Source, words_of};
#[cfg(test)]
use crate::driver::Kernel;
use crate::program::args::{Picture, WORD};
use crate::program::script::Script;
use crate::program::task::CardImage;

const BLEND_WORDS: usize = 4;

/// No other cut has a longer table than this.
const MOST_TABLE_BYTES: usize = 64;

pub struct ChipCutter {
    warp: PixelMaker,
    resize: PixelMaker,
    halve: PixelMaker,
    sample: PixelMaker,
}

impl ChipCutter {
    pub fn new() -> Self {
        let maker = |template| PixelMaker::new(template, Part::Upload);
        Self {
            warp: maker("images/warp.wgsl"),
            resize: maker("images/resize.wgsl"),
            halve: maker("images/halve.wgsl"),
            sample: maker("images/sample.wgsl"),
        }
    }

    #[cfg(test)]
    pub fn kernels(&self) -> [&Kernel; 4] {
        [&self.warp, &self.resize, &self.halve, &self.sample].map(|maker| &maker.kernel)
    }

    /// At least the bytes that a cut takes beside its result, which has this size.
    pub fn bytes(cut: &Cut, size: Size) -> usize {
        let table = Script::room_for(MOST_TABLE_BYTES);
        match cut {
            Cut::Warp(_) => table,
            Cut::Resized(_) => Script::room_for((size.width + size.height) * BLEND_WORDS * WORD),
            Cut::Halved(cut) => {
                let each_half =
                    halves(cut).map(|half| Script::room_for(Picture::bytes(half)) + table);
                each_half.sum::<usize>() + table
            }
        }
    }

    pub fn cut<'a>(
        &'a self,
        script: &mut Script<'a>,
        image: &'a CardImage,
        cut: &Cut,
        result: Picture,
    ) {
        let source = Source {
            picture: Picture::new(0, image.size),
            kept: Some(&image.memory),
            images: 1,
        };
        match cut {
            Cut::Warp(cut) => self.warp.make(script, source, warp_table(cut), result),
            Cut::Resized(cut) => {
                let table = resize_table(cut, result.size());
                self.resize.make(script, source, table, result);
            }
            Cut::Halved(cut) => self.halve_and_sample(script, source, cut, result),
        }
    }

    fn halve_and_sample<'a>(
        &'a self,
        script: &mut Script<'a>,
        mut source: Source<'a>,
        cut: &Halved,
        result: Picture,
    ) {
        let mut window = cut.window.clone();
        for size in halves(cut) {
            let half = script.reserve_pictures(size, 1);
            self.halve.make(script, source, window_table(&window), half);
            source = Source::in_arena(half, 1);
            window = Window::whole(size);
        }
        let mut table = window_table(&window);
        let places = [cut.origin, cut.across, cut.down].into_iter().flatten();
        table.extend(places.flat_map(|number| words_of(number.to_bits())));
        self.sample.make(script, source, table, result);
    }
}

/// The size of a cut's window after each of its halvings.
fn halves(cut: &Halved) -> impl Iterator<Item = Size> {
    let sizes = std::iter::successors(Some(cut.window.size()), |&size| Some(Halved::half_of(size)));
    sizes.skip(1).take(cut.halvings as usize)
}

fn window_table(window: &Window) -> Vec<u32> {
    let size = window.size();
    let numbers = [
        window.columns.start,
        window.rows.start,
        size.width,
        size.height,
    ];
    numbers.map(|number| number as u32).into()
}

fn warp_table(cut: &Warp) -> Vec<u32> {
    let places = [cut.origin, cut.across, cut.down].into_iter().flatten();
    places.flat_map(|number| words_of(number as u64)).collect()
}

fn resize_table(cut: &Resized, canvas: Size) -> Vec<u32> {
    let words = |&Blend { sources, weights }: &Blend| {
        [sources[0], sources[1], weights[0].into(), weights[1].into()]
    };
    let mut table = Vec::new();
    for (blends, side) in [(&cut.columns, canvas.width), (&cut.rows, canvas.height)] {
        let end = table.len() + side * BLEND_WORDS;
        table.extend(blends.iter().flat_map(words));
        table.resize(end, 0);
    }
    table
}
