//! Larger and smaller copies of 8-bit images.

mod reduce;
mod rgb_buffer;
mod upsample;

pub use reduce::reduced;
pub use rgb_buffer::RgbBuffer;
pub use upsample::upsampled;
