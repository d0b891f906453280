//! Data that stays on the card or in pinned memory from one run to the next: weights, and decoded
//! images.

mod decoded;
mod nvjpeg;
mod past_caches;
mod pinned;
mod weights;

pub use decoded::{Decoded, Storage, Stored};
pub use nvjpeg::{CardImage, JpegDecoder};
pub use past_caches::PastCaches;
pub use pinned::{Pinned, PinnedImage, PinnedPool};
pub use weights::Weights;
