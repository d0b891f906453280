//! Reads a request: its body, and the images and fields in that.

mod body;
mod form;
mod options;
mod upload;

pub use options::{Switch, WHOLE_UPSAMPLE, parsed};
pub use upload::{Form, Upload};
