//! How GIF, PNG and WebP store a frame: as a patch, which is drawn on a canvas.

use crate::decoded::Decoded;
use crate::error::Cause;

/// How long a frame is shown, as a fraction of seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delay {
    /// The number of ticks.
    pub ticks: u32,
    /// How many ticks make a second. This is never 0.
    pub ticks_per_second: u16,
}

impl Delay {
    /// The delay as it is stored. Viewers show a frame of 10 ms or less for longer than that.
    pub fn seconds(self) -> f64 {
        f64::from(self.ticks) / f64::from(self.ticks_per_second)
    }
}

/// What becomes of a patch's area once its frame has been shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Disposal {
    Keep,
    /// The area becomes transparent.
    Clear,
    /// The area becomes what it was before the patch.
    Restore,
}

/// The part of the canvas that one frame changes.
pub struct Patch {
    pub left: u32,
    pub top: u32,
    pub pixels: Decoded,
    /// Whether the canvas shows through the patch's transparency. Otherwise it is replaced.
    pub blends: bool,
    pub disposal: Disposal,
    pub delay: Delay,
}

/// A file's patches, each decoded when it is asked for.
pub type Patches<'a> = Box<dyn Iterator<Item = Result<Patch, Cause>> + 'a>;
