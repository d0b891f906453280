//! Turns paths into rows: walks folders, and searches photos, videos and live streams.
//!
//! A [`Scanner`] searches some [`Inputs`] on many threads, and hands each [`Row`] to its caller in
//! order. A [`Saver`] gets each image while its pixels are at hand, to save [`Pictures`] or
//! [`Sidecars`]. An [`Observer`] is told how the run goes.
//!
//! This crate is a part of faceloc, and makes no promise of stability.
#![forbid(unsafe_code)]

mod error;
mod extras;
mod frames;
mod mark;
mod observer;
mod options;
mod people_crops;
mod pictures;
mod saver;
mod search;
mod summary;
mod walk;

pub use error::Error;
pub use extras::{Extras, Namer, Sidecars};
pub use faceloc_rows::{Failure, Found, Moment, Origin, Row};
pub use observer::{InputCounter, Observer, Stage};
pub use options::ScanOptions;
pub use people_crops::{CROP_NOTE_PREFIX, PEOPLE_RECORD};
pub use pictures::{PictureError, PictureInputs, Pictures, square_around};
pub use saver::{SaveError, Saver, Searched};
pub use search::{PostponedPhoto, Scanner};
pub use summary::{Counts, Summary};
pub use walk::{Input, InputSnapshot, Inputs, Videos, Walk, is_hidden};
