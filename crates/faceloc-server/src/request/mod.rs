//! Reads a request: its body, and the images and fields in that.

mod body;
mod form;
mod upload;

pub use upload::{Form, Upload};
