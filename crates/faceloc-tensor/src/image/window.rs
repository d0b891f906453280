//! A rectangle within an image.

use std::ops::Range;

use crate::Size;

/// Some columns and rows of an image.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Window {
    /// The columns, counted from the left.
    pub columns: Range<usize>,
    /// The rows, counted from the top.
    pub rows: Range<usize>,
}

impl Window {
    /// All of an image.
    pub fn whole(image: Size) -> Self {
        Self {
            columns: 0..image.width,
            rows: 0..image.height,
        }
    }

    /// The width and the height.
    pub fn size(&self) -> Size {
        Size::new(self.columns.len(), self.rows.len())
    }

    /// Whether neither range is reversed or reaches past an image of this size.
    pub fn is_within(&self, image: Size) -> bool {
        let fits = |range: &Range<usize>, len| range.start <= range.end && range.end <= len;
        fits(&self.columns, image.width) && fits(&self.rows, image.height)
    }
}
