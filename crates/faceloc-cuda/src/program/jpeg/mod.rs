//! The steps that decode baseline JPEGs on the card, to the very pixels of the CPU's decoder. A core only copies the file.
//!
//! Whatever is irregular in a file refuses it: here if that shows in its markers, and on the card if it shows in its codes.

mod codes;
mod header;
mod packed;

use std::sync::Arc;

pub use header::Header;
pub use packed::{Packed, check_jpeg_packing};

use super::script::{MOST_TASKS, Part, Script};
use super::upload::ALIGN;
use crate::driver::Module;
use crate::kernels::Kernel;
use crate::kernels::args::{BlockStart, Items, Jpeg, Walk};
use crate::kernels::catalog::{self, Block};
use crate::problem::Result;

/// As in `kernels/jpeg_walk.cuh` and `kernels/jpeg_pixels.cuh`.
const WALKERS: Block = Block {
    threads: 256,
    shared_memory: packed::TABLE_BYTES,
};
const JOINERS: Block = Block {
    threads: 1024,
    shared_memory: packed::TABLE_BYTES + size_of::<u32>(),
};
const TRANSFORMERS: Block = Block {
    threads: 128,
    shared_memory: 128 * 64 * size_of::<i16>(),
};
const PAINTERS: Block = Block {
    threads: 256,
    shared_memory: 0,
};
const THREAD_PIXELS: usize = 4;

pub struct Decoder {
    guess: Kernel<Items, Jpeg>,
    join: Kernel<Items, Jpeg>,
    index: Kernel<Items, Jpeg>,
    samples: Kernel<Items, Jpeg>,
    pixels: Kernel<Items, Jpeg>,
}

impl Decoder {
    pub fn new(module: &Arc<Module>) -> Result<Self> {
        Ok(Self {
            guess: catalog::jpeg(module, "guess", WALKERS)?,
            join: catalog::jpeg(module, "join", JOINERS)?,
            index: catalog::jpeg(module, "index", WALKERS)?,
            samples: catalog::jpeg(module, "samples", TRANSFORMERS)?,
            pixels: catalog::jpeg(module, "pixels", PAINTERS)?,
        })
    }

    /// At least the bytes that an image takes beside its pixels.
    pub fn bytes(jpeg: &Packed) -> usize {
        let parts = [jpeg.bytes().len(), 5 * size_of::<Jpeg>(), MOST_TASKS];
        parts
            .into_iter()
            .chain(working_bytes(&jpeg.entry))
            .map(|bytes| bytes + ALIGN)
            .sum()
    }

    /// Sends the file of the script's task `job`, to be decoded into `pixels`.
    pub fn prepare<'a>(script: &mut Script<'a>, jpeg: &'a Packed, job: usize, pixels: u64) -> Jpeg {
        let file = script.reserve(jpeg.bytes().len());
        let entry = jpeg.entry;
        script.copies.push((file, jpeg.bytes()));
        let [walks, wrong, blocks, planes @ ..] =
            working_bytes(&entry).map(|bytes| script.reserve(bytes));
        let [codes, factors, bits, spans] =
            [entry.codes, entry.factors, entry.bits, entry.spans].map(|at| file + at);
        Jpeg {
            codes,
            factors,
            bits,
            spans,
            walks,
            wrong,
            blocks,
            planes,
            pixels,
            refusal: script.refusal(job),
            ..entry
        }
    }

    pub fn decode(&self, script: &mut Script<'_>, table: &[Jpeg]) {
        let part = Part::Upload;
        let args = Items::default();
        let spans = |jpeg: &Jpeg| jpeg.span_count as usize;
        script.launch_each(part, &self.guess, table, spans, args);
        script.launch(part, &self.join, [1, table.len()], table, args);
        script.launch_each(part, &self.index, table, spans, args);
        script.launch_each(
            part,
            &self.samples,
            table,
            |jpeg| jpeg.block_count as usize,
            args,
        );
        let threads =
            |jpeg: &Jpeg| (jpeg.width as usize).div_ceil(THREAD_PIXELS) * jpeg.height as usize;
        script.launch_each(part, &self.pixels, table, threads, args);
    }
}

/// Of the walks, the lists of wrong guesses, the blocks, and each component's samples.
fn working_bytes(jpeg: &Jpeg) -> [usize; 6] {
    let spans = jpeg.span_count as usize;
    let blocks = jpeg.block_count as usize;
    let [luma, chroma] = [jpeg.luma, jpeg.chroma].map(|[across, down]| (across * down) as usize);
    let [luma, chroma] = [luma, chroma].map(|each| blocks / (luma + 2 * chroma) * each * 64);
    [
        spans * size_of::<Walk>(),
        2 * spans * size_of::<u32>(),
        blocks * size_of::<BlockStart>(),
        luma,
        chroma,
        chroma,
    ]
}
