//! The orders in which a map's values can lie.
//!
//! The general kernels all take [`MapLayout::Pixels`]. The other layouts belong to the first map,
//! to fused kernels or to cuDNN, and the schedule converts wherever a layer needs another one.

use std::sync::Arc;

use faceloc_tensor::{Map, Size};

use super::fold::FoldedChain;
use crate::kernels::Element;
use crate::kernels::constants::{CHUNK, RUN, VECTOR_BYTES};

/// The rows of a canvas are a multiple of this many values, so that they start on cache lines.
const CANVAS_ALIGNMENT: usize = 64;

/// The rows of a map in pairs are a multiple of this many pixels, for the same reason.
const PAIRS_ALIGNMENT: usize = 4;

/// The order of a map's values. A `depth` is the number of channels that are stored. Those past the
/// map's own channels are zero.
#[derive(Clone, PartialEq)]
pub enum MapLayout {
    /// A first map that is not stored at all. Its readers take the 8-bit image, normalize it, and
    /// pad it with zeros themselves.
    Bytes,
    /// A pyramid's first map, with red, green and blue side by side.
    Canvas(Element),
    /// The values lie by row, column and channel.
    Pixels { element: Element, depth: usize },
    /// The values are f32, and lie by row, channel and column. See `kernels/fused/row_conv.cuh`.
    Planes { depth: usize },
    /// The values are f16, and lie as the tensor cores take them. See `kernels/common/halves.cuh`.
    Pairs {
        depth: usize,
        /// Whether the pixel that fills the last pair of an odd row is zero, as the strip kernels
        /// need it. The units leave anything there.
        is_zero_padded: bool,
    },
    /// The values lie as in `Pixels`, in the top left corner of a larger map for cuDNN.
    Oversized(Oversized),
}

/// One of the maps in a chain of cuDNN's convolutions.
#[derive(Clone, PartialEq)]
pub struct Oversized {
    pub chain: Arc<FoldedChain>,
    /// The chain's input, whose size decides how large all its maps are.
    pub input: Map,
    /// How many of the chain's layers come before this map.
    pub position: usize,
}

/// How many values lie from one pixel, row or channel of a map to the next.
#[derive(Clone, Copy)]
pub struct Steps {
    pub pixel: usize,
    pub row: usize,
    /// For pairs, this leads from one chunk of channels to the next.
    pub channel: usize,
}

/// The values from one row of a canvas to the next.
pub fn canvas_pitch(width: usize) -> usize {
    (3 * width).next_multiple_of(CANVAS_ALIGNMENT)
}

impl MapLayout {
    /// The layout of the general kernels, in which a pixel is a whole number of vectors.
    pub fn pixels(element: Element, channels: usize) -> Self {
        let depth = channels.next_multiple_of(VECTOR_BYTES / element.bytes());
        Self::Pixels { element, depth }
    }

    /// Pairs with room for these channels.
    pub fn pairs(channels: usize, is_zero_padded: bool) -> Self {
        Self::Pairs {
            depth: channels.next_multiple_of(CHUNK),
            is_zero_padded,
        }
    }

    /// Whether a kernel that asks for the layout `wanted` can read a map in this one.
    pub fn serves(&self, wanted: &Self) -> bool {
        match self {
            Self::Pairs { depth, .. } if *wanted == Self::pairs(*depth, false) => true,
            _ => self == wanted,
        }
    }

    /// The type of the values, unless they are bytes.
    pub fn element(&self) -> Option<Element> {
        match self {
            Self::Bytes => None,
            Self::Canvas(element) | Self::Pixels { element, .. } => Some(*element),
            Self::Planes { .. } => Some(Element::F32),
            Self::Pairs { .. } => Some(Element::F16),
            Self::Oversized(oversized) => Some(oversized.chain.element()),
        }
    }

    pub fn is_f32(&self) -> bool {
        self.element() == Some(Element::F32)
    }

    /// The layout of pixels in f32 that stores as many channels as this one.
    pub fn in_f32(&self) -> Self {
        Self::Pixels {
            element: Element::F32,
            depth: self.depth(),
        }
    }

    /// The number of channels that are stored.
    pub fn depth(&self) -> usize {
        match self {
            Self::Bytes | Self::Canvas(_) => 3,
            Self::Pixels { depth, .. } | Self::Planes { depth } | Self::Pairs { depth, .. } => {
                *depth
            }
            Self::Oversized(oversized) => oversized.chain.depth(oversized.position),
        }
    }

    /// The size that is stored for a map, which includes any padding. `sizes` has every map's own.
    pub fn room(&self, map: Map, sizes: &[Size]) -> Size {
        let size = sizes[map.0];
        let widened =
            |multiple: usize| Size::new(size.width.next_multiple_of(multiple), size.height);
        match self {
            Self::Bytes | Self::Canvas(_) | Self::Pixels { .. } => size,
            Self::Planes { .. } => widened(RUN),
            Self::Pairs { .. } => widened(PAIRS_ALIGNMENT),
            Self::Oversized(Oversized {
                chain,
                input,
                position,
            }) => chain.room(sizes[input.0], *position),
        }
    }

    pub fn steps(&self, room: Size) -> Steps {
        let depth = self.depth();
        let by_pixels = Steps {
            pixel: depth,
            row: depth * room.width,
            channel: 1,
        };
        match self {
            Self::Bytes | Self::Pixels { .. } | Self::Oversized(_) => by_pixels,
            Self::Canvas(_) => Steps {
                row: canvas_pitch(room.width),
                ..by_pixels
            },
            Self::Planes { .. } => Steps {
                pixel: 1,
                channel: room.width,
                ..by_pixels
            },
            Self::Pairs { .. } => Steps {
                pixel: CHUNK,
                channel: CHUNK * room.width,
                ..by_pixels
            },
        }
    }

    /// The bytes of one map, which are a whole number of vectors.
    pub fn bytes(&self, room: Size) -> usize {
        room.height * self.steps(room).row * self.element().map_or(0, Element::bytes)
    }
}
