//! The one way in which faceloc writes a file: it appears whole or not at all.
//!
//! A [`Replacement`] puts the contents into a new file in the target's folder, which then takes the
//! target's place. Where the system allows, the new file has no name until it is whole, so a run
//! that is killed leaves nothing. Elsewhere it has a hidden name, and the next run
//! [clears](clear_folder) it away. The module [`paths`] has the helpers for paths that go with
//! this.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.
#![forbid(unsafe_code)]

mod head;
mod leftovers;
mod ownership;
pub mod paths;
mod replacement;
mod sharing;
#[cfg(test)]
mod tests;
mod unfinished;
mod whole_file;

pub use head::read_head;
pub use leftovers::{clear_beside, clear_folder, clear_tree};
pub use replacement::{Replacement, sync_folder};
pub use sharing::{Claim, ClaimedFile};
pub use whole_file::{write_buffered, write_whole};
