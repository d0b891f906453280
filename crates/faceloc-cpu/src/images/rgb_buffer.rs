//! An 8-bit image that owns its bytes.

use faceloc_tensor::{Pixels, Size};

use crate::team::Team;

use crate::memory;

/// An image of packed red, green and blue.
pub struct RgbBuffer {
    bytes: Vec<u8>,
    size: Size,
}

impl RgbBuffer {
    /// A black image, or `None` if the system refuses the memory.
    pub fn black(size: Size) -> Option<Self> {
        let bytes = memory::zeroed(size.area().checked_mul(3)?).ok()?;
        Some(Self { bytes, size })
    }

    /// The image, for reading.
    pub fn pixels(&self) -> Pixels<'_> {
        Pixels::rgb(&self.bytes, self.size).expect("the bytes were made for this size")
    }

    /// The three bytes of each pixel, row after row.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// The three bytes of each pixel, row after row.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Has a team call `fill` with the first row and the bytes of each band of `band_rows` rows.
    pub(super) fn fill_in_bands(
        &mut self,
        band_rows: usize,
        team: &mut Team<'_>,
        fill: impl Fn(usize, &mut [u8]) + Sync,
    ) {
        let band_bytes = band_rows * 3 * self.size.width;
        let bands = self.bytes.chunks_mut(band_bytes).enumerate();
        team.map(bands, |(band, bytes)| fill(band * band_rows, bytes));
    }
}
