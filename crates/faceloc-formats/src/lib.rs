//! Image files: from their bytes to upright RGB pixels, transparency and metadata, and back.
//!
//! A [`StoredImage`] is a file in memory whose header has been read. It is decoded on demand, and
//! gives as much of a damaged file as can be read. With the feature `encode`, the module of that
//! name writes stills, animations and pages.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.
#![forbid(unsafe_code)]

mod animation;
mod bmp;
mod contents;
mod depth;
#[cfg(feature = "encode")]
#[allow(missing_docs)]
pub mod encode;
mod error;
mod extras;
mod flaw;
mod format;
mod gif;
mod header;
mod heif;
mod ifd;
mod inks;
mod jpeg;
mod jxl;
mod memory;
mod metadata;
mod named_colors;
mod options;
mod orientation;
mod pages;
mod pixels;
mod plain;
mod png;
mod raster;
mod reading;
mod resolution;
mod salvage;
pub mod sidecar;
mod stored;
mod tiff;
mod video_signature;
mod webp;

pub use self::png::ColorChunk;
pub use animation::{Delay, Frame, Frames};
pub use contents::Contents;
use error::{Cause, LOST_ALPHA, guarded};
pub use error::{ReadError, ReadErrorKind, is_shortage};
use flaw::Flaw;
use format::Format;
pub use format::{has_image_ending, image_endings, starts_like_an_image};
use header::Header;
pub use metadata::Metadata;
pub use options::{DEFAULT_MAX_PIXELS, ReadOptions};
pub use pages::Page;
use raster::{Decoded, Purpose};
pub use raster::{Raster, lay_on};
pub use reading::read_regular;
pub use resolution::Resolution;
pub use stored::{StoredImage, WholeJpeg};
pub use video_signature::{VIDEO_SIGNATURE_BYTES, starts_like_a_video};
