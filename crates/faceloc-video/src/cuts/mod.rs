//! Finds the cuts of a video: the frames that show something other than the frame before.
//!
//! Frames are compared as small gray sketches, block by block. A block counts as kept if the other
//! frame has the same pattern nearby, however bright it is there. So movement, pans, flashes and
//! fades make little change.

mod cells;
mod change;
mod detector;
mod grid;
mod sketch;

pub use detector::CutDetector;
pub use sketch::Sketch;
