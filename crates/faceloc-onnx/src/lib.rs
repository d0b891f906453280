//! Turns an ONNX file into the layers that faceloc's runtimes run.
//!
//! A file goes through these steps, each of which is a module:
//!
//! 1. `file` reads it as a neutral graph, node for node. Its weights stay where they are.
//! 2. `passes` put the nodes in order, drop those that no output needs, and list all the ops that
//!    faceloc lacks.
//! 3. `walk` goes through the nodes for one size of image. `fold` computes those that depend only
//!    on constants and shapes, and `lower` makes layers of the others.
//! 4. `fuse` merges scales, shifts and activations into the layers beside them.
//!
//! Nothing here knows of faces. Every error is a cause without the file's name.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.
#![deny(unsafe_code)]

mod budget;
mod call;
mod constant;
mod cost;
mod file;
mod fold;
mod fuse;
mod lower;
mod model;
mod network;
mod passes;
mod shapes;
#[cfg(test)]
mod tests;
mod view;
mod walk;
mod wire;

pub use file::{Port, count_outputs, is_onnx};
pub use model::{ImageInput, Model};
pub use network::{Ending, Layer, Network, Output};
