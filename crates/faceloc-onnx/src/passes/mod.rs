//! Passes over the neutral graph, which need no shapes.

mod normalisation;
mod order;
mod prune;
mod support;

pub use normalisation::join_normalisation;
pub use order::sort_nodes;
pub use prune::drop_unused;
pub use support::lacking_ops;
