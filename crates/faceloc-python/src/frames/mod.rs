//! Images as they cross from Python to Rust: arrays on the host, and arrays in a GPU's memory.
//!
//! | Module | Job |
//! |---|---|
//! | `pixels` | Takes an image's description from Python |
//! | `layout` | Works out from its strides how the library can read an array where it is |
//! | `host`, `card` | Make the library's view of arrays in either kind of memory |
//! | `dlpack` | Opens the capsules in which other libraries hand over their tensors |

mod card;
mod dlpack;
mod host;
mod layout;
mod pixels;

pub use dlpack::DlpackTensor;
pub use pixels::{Pixels, check_format, frames_of};
