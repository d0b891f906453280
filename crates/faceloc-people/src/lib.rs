//! Folders of people: names faces after one, and sorts faces into one.
//!
//! A folder of people has a photo or a folder of photos for each person, and is the only store.
//! [`KnownPeople`] reads one, and an [`Identifier`] names faces after it. A [`Library`] holds the
//! faces of many photos. [`sort`] sorts those into people, and saves a crop of each new face in its
//! person's folder, where the user can rename, move and delete it. A [`LiveFolder`] is for a
//! server, whose clients register and delete people.
//!
//! This crate is a part of faceloc, and makes no promise of stability.
#![forbid(unsafe_code)]

mod encoder;
mod error;
mod folder;
mod identifier;
mod known_people;
mod known_photos;
mod library;
mod live;
mod naming;
mod sorting;
mod stage;

pub use encoder::{Encoder, Recognition, scan_options_for_naming};
pub use error::Error;
pub use folder::{FaceSet, PictureId};
pub use identifier::Identifier;
pub use known_people::KnownPeople;
pub use library::{Library, Shot};
pub use live::{LiveFolder, NewFace, NewName, UNKNOWN, own_faces};
pub use naming::{NamedRow, NamingInputs, with_names};
pub use sorting::{Member, Person, SortOptions, Sorted, sort};
