//! Tells whose faces are whose, from their [encodings](crate::Encoding) or
//! [embeddings](crate::Embedding).
//!
//! A [`Gallery`] names faces after people that it was given. [`cluster`] sorts faces into people
//! without knowing any. [`EmbeddingGallery`] and [`cluster_embeddings`] do the same for embeddings.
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
mod embedding_gallery;
mod gallery;
pub(crate) mod group_photos;
mod groups;
mod hash;
mod middle;
mod nearest;
mod neighbours;
pub(crate) mod quality;
pub(crate) mod roster;
pub(crate) mod sorting;
mod splitting;
mod tiles;
mod tolerance;
mod voting;
pub(crate) mod workers;

pub use clustering::{ClusterOptions, cluster, cluster_embeddings};
pub use embedding_gallery::EmbeddingGallery;
pub use gallery::Gallery;
pub use roster::Match;
