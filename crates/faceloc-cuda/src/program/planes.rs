//! Maps as the f32 kernels store them: by row, channel and column, with zeros past the width up to a multiple of 8.

use faceloc_tensor::Size;

use crate::kernels::args::{Map, View};

/// A row of a channel is a multiple of this many floats.
pub const RUN: usize = 8;

/// Floats in one row of one channel.
pub fn plane(size: Size) -> usize {
    size.width.next_multiple_of(RUN)
}

pub fn planes_bytes(size: Size, channels: usize) -> usize {
    size.height * channels * plane(size) * size_of::<f32>()
}

/// A map in the arena.
#[derive(Clone, Copy)]
pub struct Planes {
    pub place: u64,
    pub size: Size,
    pub channels: usize,
}

impl Planes {
    pub fn view(self) -> View {
        View {
            offset: self.place,
            width: self.size.width as i32,
            height: self.size.height as i32,
            channels: self.channels as i32,
            pixel_step: 1,
            row_step: (self.channels * plane(self.size)) as i32,
            channel_step: plane(self.size) as i32,
        }
    }

    /// With the columns past the map's width, which whatever makes a map has to zero.
    pub fn whole_view(self) -> View {
        View {
            width: plane(self.size) as i32,
            ..self.view()
        }
    }

    /// The table entry of a step from this map to `output`.
    pub fn step_to(self, output: Self) -> Map {
        Map {
            input: self.place,
            output: output.place,
            input_width: self.size.width as i32,
            input_height: self.size.height as i32,
            input_plane: plane(self.size) as i32,
            width: output.size.width as i32,
            height: output.size.height as i32,
            plane: plane(output.size) as i32,
            ..Map::default()
        }
    }
}
