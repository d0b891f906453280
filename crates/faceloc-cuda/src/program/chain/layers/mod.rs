//! The steps from canvases to score maps, for each family of kernels.

mod library;
mod plain;
mod tensor;

use faceloc_tensor::{Chain, Size};

use crate::args::{Map, View};
use crate::canvas;
use crate::device::Module;
use crate::problem::Result;
use crate::program::{ALIGN, Program};
use crate::tier::{Choice, Tier};

/// The type of a canvas's values.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    F16,
    F32,
}

impl Element {
    pub fn bytes(self) -> usize {
        if self == Self::F16 { 2 } else { 4 }
    }

    pub fn name(self) -> &'static str {
        if self == Self::F16 { "f16" } else { "f32" }
    }
}

/// A canvas, or a band of one. It lies in the first buffer, and the maps after it take the two in turn.
#[derive(Clone, Copy)]
pub struct Piece {
    pub size: Size,
    pub buffers: [u64; 2],
}

impl Piece {
    /// The table entry for a step that makes a map of `size`, which the piece then stands for.
    fn step(&mut self, input_plane: usize, size: Size, plane: usize) -> Map {
        let [input, output] = self.buffers;
        let before = std::mem::replace(self, Self { size, buffers: [output, input] }).size;
        Map {
            input,
            output,
            input_width: before.width as i32,
            input_height: before.height as i32,
            input_plane: input_plane as i32,
            width: size.width as i32,
            height: size.height as i32,
            plane: plane as i32,
            ..Map::default()
        }
    }

    /// The piece as a canvas.
    fn canvas(&self) -> View {
        self.view(3, [3, canvas::pitch(self.size.width), 1])
    }

    /// The piece as f32 planes, by row and channel.
    fn planes(&self, channels: usize) -> View {
        self.view(channels, [1, channels * plane(self.size), plane(self.size)])
    }

    /// As [`Piece::planes`], with the columns past the map's width, which the f32 kernels read as padding.
    fn whole_planes(&self, channels: usize) -> View {
        View { width: plane(self.size) as i32, ..self.planes(channels) }
    }

    fn view(&self, channels: usize, steps: [usize; 3]) -> View {
        let [pixel_step, row_step, channel_step] = steps.map(|step| step as i32);
        let (width, height) = (self.size.width as i32, self.size.height as i32);
        View { offset: self.buffers[0], width, height, channels: channels as i32, pixel_step, row_step, channel_step }
    }
}

/// Floats in one row of one channel of a map stored as planes.
fn plane(size: Size) -> usize {
    size.width.next_multiple_of(8)
}

fn planes_bytes(size: Size, channels: usize) -> usize {
    size.height * channels * plane(size) * size_of::<f32>()
}

/// A network, with its weights on the card.
pub trait Layers: Send + Sync {
    fn element(&self) -> Element;

    /// The bytes of each map after a canvas of this size.
    fn map_bytes(&self, canvas: Size) -> Vec<usize>;

    /// Adds the steps for these pieces, and tells where their f32 scores will be.
    fn append(&self, program: &mut Program<'_>, pieces: &[Piece]) -> Vec<View>;

    /// The bytes of a piece's two buffers.
    fn buffer_bytes(&self, size: Size) -> [usize; 2] {
        let mut bytes = [size.height * canvas::pitch(size.width) * self.element().bytes(), 0];
        for (index, map) in self.map_bytes(size).into_iter().enumerate() {
            bytes[(index + 1) % 2] = bytes[(index + 1) % 2].max(map);
        }
        bytes.map(|bytes| bytes.next_multiple_of(ALIGN))
    }
}

/// Fails, before any PTX is compiled for it, if a tier cannot run `network`.
pub fn check(choice: &Choice, network: &Chain) -> Result<()> {
    match choice.tier {
        Tier::Sm30 => Ok(()),
        Tier::Cudnn => crate::cudnn::library().map(drop),
        tier => tensor::fit(tier, network).map(drop),
    }
}

pub fn load(module: &Module, choice: &Choice, network: &Chain) -> Result<Box<dyn Layers>> {
    let element = if choice.half { Element::F16 } else { Element::F32 };
    Ok(match choice.tier {
        Tier::Sm30 => Box::new(plain::Plain::new(module, network)?),
        Tier::Cudnn => Box::new(library::Library::new(module, element, network)?),
        tier => Box::new(tensor::Tensor::new(module, tier, network)?),
    })
}
