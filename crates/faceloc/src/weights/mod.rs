//! Finds, fetches and parses files of weights.
//!
//! `sets` lists the published weights, and a [`ModelStore`] says where to look for them. `dat`
//! and `predictor` parse dlib's two kinds of file. Nothing here knows of models or settings.

mod bytes;
mod bzip;
pub(crate) mod dat;
#[cfg(feature = "download")]
mod fetch;
mod file;
mod local;
#[cfg(test)]
mod made_up;
mod missing;
pub(crate) mod predictor;
mod progress;
mod sets;
mod store;

pub use bytes::WeightBytes;
#[cfg(feature = "download")]
pub use fetch::{Origin, fetch};
pub use file::WeightFile;
pub(crate) use file::{not_a_model, sha256};
pub(crate) use local::in_unchecked_folder;
pub use local::{damage, find};
pub use progress::DownloadProgress;
pub(crate) use sets::set_for;
pub use sets::{PipPackage, Role, WeightSet, named, sets};
pub use store::ModelStore;

use crate::error::Error;

/// A published set's checked and decompressed bytes, from this machine or else by download.
pub(crate) fn obtain(store: &ModelStore, set: &WeightSet) -> Result<WeightFile<'static>, Error> {
    if let Some(file) = local::search(store, set)? {
        return Ok(file);
    }
    #[cfg(feature = "download")]
    return fetch::download_and_keep(store, set);
    #[cfg(not(feature = "download"))]
    return Err(missing::not_downloadable(store, set));
}
