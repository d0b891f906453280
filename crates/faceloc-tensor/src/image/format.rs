//! How the bytes of an image are arranged.
//!
//! Every format has three *components*: red, green and blue, or Y, U and V. They lie in up to three
//! *planes*, each of which is a list of rows of bytes.

use super::yuv::Yuv;
use crate::Size;

/// Where red, green and blue are within a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channels {
    /// Bytes in a pixel.
    pub bytes: usize,
    /// Offsets of red, green and blue.
    pub offsets: [usize; 3],
}

impl Channels {
    /// Red, green, blue.
    pub const RGB: Self = Self {
        bytes: 3,
        offsets: [0, 1, 2],
    };

    /// Blue, green, red.
    pub const BGR: Self = Self {
        bytes: 3,
        offsets: [2, 1, 0],
    };
}

/// An arrangement of 8-bit pixels. Where neighbouring pixels share U and V, an odd last column or
/// row has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PixelFormat {
    /// One plane, in which the bytes of a pixel are together.
    Packed(Channels),
    /// A plane each of red, green and blue.
    Planar,
    /// A plane of Y, and a plane with U and V for each square of four pixels.
    Nv12(Yuv),
    /// A plane of Y, and a plane each of U and V for the squares of four pixels.
    I420(Yuv),
    /// One plane, with Y, U, Y and V for each two pixels.
    Yuyv(Yuv),
}

/// Where the samples of one component are.
#[derive(Clone, Copy, Debug)]
pub struct Component {
    /// The number of its plane.
    pub plane: usize,
    /// The place of its first sample in a row.
    pub offset: usize,
    /// The bytes from one sample to the next.
    pub step: usize,
    /// A pixel's column, shifted right by this, is the number of its sample in a row.
    pub column_shift: usize,
    /// A pixel's row, shifted right by this, is the row of its sample.
    pub row_shift: usize,
}

/// Where a plane is among the bytes of a whole frame.
#[derive(Clone, Copy, Debug)]
pub struct PlaneStart {
    /// The place of its first row.
    pub offset: usize,
    /// The bytes from one of its rows to the next.
    pub stride: usize,
}

impl PixelFormat {
    /// Packed red, green and blue.
    pub const RGB: Self = Self::Packed(Channels::RGB);

    /// The conversion to red, green and blue, unless the components are those.
    pub fn yuv(self) -> Option<Yuv> {
        match self {
            Self::Packed(_) | Self::Planar => None,
            Self::Nv12(yuv) | Self::I420(yuv) | Self::Yuyv(yuv) => Some(yuv),
        }
    }

    /// Red, green and blue, or Y, U and V.
    #[inline]
    pub fn components(self) -> [Component; 3] {
        let full = |plane, offset, step| Component {
            plane,
            offset,
            step,
            column_shift: 0,
            row_shift: 0,
        };
        let half = |plane, offset, step| Component {
            column_shift: 1,
            ..full(plane, offset, step)
        };
        let quarter = |plane, offset, step| Component {
            row_shift: 1,
            ..half(plane, offset, step)
        };
        match self {
            Self::Packed(Channels { bytes, offsets }) => offsets.map(|at| full(0, at, bytes)),
            Self::Planar => [0, 1, 2].map(|plane| full(plane, 0, 1)),
            Self::Nv12(_) => [full(0, 0, 1), quarter(1, 0, 2), quarter(1, 1, 2)],
            Self::I420(_) => [full(0, 0, 1), quarter(1, 0, 1), quarter(2, 0, 1)],
            Self::Yuyv(_) => [full(0, 0, 2), half(0, 1, 4), half(0, 3, 4)],
        }
    }

    /// The number of planes.
    pub fn planes(self) -> usize {
        self.components()[2].plane + 1
    }

    /// The bytes in a row of one plane of an image, and the number of its rows.
    pub fn plane_size(self, plane: usize, image: Size) -> Size {
        let size = |component: Component| {
            let samples = image.width.div_ceil(1 << component.column_shift);
            let rows = image.height.div_ceil(1 << component.row_shift);
            Size::new(samples.saturating_mul(component.step), rows)
        };
        let components = self.components().into_iter();
        let in_plane = components.filter(|component| component.plane == plane);
        in_plane.map(size).fold(Size::default(), Size::holding_both)
    }

    /// The planes of a frame in which each follows the one before, as OpenCV has them. The rows of
    /// the first are `stride` bytes apart.
    pub fn consecutive_planes(self, image: Size, stride: usize) -> Vec<PlaneStart> {
        let mut planes = Vec::new();
        let mut offset = 0usize;
        for plane in 0..self.planes() {
            let size = self.plane_size(plane, image);
            let stride = match self {
                Self::I420(_) if plane > 0 => stride.div_ceil(2),
                Self::Nv12(_) if plane > 0 => stride.max(size.width),
                Self::Packed(_) | Self::Planar | Self::Nv12(_) | Self::I420(_) | Self::Yuyv(_) => {
                    stride
                }
            };
            planes.push(PlaneStart { offset, stride });
            offset = offset.saturating_add(stride.saturating_mul(size.height));
        }
        planes
    }
}
