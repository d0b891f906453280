//! How maps are stored on the card, and the pieces in which they go through a graph.

mod fold;
mod layout;
mod piece;
mod stack;

pub use fold::{Fold, FoldedChain};
pub use layout::{MapLayout, Oversized, canvas_pitch};
pub use piece::{FirstMap, Piece};
pub use stack::Stack;
