//! The jobs of the `faceloc` command, for images in memory as well as files.
//!
//! ```no_run
//! use faceloc::Detector;
//! use faceloc_jobs::{Blur, Library, People, SortOptions};
//!
//! // Sort the rows of `faceloc detect --encoder sface` into a folder for each person.
//! Library::from_rows("faces.jsonl")?.sort(&SortOptions::with_folders("people"))?;
//!
//! // Find all photos of one of them.
//! let us = People::read("us", Detector::builder().encoder("sface").build()?)?;
//! println!("{:?}", us.photos_of("Ada", ["faces.jsonl"])?);
//!
//! // Hide everybody else.
//! let mut image = faceloc::load_image("party.jpg")?;
//! Blur::except(&us)?.image(&mut image)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To do this | Use |
//! |---|---|
//! | Name faces, or find the photos of a person | [`People`] |
//! | Sort photos by person | [`Library`] |
//! | Hide faces in photos and videos | [`Blur`] |
//! | Read the frames of a video, which needs ffmpeg | [`Video`] |
//!
//! A file that cannot be read does not end a job over many: the job's result names it. Warnings go
//! to the `log` crate, and a [`CancelToken`](faceloc::CancelToken) stops a job between two files.
#![forbid(unsafe_code)]

mod blur;
mod error;
mod failures;
mod library;
mod people;
mod video;

pub use blur::Blur;
pub use error::Error;
/// The version of `faceloc` whose detectors and faces are taken and returned.
pub use faceloc;
pub use faceloc_blur::{CopyOptions, Mark, Marks};
pub use faceloc_people::SortOptions;
pub use failures::Failed;
pub use library::{Library, LibraryFace, Person, Sorted};
pub use people::{NamedFace, NamedPhoto, People};
pub use video::{Video, VideoFrame};
