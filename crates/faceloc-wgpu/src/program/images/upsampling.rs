//! Doubles pictures as often as their plan says.

use faceloc_gpu::Part;
use faceloc_tensor::resize::{self, Sample};
use faceloc_tensor::{Plan, Size};

use super::maker::{PixelMaker, Source, words_of};
use crate::driver::Kernel;
use crate::program::args::{Picture, WORD};
use crate::program::script::Script;

const SAMPLE_WORDS: usize = 5;

pub struct Upsampler(PixelMaker);

impl Upsampler {
    pub fn new() -> Self {
        Self(PixelMaker::new("images/upsample.wgsl", Part::Upsample))
    }

    pub fn kernel(&self) -> &Kernel {
        &self.0.kernel
    }

    /// At least the bytes that an image takes here.
    pub fn bytes(plan: &Plan) -> usize {
        let at_size = |&size: &Size| {
            let table = (size.width + size.height) * SAMPLE_WORDS * WORD;
            Script::room_for(Picture::bytes(size)) + Script::room_for(table)
        };
        plan.sizes[1..].iter().map(at_size).sum()
    }

    /// Returns the upsampled pictures.
    pub fn run<'a>(
        &'a self,
        script: &mut Script<'a>,
        plan: &Plan,
        mut pictures: Picture,
        images: usize,
    ) -> Picture {
        for &size in &plan.sizes[1..] {
            let doubled = script.reserve_pictures(size, images);
            let source = Source::in_arena(pictures, images);
            self.0
                .make(script, source, table(pictures.size(), size), doubled);
            pictures = doubled;
        }
        pictures
    }
}

fn table(from: Size, to: Size) -> Vec<u32> {
    let columns = resize::columns(from.width, to.width);
    let mut table = vec![0, columns.first_precise as u32];
    // dlib takes a column's share from 1 in f32, and a row's in f64.
    for position in columns.positions {
        let sample = Sample::at(position, from.width);
        table.extend(sample_words(sample, 1.0 - sample.fraction as f32));
    }
    for position in resize::rows(from.height, to.height) {
        let sample = Sample::at(position, from.height);
        table.extend(sample_words(sample, (1.0 - sample.fraction) as f32));
    }
    table
}

fn sample_words(sample: Sample, near_share: f32) -> [u32; SAMPLE_WORDS] {
    let far_share = sample.fraction as f32;
    let [low, high] = words_of(sample.fraction.to_bits());
    [
        sample.near as u32,
        near_share.to_bits(),
        far_share.to_bits(),
        low,
        high,
    ]
}
