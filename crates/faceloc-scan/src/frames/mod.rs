//! A video as a source of frames to search, and the tracks of its faces.

mod clip;
mod clip_reader;
mod passes;
mod sampler;

pub use clip::{ClipFrame, follow_faces};
pub use clip_reader::ClipReader;
pub use sampler::FrameSampler;
