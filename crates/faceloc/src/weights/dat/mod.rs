//! Reads networks as dlib saves them, in a `.dat` or a `.dat.bz2`.
//!
//! A file has a loss, then a list of the network's parts from the last one down, then the input
//! layer, and then the other layers from the input up. Every error here is a cause without the
//! file's name.

mod layers;
pub mod metric;
mod mmod;
mod network;
mod reader;

pub use mmod::{MmodFile, is_dat, parse};
