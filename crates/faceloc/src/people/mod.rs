//! Tells whose faces are whose, from their [encodings](crate::Encoding).
//!
//! A [`Gallery`] names faces after people that it was given. [`cluster`] sorts faces into people
//! without knowing any.
//!
//! ```
//! use faceloc::Encoding;
//! use faceloc::people::{ClusterOptions, Gallery, cluster};
//!
//! // Real encodings come from `faceloc::face_encodings`.
//! let ada = Encoding::from([0.10; 128]);
//! let ada_again = Encoding::from([0.11; 128]);
//! let stranger = Encoding::from([-0.10; 128]);
//!
//! let mut gallery = Gallery::new();
//! gallery.add("Ada", ada.clone());
//! assert_eq!(gallery.nearest(&ada_again, 0.6).map(|found| *found.name), Some("Ada"));
//! assert!(gallery.nearest(&stranger, 0.6).is_none());
//!
//! let people = cluster(&[stranger, ada, ada_again], ClusterOptions::default())?;
//! assert_eq!(people, [1, 0, 0]);
//! # Ok::<(), faceloc::Error>(())
//! ```

mod clustering;
mod gallery;
pub(crate) mod group_photos;
mod hash;
mod neighbours;
mod voting;

pub use clustering::{ClusterOptions, cluster};
pub use gallery::{Gallery, Match};
