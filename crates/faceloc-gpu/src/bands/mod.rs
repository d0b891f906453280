//! An image whose maps do not fit in a card's memory goes through the graph in bands of rows.

mod chains;
mod cutter;

pub use chains::{Chains, Link};
pub use cutter::{Band, Cutter, WantedRows};
