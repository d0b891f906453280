//! Shares a card among programs and callers.
//!
//! A card has one queue, which does its work in order. So all scripts take turns in one arena, and
//! only the buffers through which pixels arrive and lists come back exist several times.
//!
//! | Module | Job |
//! |---|---|
//! | `allowance`, `kept` | The budget of memory, and the images that stay on the card |
//! | `helpers` | Shares copying and compiling among threads |
//! | `staging`, `slots` | Bring the host's bytes to the card, and its lists back |
//! | `submissions`, `stopwatch` | Send launches in portions that no watchdog minds, and time them |
//! | `card` | Sends a whole script |
//! | `running` | Keeps several groups of a batch under way |
//! | `loading`, `loaded` | Load a graph, and offer it as a program |

mod allowance;
mod card;
mod helpers;
mod kept;
mod loaded;
mod loading;
mod running;
mod slots;
mod staging;
mod stopwatch;
pub mod submissions;

pub use card::Card;
pub use loaded::GpuProgram;
pub use loading::supports;
