//! Searches for a model that is shown each image on canvases of its own choosing, as SCRFD is.

mod draw;
mod search;

pub use search::CanvasSearch;
