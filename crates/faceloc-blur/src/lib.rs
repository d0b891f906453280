//! Makes copies of photos, animations, panoramas and videos with their faces hidden.
//!
//! A [`Blur`] finds faces and hides them, in files or in memory. For files it settles where each
//! copy goes, scans the inputs, and makes each copy from a file and its faces. [`blur_listed`]
//! takes the faces from a list instead.
//!
//! | Module | Decides |
//! |---|---|
//! | `thorough_search` | How hard faces are looked for |
//! | `sighted` | A face, and the verdict on it |
//! | `selection` | Whether one face may be shown |
//! | `deletions` | Which faces the user has ruled out in a folder of people |
//! | `following` | Which faces of a video are shown, and where the others are hidden |
//! | `list` | How what was hidden is written down, and read back |
//!
//! A copy is made anew from the decoded pixels, so no thumbnail, second image or tag of the
//! original can be in it.
//!
//! This crate is a part of faceloc, and makes no promise of stability.
#![forbid(unsafe_code)]

mod blur;
mod copier;
mod deletions;
mod error;
mod finder;
mod following;
mod in_memory;
mod list;
mod listed_run;
mod marks;
mod options;
mod panorama;
mod photo;
mod run;
mod selection;
mod sighted;
mod targets;
mod thorough_search;
mod video;

pub use blur::{Blur, Clip};
pub use error::{CopyError, Error, Refusal};
pub use in_memory::CopyInMemory;
pub use listed_run::blur_listed;
pub use marks::{Mark, Marks};
pub use options::CopyOptions;
pub use run::blur_files;
pub use selection::{Rule, Selection};
pub use thorough_search::with_model_for_hiding;
