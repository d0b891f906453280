//! The forms in which pixels are taken.
//!
//! Every form becomes an [`ImageView`] through [`AsImage`], which `buffers` implements for the
//! `image` crate and `arrays` for `ndarray`.

mod arrays;
mod buffers;
#[cfg(feature = "cuda")]
mod cuda;
mod format;
mod image_view;

pub use format::{ChannelOrder, ColorSpace};
pub use image_view::{AsImage, ImageView, Located};
