//! Image files: from their bytes to upright RGB pixels, transparency and metadata, and back.
//!
//! A [`StoredImage`] is a file in memory whose header has been read. It is decoded on demand, and
//! gives as much of a damaged file as can be read. Each format has a folder in `decode/`, and a
//! line in that module's table. The features `avif`, `heic`, `jxl` and `tiff` turn on the heavy
//! ones. With the feature `encode`, the module of that name writes stills, animations and pages.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.
#![forbid(unsafe_code)]
// The formats share their helpers, so a build without some formats leaves some of those unused.
// The full build still finds dead code.
#![cfg_attr(
    not(all(feature = "avif", feature = "heic", feature = "jxl", feature = "tiff")),
    allow(dead_code)
)]

mod animation;
mod codec;
mod contents;
mod decode;
mod decoded;
#[cfg(feature = "encode")]
pub mod encode;
mod endings;
mod error;
mod flaw;
mod for_copy;
mod format;
mod header;
mod icc;
mod ifd;
mod memory;
mod metadata;
mod options;
mod orientation;
#[cfg(feature = "tiff")]
mod pages;
mod patch;
mod pixels;
mod raster;
mod reading;
mod resolution;
pub mod sidecar;
mod stored;
mod video_signature;

pub use animation::{Frame, Frames};
pub use contents::Contents;
pub use endings::{has_image_ending, image_endings};
pub use error::{ReadError, ReadErrorKind, is_shortage};
pub use format::starts_like_an_image;
pub use metadata::{ColorChunk, Metadata};
pub use options::{DEFAULT_MAX_PIXELS, ReadOptions};
#[cfg(feature = "tiff")]
pub use pages::Page;
pub use patch::Delay;
pub use raster::{Raster, lay_on};
pub use reading::read_regular;
pub use resolution::Resolution;
pub use stored::{StoredImage, WholeJpeg};
pub use video_signature::{VIDEO_SIGNATURE_BYTES, starts_like_a_video};
