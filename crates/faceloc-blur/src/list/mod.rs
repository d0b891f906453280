//! The list of what was hidden, which the user can correct and give back.
//!
//! It has the rows of `faceloc detect`, with one for each photo, page and frame. A row's `faces`
//! are hidden, and its `shown` are not. Further rows can correct many frames at once.

mod reader;
mod writer;

pub use reader::{FaceList, ListedFile};
pub use writer::ListWriter;
