//! Where the pixels of an image are in a card's memory.

use faceloc_tensor::{PixelFormat, Pixels, Plane, Size, Window};

use crate::driver::CardRows;

/// Rows of bytes in a card's memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct CardPlane {
    /// The address of the row that is first in memory.
    pub address: u64,
    /// The bytes from one row to the next in memory.
    pub stride: usize,
}

/// An image in a card's memory. This only describes it, and keeps nothing alive.
#[derive(Clone, Copy, Debug)]
pub struct CardFrame {
    /// How its bytes are arranged.
    pub format: PixelFormat,
    /// Width and height.
    pub size: Size,
    /// As many of these are in use as the format has.
    pub planes: [CardPlane; 3],
    /// Whether each plane starts with its bottom row.
    pub is_bottom_up: bool,
}

impl CardFrame {
    /// Rows of red, green and blue with no gaps.
    pub(crate) fn packed(address: u64, size: Size) -> Self {
        let stride = 3 * size.width;
        Self {
            format: PixelFormat::RGB,
            size,
            planes: [CardPlane { address, stride }; 3],
            is_bottom_up: false,
        }
    }

    /// The rows of each plane that hold a window.
    pub(super) fn rows_of(&self, window: &Window) -> impl Iterator<Item = CardRows> {
        let (corner, size) = whole_squares(window, self.size);
        (0..self.format.planes()).map(move |number| {
            let plane = self.planes[number];
            let skipped = self.format.plane_size(number, corner);
            let rows = self.format.plane_size(number, size);
            let first_in_memory = if self.is_bottom_up {
                self.format.plane_size(number, self.size).height - skipped.height - rows.height
            } else {
                skipped.height
            };
            CardRows {
                address: plane.address + (first_in_memory * plane.stride + skipped.width) as u64,
                stride: plane.stride,
                row_bytes: rows.width,
                count: rows.height,
            }
        })
    }

    /// The bytes of [`CardFrame::rows_of`] together.
    pub(super) fn bytes_of(&self, window: &Window) -> usize {
        self.rows_of(window)
            .map(|rows| rows.row_bytes * rows.count)
            .sum()
    }

    /// A window's pixels, given the `copy` in which its rows lie end to end.
    pub(super) fn pixels_in<'a>(&self, mut copy: &'a [u8], window: &Window) -> Pixels<'a> {
        let mut planes = Vec::new();
        for rows in self.rows_of(window) {
            let (bytes, rest) = copy.split_at(rows.row_bytes * rows.count);
            let stride = rows.row_bytes;
            planes.push(Plane { bytes, stride });
            copy = rest;
        }
        let (corner, size) = whole_squares(window, self.size);
        let copied = Pixels::from_planes(&planes, size, self.format);
        let copied = copied.expect("the rows were copied for this size");
        copied.bottom_up(self.is_bottom_up).window(&Window {
            columns: window.columns.start - corner.width..size.width,
            rows: window.rows.start - corner.height..size.height,
        })
    }
}

/// The corner and the size of a window once it starts at an even column and row, since a square of
/// four pixels may share its colour.
fn whole_squares(window: &Window, image: Size) -> (Size, Size) {
    assert!(window.is_within(image));
    let corner = Size::new(window.columns.start / 2 * 2, window.rows.start / 2 * 2);
    let width = window.columns.end - corner.width;
    let height = window.rows.end - corner.height;
    (corner, Size::new(width, height))
}
