//! What faceloc's runtimes for GPUs plan in the same way. Nothing here touches a device.
//!
//! | Module | Job |
//! |---|---|
//! | `layers` | Flattens a graph, and works out what is known of its maps' sizes |
//! | `arrangement` | Places the maps in one allocation |
//! | `bands` | Cuts a map that is too large into bands, and plans the levels of each |
//! | `grouping` | Cuts a batch into groups, each of which goes to the card at once |
//! | `combine` | Gathers the small calls of many threads into batches |
//! | `budget` | Decides how much of the card's memory to plan for |
//! | `list` | Reads the list in which a card gathers its candidates |
//! | `rounding` | Rounds weights to f16 |
//! | `part` | Names the stages of a profile |
//!
//! This crate is internal to `faceloc` and makes no promise of stability.
#![deny(unsafe_code)]

mod arrangement;
mod bands;
mod budget;
mod combine;
mod grouping;
mod layers;
mod list;
mod part;
mod rounding;

pub use arrangement::Arrangement;
pub use bands::{Band, Chains, Cutter, Link, WantedRows};
pub use budget::{Budget, too_large};
pub use combine::Combiner;
pub use grouping::{GroupSize, MOST_TASKS, Waiting, is_long, work};
pub use layers::{
    Extent, FlatGraph, Geometry, Layer, MapChannels, Readout, Resize, make_means_whole,
};
pub use list::{CANDIDATE_WORDS, CellFormat, Wanted, too_many_candidates};
pub use part::{Part, stages};
pub use rounding::round_filters;
