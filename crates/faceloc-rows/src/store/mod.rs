//! Keeps rows in a file, which a later run can resume or update.
//!
//! [`RowStore`] is the way in. A file of JSON rows has two companions: `FILE.settings` tells how
//! the rows were made, and `FILE.stamps` tells what each input was like when it was searched.
//!
//! A run may be killed at any moment. So new rows are only ever added at the end, and whatever
//! drops or moves rows writes a whole new file, which then takes the place of the old one.

mod earlier;
mod error;
mod incomplete;
mod legacy;
mod lines;
mod options;
mod outdated;
mod partial_video;
mod path_key;
mod provenance;
mod repeats;
mod resuming;
mod row_file;
mod row_store;
mod settings;
mod stamp_file;
mod stored_row;
mod working_folder;

pub use earlier::{EarlierRow, EarlierRows};
pub use error::StoreError;
pub use options::{
    CurrentInputs, OpenMode, SavedPictures, SearchSettings, StoreOptions, Whereabouts,
};
pub use partial_video::{PartialVideo, Replay, TrackShape};
pub use path_key::PathKey;
pub use provenance::Provenance;
pub use row_store::RowStore;
pub use stored_row::NamedPictures;
