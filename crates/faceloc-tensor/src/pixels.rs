//! A borrowed 8-bit image.

use std::ops::Range;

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
}

/// Rows of pixels, checked to lie within their bytes.
#[derive(Clone, Copy, Debug)]
pub struct Pixels<'a> {
    bytes: &'a [u8],
    size: Size,
    stride: usize,
    channels: Channels,
}

impl<'a> Pixels<'a> {
    /// Returns `None` if rows of `stride` bytes overlap, or reach past the end of `bytes`.
    pub fn new(bytes: &'a [u8], size: Size, stride: usize, channels: Channels) -> Option<Self> {
        let row = size.width.checked_mul(channels.bytes)?;
        let needed = match size.height {
            0 => 0,
            height => (height - 1).checked_mul(stride)?.checked_add(row)?,
        };
        let valid = stride >= row
            && bytes.len() >= needed
            && channels.offsets.iter().all(|&at| at < channels.bytes);
        valid.then_some(Self {
            bytes,
            size,
            stride,
            channels,
        })
    }

    /// Tightly packed red, green and blue.
    pub fn rgb(bytes: &'a [u8], size: Size) -> Option<Self> {
        Self::new(bytes, size, size.width.checked_mul(3)?, Channels::RGB)
    }

    /// Width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The bytes, if they are tightly packed red, green and blue.
    pub fn as_packed_rgb(&self) -> Option<&'a [u8]> {
        let is_packed = self.channels == Channels::RGB && self.stride == 3 * self.size.width;
        is_packed.then(|| &self.bytes[..3 * self.size.area()])
    }

    /// All the bytes, the bytes from one row to the next, and the order within a pixel.
    pub fn raw(&self) -> (&'a [u8], usize, Channels) {
        (self.bytes, self.stride, self.channels)
    }

    /// These columns alone, of an image that has at least one row.
    pub fn columns(&self, columns: Range<usize>) -> Self {
        assert!(columns.start <= columns.end && columns.end <= self.size.width);
        let bytes = &self.bytes[columns.start * self.channels.bytes..];
        Self {
            bytes,
            size: Size::new(columns.len(), self.size.height),
            ..*self
        }
    }

    /// Row `y` as red, green and blue: the image's own bytes if it has that order, and `spare`
    /// otherwise.
    pub fn rgb_row<'b>(&'b self, y: usize, spare: &'b mut Vec<u8>) -> &'b [u8] {
        if self.channels == Channels::RGB {
            return self.row(y);
        }
        spare.resize(self.size.width * 3, 0);
        self.copy_rgb_row(y, spare);
        spare
    }

    /// Fills `out`, of three bytes a pixel, with row `y` as red, green and blue.
    pub fn copy_rgb_row(&self, y: usize, out: &mut [u8]) {
        if self.channels == Channels::RGB {
            return out.copy_from_slice(self.row(y));
        }
        for (to, from) in out
            .as_chunks_mut::<3>()
            .0
            .iter_mut()
            .zip(self.row(y).chunks_exact(self.channels.bytes))
        {
            *to = self.channels.offsets.map(|at| from[at]);
        }
    }

    /// Row `y` in the image's own order of channels.
    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.bytes[y * self.stride..][..self.size.width * self.channels.bytes]
    }
}
