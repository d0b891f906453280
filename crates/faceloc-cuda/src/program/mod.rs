//! Takes a graph and a group of images to their cells. A [`Network`] writes a [`Script`] of uploads
//! and launches, and a [`Slot`] runs it.
//!
//! | Module | Job |
//! |---|---|
//! | `layers` | Flattens a graph, and works out what is known of its maps' sizes |
//! | `maps` | The layouts in which maps are stored |
//! | `ops` | The table of kernels. Each entry matches layers, packs their weights and launches |
//! | `schedule` | Chooses from the table, places the maps in memory, and cuts bands |
//! | `images`, `jpeg` | Bring the images' pixels to the card |
//! | `source` | Makes the first maps, in the way that the input's layout asks for |
//! | `scanner`, `list` | Read the cells out |
//! | `script`, `upload`, `staging`, `slot` | Record all that work, and send it to the card |

mod images;
mod jpeg;
mod layers;
mod list;
mod maps;
mod network;
mod ops;
mod scanner;
mod schedule;
mod script;
mod slot;
mod source;
mod staging;
mod upload;

pub use images::{Origin, Task, turned};
pub use jpeg::{Header, Packed, check_jpeg_packing};
pub use network::{Network, supports};
pub use script::{MOST_TASKS, Part, Script};
pub use slot::Slot;
