//! Turns a graph into a list of steps, and decides where the maps between those lie.

mod chooser;
mod head_start;
mod steps;

pub use chooser::choose;
pub use steps::{Cost, Frame, Schedule};
