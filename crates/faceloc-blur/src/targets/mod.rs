//! Where each input's copy goes. All places are settled before the first copy is written, so that
//! none can land on an input.

mod listing;
mod places;

pub use places::Targets;
