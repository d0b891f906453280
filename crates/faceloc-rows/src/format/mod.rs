//! Turns rows into lines of text. A file's name stays one field in each format, whatever is in it.

mod field;
mod formatter;
mod json;
mod names;

pub use formatter::{Format, RowFormatter};
pub use json::line as json_line;
pub use names::{NO_PERSONS_FOUND, NameFormatter, UNKNOWN_PERSON};
