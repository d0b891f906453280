//! Makes copies of photos, animations, panoramas and videos with their faces hidden.
//!
//! [`blur`] does so for files and folders. It settles where each copy goes, scans the inputs for
//! faces, and hands each to a [`Copier`], which needs only a file and its faces. The module
//! `thorough_search` states how hard faces are looked for.
//!
//! A copy is made anew from the decoded pixels, so no thumbnail, second image or tag of the
//! original can be in it.
//!
//! This crate is a part of faceloc, and makes no promise of stability.
#![forbid(unsafe_code)]

mod copier;
mod error;
mod following;
mod options;
mod panorama;
mod photo;
mod run;
mod targets;
mod thorough_search;
mod video;

pub use copier::Copier;
pub use error::{CopyError, Error, Refusal};
pub use options::BlurOptions;
pub use run::blur;
pub use video::VideoFaces;
