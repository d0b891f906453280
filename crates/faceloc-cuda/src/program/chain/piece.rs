//! A canvas on its way through the layers, and what each family of kernels offers to take it there.

use faceloc_tensor::Size;

use super::canvas;
use crate::kernels::Element;
use crate::kernels::args::{Map, View};
use crate::program::planes::Planes;
use crate::program::script::Script;
use crate::program::upload::ALIGN;

/// A canvas, or a band of one. It lies in the first buffer, and the maps after it take the two in turn.
#[derive(Clone, Copy)]
pub struct Piece {
    pub size: Size,
    pub buffers: [u64; 2],
}

impl Piece {
    /// The table entry for a step that makes a map of `size`, which the piece then stands for.
    pub fn step(&mut self, input_plane: usize, size: Size, plane: usize) -> Map {
        let [input, output] = self.buffers;
        let before = std::mem::replace(
            self,
            Self {
                size,
                buffers: [output, input],
            },
        )
        .size;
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
    pub fn canvas(&self) -> View {
        self.view(3, [3, canvas::pitch(self.size.width), 1])
    }

    /// The piece as f32 planes.
    pub fn planes(&self, channels: usize) -> Planes {
        Planes {
            place: self.buffers[0],
            size: self.size,
            channels,
        }
    }

    pub fn view(&self, channels: usize, steps: [usize; 3]) -> View {
        let [pixel_step, row_step, channel_step] = steps.map(|step| step as i32);
        let width = self.size.width as i32;
        let height = self.size.height as i32;
        View {
            offset: self.buffers[0],
            width,
            height,
            channels: channels as i32,
            pixel_step,
            row_step,
            channel_step,
        }
    }
}

/// A network, with its weights on the card.
pub trait Layers: Send + Sync {
    fn element(&self) -> Element;

    /// The bytes of each map after a canvas of this size.
    fn map_bytes(&self, canvas: Size) -> Vec<usize>;

    /// Adds the steps for these pieces, and tells where their f32 scores will be.
    fn append(&self, script: &mut Script<'_>, pieces: &[Piece]) -> Vec<View>;

    /// The bytes of a piece's two buffers.
    fn buffer_bytes(&self, size: Size) -> [usize; 2] {
        let mut bytes = [
            size.height * canvas::pitch(size.width) * self.element().bytes(),
            0,
        ];
        for (index, map) in self.map_bytes(size).into_iter().enumerate() {
            bytes[(index + 1) % 2] = bytes[(index + 1) % 2].max(map);
        }
        bytes.map(|bytes| bytes.next_multiple_of(ALIGN))
    }
}
