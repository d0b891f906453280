//! A folder of people that changes while it is in use: a server's clients register and delete
//! people there, and the user goes on editing it.
//!
//! A registered face is a crop with a note, like those of [`sort`](crate::sort), so every job that
//! reads the folder knows it. Deleting a person removes only such crops.

mod deleted_list;
mod deletion;
mod fingerprint;
mod folder;
mod name;
mod new_face;
mod snapshot;

pub use folder::LiveFolder;
pub use name::{NewName, UNKNOWN};
pub use new_face::{NewFace, own_faces};
