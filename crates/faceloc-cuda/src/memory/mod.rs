//! Data that stays on the card or in pinned memory from one run to the next: weights, decoded
//! images, the images that are kept for their chips, and the host program's own frames.

mod decoded;
mod foreign;
mod frame;
mod kept;
mod non_temporal;
mod nvjpeg;
mod pinned;
mod reader;
mod weights;

pub use decoded::{DecodedImage, SharedImage, Storage};
pub use foreign::{ForeignFrame, FrameError};
pub use frame::{CardFrame, CardPlane};
pub use kept::{KeptImage, KeptPool};
pub use non_temporal::NonTemporalWriter;
pub use nvjpeg::{CardImage, JpegDecoder};
pub use pinned::{PinnedBuffer, PinnedImage, PinnedPool};
pub use weights::Weights;
