//! The structures that many shaders take. Each mirrors the one of its name in `shaders/common/`.

use bytemuck::{Pod, Zeroable};
use faceloc_tensor::Size;

use crate::shaders::Element;

pub const WORD: usize = size_of::<u32>();

/// The channels in a plane of a map.
pub const LANES: usize = 4;

/// A thread writes this many pixels of a picture, which are three whole words.
pub const PIXELS_TOGETHER: usize = 4;

/// Images of packed red, green and blue. Several of one size follow each other.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Picture {
    place: u32,
    pitch: u32,
    width: u32,
    height: u32,
}

/// The maps of several images.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Stack {
    pub place: u32,
    pub width: u32,
    pub height: u32,
    pub planes: u32,
}

impl Picture {
    /// A picture that starts so many bytes into its buffer.
    pub fn new(place: usize, size: Size) -> Self {
        Self {
            place: (place / WORD) as u32,
            pitch: (Self::row_bytes(size) / WORD) as u32,
            width: size.width as u32,
            height: size.height as u32,
        }
    }

    pub fn row_bytes(size: Size) -> usize {
        3 * size.width.next_multiple_of(PIXELS_TOGETHER)
    }

    pub fn bytes(size: Size) -> usize {
        Self::row_bytes(size) * size.height
    }

    pub fn place(self) -> usize {
        self.place as usize * WORD
    }

    pub fn size(self) -> Size {
        Size::new(self.width as usize, self.height as usize)
    }

    /// The image with this number, and those after it.
    pub fn nth(self, image: usize) -> Self {
        Self::new(self.place() + image * Self::bytes(self.size()), self.size())
    }
}

impl Stack {
    /// A stack that starts so many bytes into the arena.
    pub fn new(place: usize, size: Size, planes: usize, element: Element) -> Self {
        Self {
            place: (place / element.vector_bytes()) as u32,
            width: size.width as u32,
            height: size.height as u32,
            planes: planes as u32,
        }
    }

    pub fn size(self) -> Size {
        Size::new(self.width as usize, self.height as usize)
    }
}
