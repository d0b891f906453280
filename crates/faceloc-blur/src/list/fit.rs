//! What lines take for granted about their picture. If that is wrong, their boxes would hide
//! something else, or nothing.

use faceloc::Rect;

use crate::error::CopyError;

/// What a picture has to be like for some lines to fit it.
#[derive(Default)]
pub struct Fit {
    /// The sizes that the lines give. A line that faceloc has written gives one.
    pub sizes: Vec<[u32; 2]>,
    /// The boxes to hide, but for those that faceloc has marked as lying outside the picture.
    pub boxes: Vec<Rect<f32>>,
}

impl Fit {
    pub fn add(&mut self, other: Self) {
        self.sizes.extend(other.sizes);
        self.boxes.extend(other.boxes);
    }

    pub fn check(&self, size: [u32; 2]) -> Result<(), CopyError> {
        if let Some(&listed) = self.sizes.iter().find(|&&listed| listed != size) {
            return Err(CopyError::OtherSize { listed, now: size });
        }
        if self.boxes.iter().any(|&rect| is_outside(rect, size)) {
            return Err(CopyError::BoxOutside(size));
        }
        Ok(())
    }
}

/// Whether no part of a box is in a picture of this size.
pub fn is_outside(rect: Rect<f32>, size: [u32; 2]) -> bool {
    let [width, height] = size.map(|side| side as f32);
    rect.left >= width || rect.top >= height || rect.right <= 0.0 || rect.bottom <= 0.0
}
