//! What every tier must pass, on a real card or on the simulated one.

mod bands;
mod chips;
mod frames;
mod graphs;
mod jpegs;
mod mixed;
mod notes;
mod orientation;
mod phases;
mod pyramids;
pub mod subject;
