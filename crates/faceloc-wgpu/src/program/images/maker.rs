//! Launches the shaders that make one picture from another.

use bytemuck::{Pod, Zeroable};
use faceloc_gpu::Part;

use crate::driver::{Kernel, ReadOnly};
use crate::program::args::{PIXELS_TOGETHER, Picture, WORD};
use crate::program::script::{Launch, Script};
use crate::shaders::Shader;

/// A pixel takes no longer than this many products, also where it is blended in double precision.
const PIXEL_WORK: usize = 1000;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Args {
    source: Picture,
    result: Picture,
    images: u32,
    table: u32,
    reads_kept: u32,
}

pub struct PixelMaker {
    pub kernel: Kernel,
    part: Part,
}

/// What a shader reads.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub picture: Picture,
    /// The kept image that has the picture, unless that is in the arena.
    pub kept: Option<&'a ReadOnly>,
    pub images: usize,
}

impl Source<'_> {
    pub fn in_arena(picture: Picture, images: usize) -> Self {
        Self {
            picture,
            kept: None,
            images,
        }
    }
}

impl PixelMaker {
    pub fn new(template: &'static str, part: Part) -> Self {
        let kernel = Kernel::new(Shader::new(template));
        Self { kernel, part }
    }

    /// The shader's own comment says what its `table` holds.
    pub fn make<'a>(
        &'a self,
        script: &mut Script<'a>,
        source: Source<'a>,
        table: Vec<u32>,
        result: Picture,
    ) {
        let size = result.size();
        let threads = source.images * size.height * size.width.div_ceil(PIXELS_TOGETHER);
        let args = Args {
            images: source.images as u32,
            table: (script.upload(table) / WORD) as u32,
            reads_kept: source.kept.is_some().into(),
            source: source.picture,
            result,
        };
        let launch = Launch::new(
            &self.kernel,
            self.part,
            threads,
            PIXELS_TOGETHER * PIXEL_WORK,
        );
        script.launch(launch.with_args(args).reading(source.kept));
    }
}

/// The two words of a number, low one first.
pub fn words_of(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}
