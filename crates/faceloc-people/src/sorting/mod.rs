//! Sorts a library into people, and into their folders.
//!
//! | Module | Step |
//! |---|---|
//! | `folders` | Reads the folders of people, and settles which one is written to |
//! | `standing` | Finds the faces that the user has decided on, and those that cannot be trusted |
//! | `matching` | Finds the person of each other face |
//! | `census` | Gives the people their numbers |
//! | `planning`, `saving` | Choose the faces that get a crop, and save those |
//! | `page` | Writes `index.html` |

mod census;
mod folders;
mod job;
mod matching;
mod page;
mod planning;
mod saving;
mod standing;

pub use census::{Member, Person};
pub use job::{SortOptions, Sorted, sort};
