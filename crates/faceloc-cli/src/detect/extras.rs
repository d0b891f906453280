//! What a run saves beside its rows: pictures and sidecars.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use faceloc::files::sidecar;
use serde::Deserialize;

use super::Row;
use super::pictures::{Pictures, Saved};
use super::row_file::{Key, RowFile};
use super::rows::StoredPath;
use super::search::{Saver, Searched};
use super::stamps::{Record, Records};
use super::stored_row::StoredRow;
use crate::xmp::{Sidecars, Written};

/// Those that this run is asked for.
#[derive(Clone, Copy)]
pub struct Extras<'a> {
    pub pictures: Option<&'a Pictures>,
    pub sidecars: bool,
}

impl Extras<'_> {
    /// Whether an earlier run's row comes without one of them.
    pub fn are_missing(self, row: &StoredRow<'_>, record: Option<&Record>) -> bool {
        if row.is_error() || !self.are_wanted() {
            return false;
        }
        let path = row.path.path();
        let named = NamedPictures::of(row);
        if self.pictures.is_some_and(|pictures| !pictures.are_there(&path, row.frame, &named)) {
            return true;
        }
        if !self.sidecars || row.frame.is_some() || !named.has_faces() {
            return false;
        }
        match record.and_then(Record::sidecar) {
            Some(Written::Yes) => !sidecar::path_of(&path).exists(),
            Some(Written::NoneNeeded) => false,
            None => true,
        }
    }

    /// Whether that is so for any row whose file is there.
    pub fn are_missing_in(self, file: &RowFile, records: &Records) -> Result<bool> {
        let mut is_any_missing = false;
        if self.are_wanted() {
            file.read_rows(|row, _| {
                let path = row.path.path();
                is_any_missing =
                    is_any_missing || (self.are_missing(row, records.get(&Key::of(&path))) && path.exists());
                Ok(())
            })?;
        }
        Ok(is_any_missing)
    }

    fn are_wanted(self) -> bool {
        self.pictures.is_some() || self.sidecars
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
        let Ok(row) = serde_json::from_slice::<JsonRow>(row.text) else { return Self::default() };
        let to_path = |text: Option<String>, path_hex| Some(StoredPath { path: text?, path_hex }.path());
        Self {
            crops: row.faces.into_iter().flatten().map(|face| to_path(face.crop, face.crop_hex)).collect(),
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

/// What files have already that are searched again for something else. Their new rows and stamps go on telling of it.
#[derive(Default)]
pub struct Carried(HashMap<(Key, Option<u64>), Saved>);

impl Carried {
    pub fn add(&mut self, row: &StoredRow<'_>, record: Option<&Record>) {
        let NamedPictures { crops, thumbnail } = NamedPictures::of(row);
        let crops = crops.into_iter().map_while(|crop| crop).collect();
        let saved = Saved { crops, thumbnail, sidecar: record.and_then(Record::sidecar) };
        self.0.insert((Key::of(&row.path.path()), row.frame), saved);
    }

    /// Gives a new row the kinds that were not saved again.
    pub fn restore(&mut self, row: &mut Row) {
        if self.0.is_empty() {
            return;
        }
        let key = (Key::of(&row.origin.path), row.moment.map(|moment| moment.frame));
        let (Some(before), Ok(found)) = (self.0.remove(&key), &mut row.result) else { return };
        let saved = &mut found.saved;
        if saved.crops.is_empty() && before.crops.len() == found.faces.len() {
            saved.crops = before.crops;
        }
        saved.thumbnail = saved.thumbnail.take().or(before.thumbnail);
        saved.sidecar = saved.sidecar.or(before.sidecar);
    }
}

/// Saves both kinds.
pub struct ExtrasSaver {
    pub sidecars: Option<Sidecars>,
    pub pictures: Option<Arc<Pictures>>,
}

impl Saver for ExtrasSaver {
    fn save(&self, mut searched: Searched<'_, '_>) -> Result<()> {
        // The sidecar comes first, since the last picture is drawn on the image itself.
        let sidecar = self.sidecars.as_ref().map_or(Ok(()), |sidecars| sidecars.write(&mut searched, None));
        if let Some(pictures) = &self.pictures {
            pictures.save(searched)?;
        }
        sidecar
    }
}
