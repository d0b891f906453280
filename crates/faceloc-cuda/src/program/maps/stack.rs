//! Maps of one size that lie end to end in the arena.

use std::ops::Range;

use faceloc_tensor::Size;

use super::layout::MapLayout;
use crate::kernels::Element;
use crate::kernels::args::View;

/// The same map of a graph, for several images or chips.
#[derive(Clone, Copy)]
pub struct Stack<'a> {
    pub place: u64,
    pub count: usize,
    pub size: Size,
    /// The size that is stored for each map, with its padding.
    pub room: Size,
    /// The bytes that each map takes.
    pub map_bytes: usize,
    pub channels: usize,
    pub layout: &'a MapLayout,
}

impl Stack<'_> {
    /// The place of the map with this index. An index of `count` gives the end of the stack.
    pub fn place_of(&self, index: usize) -> u64 {
        self.place + (index * self.map_bytes) as u64
    }

    /// The pixels and channels that one map has.
    pub fn view(&self, index: usize) -> View {
        let steps = self.layout.steps(self.room);
        View {
            offset: self.place_of(index),
            width: self.size.width as i32,
            height: self.size.height as i32,
            channels: self.channels as i32,
            pixel_step: steps.pixel as i32,
            row_step: steps.row as i32,
            channel_step: steps.channel as i32,
        }
    }

    /// All that is stored for one map, with the padding that its maker has to zero.
    pub fn whole_view(&self, index: usize) -> View {
        View {
            width: self.room.width as i32,
            height: self.room.height as i32,
            channels: self.layout.depth() as i32,
            ..self.view(index)
        }
    }

    /// These rows of [`Stack::whole_view`]. The map's last row comes with the padding below it.
    pub fn stored_rows(&self, index: usize, mut rows: Range<usize>) -> View {
        if rows.end == self.size.height {
            rows.end = self.room.height;
        }
        self.whole_view(index).rows(rows, self.value_bytes())
    }

    /// These rows of [`Stack::view`].
    pub fn rows(&self, index: usize, rows: Range<usize>) -> View {
        self.view(index).rows(rows, self.value_bytes())
    }

    fn value_bytes(&self) -> usize {
        self.layout
            .element()
            .map_or(size_of::<u8>(), Element::bytes)
    }
}
