//! The settings with which a video is read.

use crate::error::{Error, Result};

/// The settings with which ffmpeg reads a video or a live stream.
#[derive(Clone, Copy, Debug)]
pub struct DecodeOptions {
    /// A frame with more pixels than this is refused.
    pub max_pixels: u64,
    /// The number of cores that ffmpeg and this process may use together, or 0 for all.
    pub threads: usize,
    /// Leaves frames as they are stored, where the video asks for them to be turned.
    pub ignore_orientation: bool,
}

impl DecodeOptions {
    pub(crate) fn check_size(self, [width, height]: [u32; 2]) -> Result<()> {
        if u64::from(width) * u64::from(height) <= self.max_pixels {
            return Ok(());
        }
        Err(Error::TooManyPixels {
            width,
            height,
            limit: self.max_pixels,
        })
    }
}
