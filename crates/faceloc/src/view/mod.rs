//! The forms in which pixels are taken.
//!
//! Every form becomes an [`ImageView`] through [`AsImage`], which `buffers` implements for the
//! `image` crate and `arrays` for `ndarray`.

mod arrays;
mod buffers;
mod image_view;

pub use image_view::{AsImage, ChannelOrder, ImageView};
