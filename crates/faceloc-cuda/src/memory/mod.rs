//! Data that stays on the card or in pinned memory from one run to the next: weights, and decoded
//! images.

mod decoded;
mod non_temporal;
mod nvjpeg;
mod pinned;
mod weights;

pub use decoded::{DecodedImage, SharedImage, Storage};
pub use non_temporal::NonTemporalWriter;
pub use nvjpeg::{CardImage, JpegDecoder};
pub use pinned::{PinnedBuffer, PinnedImage, PinnedPool};
pub use weights::Weights;
