//! Launches the kernels that decode packed JPEGs.

use std::sync::Arc;

use faceloc_gpu::{MOST_TASKS, Part};

use super::packed::{self, Packed};
use crate::driver::Module;
use crate::kernels::Kernel;
use crate::kernels::args::{BlockStart, Jpeg, TableArgs, Walk};
use crate::kernels::catalog::{self, Block};
use crate::kernels::constants::{
    JOIN_THREADS, JPEG_THREAD_PIXELS, PLAIN_THREADS, SAMPLE_THREADS, WALK_THREADS,
};
use crate::problem::Result;
use crate::program::script::Script;
use crate::program::upload::ALIGN;

/// A block of a JPEG has this many values.
const BLOCK_VALUES: usize = 64;

/// Each image has an entry in the tables of this many launches.
const LAUNCHES: usize = 5;

const WALKERS: Block = Block::of(WALK_THREADS).sharing(packed::TABLE_BYTES);
/// The joining threads also share a counter.
const JOINERS: Block = Block::of(JOIN_THREADS).sharing(packed::TABLE_BYTES + size_of::<u32>());
const TRANSFORMERS: Block =
    Block::of(SAMPLE_THREADS).sharing(SAMPLE_THREADS * BLOCK_VALUES * size_of::<i16>());
const PAINTERS: Block = Block::of(PLAIN_THREADS);

/// The kernels, in the order in which they run.
pub struct Decoder {
    guess: Kernel<TableArgs, Jpeg>,
    join: Kernel<TableArgs, Jpeg>,
    index: Kernel<TableArgs, Jpeg>,
    samples: Kernel<TableArgs, Jpeg>,
    pixels: Kernel<TableArgs, Jpeg>,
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
        let parts = [jpeg.bytes().len(), LAUNCHES * size_of::<Jpeg>(), MOST_TASKS];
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
        Jpeg {
            codes: file + entry.codes,
            factors: file + entry.factors,
            bits: file + entry.bits,
            spans: file + entry.spans,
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
        let args = TableArgs::default();
        let spans = |jpeg: &Jpeg| jpeg.span_count as usize;
        script.launch_each(part, &self.guess, table, spans, args);
        script.launch(part, &self.join, [1, table.len()], table, args);
        script.launch_each(part, &self.index, table, spans, args);
        let blocks = |jpeg: &Jpeg| jpeg.block_count as usize;
        script.launch_each(part, &self.samples, table, blocks, args);
        let threads =
            |jpeg: &Jpeg| (jpeg.width as usize).div_ceil(JPEG_THREAD_PIXELS) * jpeg.height as usize;
        script.launch_each(part, &self.pixels, table, threads, args);
    }
}

/// The bytes of the walks, the lists of wrong guesses, the blocks, and each component's samples.
fn working_bytes(jpeg: &Jpeg) -> [usize; 6] {
    let spans = jpeg.span_count as usize;
    let blocks = jpeg.block_count as usize;
    let in_unit = |[across, down]: [i32; 2]| (across * down) as usize;
    let units = blocks / (in_unit(jpeg.luma) + 2 * in_unit(jpeg.chroma));
    let samples = |sampling: [i32; 2]| units * in_unit(sampling) * BLOCK_VALUES;
    [
        spans * size_of::<Walk>(),
        2 * spans * size_of::<u32>(),
        blocks * size_of::<BlockStart>(),
        samples(jpeg.luma),
        samples(jpeg.chroma),
        samples(jpeg.chroma),
    ]
}
