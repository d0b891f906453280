//! Why a sidecar cannot be written.

use std::io;
use std::path::PathBuf;

/// A sidecar could not be written, and nothing on the disk has changed. The message includes the
/// cause.
#[derive(Debug, thiserror::Error)]
#[error(
    "{} {}: {problem}",
    sidecar.display(),
    if *exists { "is left as it is" } else { "is not made" }
)]
#[non_exhaustive]
pub struct Error {
    /// The sidecar's path.
    pub sidecar: PathBuf,
    /// Whether a sidecar was there already.
    pub exists: bool,
    /// What went wrong.
    #[source]
    pub problem: Problem,
}

/// What keeps a sidecar from being written. A message includes its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The system refused to read or write a file.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The photo cannot be decoded or searched.
    #[error("{0}")]
    Photo(#[from] faceloc::Error),
    /// The sidecar is marked as read-only.
    #[error("it is read-only")]
    ReadOnlyFile,
    /// The photo's disk is read-only. The system's error is not given as a source: a caller would
    /// end its run for that, though other photos may be on other disks.
    #[error("{0}")]
    ReadOnlyDisk(String),
    /// The sidecar's bytes cannot be decoded.
    #[error("it is not text in UTF-8 or UTF-16")]
    NotText,
    /// An element has more attributes than this, and would take too long to parse.
    #[error("one of its elements is past the limit of {0} attributes")]
    TooManyAttributes(usize),
    /// The text is not XML. This holds the parser's reason.
    #[error("it is not well-formed XML: {0}")]
    NotXml(String),
    /// The XML has no element `rdf:RDF`.
    #[error("it is not XMP")]
    NotXmp,
    /// Adding a list of regions would make the XMP invalid.
    #[error("it has plain text where the list of regions belongs")]
    TextInPlaceOfRegions,
    /// A new sidecar would hide that of a RAW file of the same shot, which cannot be copied.
    #[error("a sidecar would hide {}: {source}", raw_sidecar.display())]
    WouldHideRawSidecar {
        /// The RAW file's sidecar.
        raw_sidecar: PathBuf,
        /// Why it cannot be copied.
        source: Box<Problem>,
    },
    /// A new sidecar would hide the XMP within the photo, which cannot be copied.
    #[error("a sidecar would hide the photo's own XMP, which cannot be copied: {0}")]
    WouldHideOwnXmp(#[source] Box<Problem>),
}
