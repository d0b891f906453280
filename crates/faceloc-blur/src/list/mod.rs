//! The list of what was hidden, which the user can correct and give back.
//!
//! It has the rows of `faceloc detect`, with one for each photo, page and frame. A row's `faces`
//! are hidden, and its `shown` are not. Further rows can correct many frames at once.

mod file;
mod fit;
mod reader;
mod row;
mod writer;

pub use file::ListedFile;
pub use reader::FaceList;
pub use writer::ListWriter;
