//! Takes a graph and a group of images to a [`Script`], which is only data. Images with equal plans
//! form a *stack*, and share their launches.
//!
//! | Module | Job |
//! |---|---|
//! | `args`, `script` | What a launch is given, and the record of all launches |
//! | `task` | An image to search, and where its pixels are |
//! | `images` | Brings pictures into the arena, and makes the first maps |
//! | `ops` | The table of kernels for layers |
//! | `schedule` | Chooses from that table, places the maps, and launches the layers |
//! | `scanner` | Lists the cells above the threshold |
//! | `network` | Holds all those for one graph |
//! | `writer` | Writes the script, and cuts bands where memory is short |

mod args;
mod images;
mod network;
mod ops;
mod scanner;
mod schedule;
mod script;
mod task;
mod writer;

pub use args::Picture;
pub use network::{Network, StepWeights};
pub use ops::{Target, Tiles};
pub use scanner::List;
pub use script::{Content, Launch, MOST_ARGS_WORDS, Script, Transfer};
pub use task::{CardImage, Origin, Task};
pub use writer::write_script;
