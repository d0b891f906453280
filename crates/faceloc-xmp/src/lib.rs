//! Writes a photo's faces into an XMP sidecar beside it, where photo managers find them.
//!
//! The faces become regions as the Metadata Working Group (MWG) defines them. A [`SidecarWriter`]
//! keeps to three rules:
//!
//! - A new sidecar starts as a copy of the photo's own metadata, since a manager reads a sidecar in
//!   place of that.
//! - In a sidecar that anybody else has written to, only faceloc's own regions change. All other
//!   text stays as it is, byte for byte.
//! - A region from an earlier run stays for as long as the photo still shows the same there.
//!
//! This crate is a part of faceloc, and makes no promise of stability.
#![forbid(unsafe_code)]

mod area;
mod captions;
mod earlier;
mod error;
mod file;
mod fingerprint;
mod merge;
mod new_packet;
mod packet;
mod rdf;
mod region;
mod seal;
mod writer;

pub use error::{Error, Problem};
pub use writer::{FoundFace, PhotoFile, SidecarWriter, Written};
