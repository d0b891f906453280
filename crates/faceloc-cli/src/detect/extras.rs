//! What a run saves beside its rows: pictures and sidecars.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use faceloc_formats::sidecar;
use serde::Deserialize;

use super::pictures::Pictures;
use super::row_file::{Key, RowFile};
use super::rows::StoredPath;
use super::search::{Saver, Searched};
use super::stamps::{Record, Records, Stamp};
use super::stored_row::StoredRow;
use faceloc_xmp::{SidecarWriter, Written};

/// Those that this run is asked for.
#[derive(Clone, Copy)]
pub struct Extras<'a> {
    pub pictures: Option<&'a Pictures>,
    pub sidecars: bool,
}

impl Extras<'_> {
    /// The inputs whose earlier rows come without one of them.
    pub fn incomplete_inputs(self, file: &RowFile, records: &Records) -> Result<HashSet<Key>> {
        let mut incomplete = HashSet::new();
        if self.pictures.is_none() && !self.sidecars {
            return Ok(incomplete);
        }
        file.read_rows(|row, _| {
            let path = row.path.path();
            let key = Key::of(&path);
            let record = records.get(&key);
            if row.is_error() || incomplete.contains(&key) || !self.are_missing(row, record) {
                return Ok(());
            }
            // The frames of a video that has changed would not be those of its rows.
            let can_be_repeated =
                |now: Stamp| row.frame.is_none() || record.is_none_or(|record| record.stamp == now);
            if Stamp::of(&path).is_some_and(can_be_repeated) {
                incomplete.insert(key);
            }
            Ok(())
        })?;
        Ok(incomplete)
    }

    fn are_missing(self, row: &StoredRow<'_>, record: Option<&Record>) -> bool {
        let path = row.path.path();
        let named = NamedPictures::of(row);
        if self
            .pictures
            .is_some_and(|pictures| !pictures.are_there(&path, row.frame, &named))
        {
            return true;
        }
        if !self.sidecars || row.frame.is_some() {
            return false;
        }
        let has_sidecar = || sidecar::path_of(&path).exists();
        match record.and_then(Record::sidecar) {
            Some(Written::Yes) => named.has_faces() && !has_sidecar(),
            Some(Written::NoneNeeded) => false,
            // A photo without faces may have replaced one whose names are still in the sidecar.
            None => named.has_faces() || has_sidecar(),
        }
    }
}

/// The pictures that a stored row names.
#[derive(Default)]
pub struct NamedPictures {
    /// An entry for each face.
    pub crops: Vec<Option<PathBuf>>,
    pub thumbnail: Option<PathBuf>,
}

#[derive(Deserialize)]
struct JsonRow {
    faces: Option<Vec<JsonFace>>,
    thumbnail: Option<String>,
    thumbnail_hex: Option<String>,
}

#[derive(Deserialize)]
struct JsonFace {
    crop: Option<String>,
    crop_hex: Option<String>,
}

impl NamedPictures {
    pub fn of(row: &StoredRow<'_>) -> Self {
        let Ok(row) = serde_json::from_slice::<JsonRow>(row.text) else {
            return Self::default();
        };
        let to_path = |text: Option<String>, path_hex| {
            Some(
                StoredPath {
                    path: text?,
                    path_hex,
                }
                .path(),
            )
        };
        Self {
            crops: row
                .faces
                .into_iter()
                .flatten()
                .map(|face| to_path(face.crop, face.crop_hex))
                .collect(),
            thumbnail: to_path(row.thumbnail, row.thumbnail_hex),
        }
    }

    fn has_faces(&self) -> bool {
        !self.crops.is_empty()
    }

    pub fn has_crops(&self) -> bool {
        self.crops.iter().any(Option::is_some)
    }

    pub fn into_paths(self) -> impl Iterator<Item = PathBuf> {
        self.crops.into_iter().flatten().chain(self.thumbnail)
    }
}

/// Saves both kinds.
pub struct ExtrasSaver {
    pub sidecars: Option<SidecarWriter>,
    pub pictures: Option<Arc<Pictures>>,
}

impl Saver for ExtrasSaver {
    fn save(&self, mut searched: Searched<'_, '_>) -> Result<()> {
        // The sidecar comes first, since the last picture is drawn on the image itself.
        let sidecar = self.sidecars.as_ref().map_or(Ok(()), |sidecars| {
            searched.write_sidecar(sidecars, Vec::new(), None)
        });
        if let Some(pictures) = &self.pictures {
            pictures.save(searched)?;
        }
        sidecar
    }
}
