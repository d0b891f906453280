//! The size of an image or a map.

/// A width and a height.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Size {
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Size {
    /// Takes the width first.
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    /// The number of cells, or `usize::MAX` if there are more.
    pub fn area(self) -> usize {
        self.width.saturating_mul(self.height)
    }

    /// The size with each side rounded up to a multiple.
    pub fn padded(self, multiple: usize) -> Self {
        Self::new(
            self.width.next_multiple_of(multiple),
            self.height.next_multiple_of(multiple),
        )
    }

    /// The size after one upsampling by dlib, which is a little more than double.
    pub fn upsampled(self) -> Self {
        Self::new(
            self.width.saturating_mul(2).saturating_add(2),
            self.height.saturating_mul(2).saturating_add(1),
        )
    }

    /// The larger width and the larger height of two sizes.
    pub fn holding_both(self, other: Self) -> Self {
        Self::new(self.width.max(other.width), self.height.max(other.height))
    }
}
