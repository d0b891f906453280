//! The rows that faceloc writes, and the files that hold them.
//!
//! A [`Row`] is what one photo, or one frame of a video, came to. [`format`] turns rows into text,
//! and [`store`] keeps them in a file that a later run can resume or update. [`RowText`] reads such
//! a file for another job: it gives each [`FaceRow`] or adds a [`Label`] to each face, and
//! [`export`] makes labels for training.
//!
//! This crate is a part of faceloc, and makes no promise of stability.
#![forbid(unsafe_code)]

mod causes;
pub mod escape;
pub mod export;
mod face_rows;
mod failure;
pub mod format;
mod labels;
mod opening;
pub mod overwriting;
mod parquet_rows;
mod picture_options;
mod ray_folder;
mod read_error;
mod row;
mod row_text;
mod stamp;
pub mod store;
mod stored_path;

pub use causes::{BoxedError, find_cause, with_causes};
pub use face_rows::{FaceRow, RowFace};
pub use failure::Failure;
pub use labels::{Label, labelled};
pub use picture_options::{CropFormat, PictureOptions};
pub use read_error::{ReadError, RowError};
pub use row::{Found, Moment, Origin, Row, Saved, SidecarState};
pub use row_text::RowText;
pub use stamp::Stamp;
pub use stored_path::StoredPath;
