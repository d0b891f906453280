//! Names faces after a folder of known people.
//!
//! [`KnownPhotos`] are read from that folder and become a gallery, with which an [`Identifier`]
//! names the faces in other photos.

mod identifier;
mod known_photos;

pub use identifier::Identifier;
pub use known_photos::KnownPhotos;
