//! Takes a graph and a group of images to their cells. A [`Network`] writes two scripts of uploads
//! and launches, and a [`Slot`] runs them. The *arrival* brings the images into the arena. The
//! *search* depends only on their sizes, so a slot replays it for the next images like them.
//!
//! | Module | Job |
//! |---|---|
//! | `maps` | The layouts in which maps are stored |
//! | `ops` | The table of kernels. Each entry matches layers, packs their weights and launches |
//! | `schedule` | Chooses from the table, places the maps in memory, and cuts bands |
//! | `task`, `arrival`, `jpeg`, `orientation` | Bring the images' pixels to the card |
//! | `source` | Makes the first maps, in the way that the input's layout asks for |
//! | `scanner`, `list` | Read the cells out |
//! | `script`, `upload`, `search` | Record all that work |
//! | `phases` | Lets the first layers of a lone frame run while it is still arriving |
//! | `slot`, `lane`, `staging`, `replay` | Send the work to the card |

mod arrival;
mod jpeg;
mod lane;
mod list;
mod maps;
mod network;
mod ops;
mod orientation;
mod phases;
mod replay;
mod scanner;
mod schedule;
mod script;
mod search;
mod slot;
mod source;
mod staging;
mod task;
mod upload;

pub use jpeg::{Header, Packed, check_jpeg_packing};
pub use network::{Network, supports};
pub use orientation::turned;
pub use phases::{Goal, LEAST_SPLIT_BYTES};
pub use search::NetworkId;
pub use slot::Slot;
pub use staging::Helpers;
pub use task::{Origin, Task};
