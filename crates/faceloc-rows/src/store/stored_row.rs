//! A row of an earlier run, as it is read back.
//!
//! A table program may have saved the rows again, with `null` in the fields that a row lacks, and
//! with `3.0` for `3`. So fields are optional here, and numbers are floats.

use std::ops::Range;
use std::path::PathBuf;

use serde::Deserialize;

use super::path_key::PathKey;
use crate::stored_path::StoredPath;

/// The fields that every resumed run reads.
pub struct StoredRow<'a> {
    /// The whole line, from which other fields can be read.
    pub text: &'a [u8],
    /// The bytes that the line takes in its file.
    pub span: Range<u64>,
    pub path: PathBuf,
    pub frame: Option<u64>,
    pub time: f64,
    pub error: Option<String>,
    /// Whether the row asks to be tried again.
    pub retry: bool,
    /// Whether the input has an earlier row too, into which this one is still to be folded.
    pub is_repeat: bool,
}

#[derive(Deserialize)]
struct JsonRow {
    path: String,
    path_hex: Option<String>,
    frame: Option<f64>,
    time: Option<f64>,
    error: Option<String>,
    retry: Option<bool>,
    again: Option<bool>,
}

impl<'a> StoredRow<'a> {
    /// Reads a line that is at the offset `start` in its file.
    pub fn parse(text: &'a [u8], start: u64) -> serde_json::Result<Self> {
        let row: JsonRow = serde_json::from_slice(text)?;
        Ok(Self {
            text,
            span: start..start + text.len() as u64,
            path: to_path(row.path, row.path_hex),
            frame: row.frame.map(|frame| frame as u64),
            time: row.time.unwrap_or_default(),
            error: row.error,
            retry: row.retry.unwrap_or_default(),
            is_repeat: row.again.unwrap_or_default(),
        })
    }

    pub fn key(&self) -> PathKey {
        PathKey::of(&self.path)
    }

    pub fn is_error(&self) -> bool {
        self.error.is_some()
    }

    /// Whether the row is of a video's frame other than the first.
    pub fn is_later_frame(&self) -> bool {
        self.frame.is_some_and(|frame| frame > 0)
    }

    pub fn pictures(&self) -> NamedPictures {
        let Ok(row) = serde_json::from_slice::<JsonPictures>(self.text) else {
            return NamedPictures::default();
        };
        let crop_of = |face: JsonCrop| Some(to_path(face.crop?, face.crop_hex));
        NamedPictures {
            crops: row.faces.into_iter().flatten().map(crop_of).collect(),
            thumbnail: row.thumbnail.map(|text| to_path(text, row.thumbnail_hex)),
        }
    }
}

fn to_path(text: String, hex: Option<String>) -> PathBuf {
    StoredPath { text, hex }.to_path()
}

/// The pictures that a stored row names.
#[derive(Debug, Default)]
pub struct NamedPictures {
    /// An entry for each face.
    pub crops: Vec<Option<PathBuf>>,
    /// The picture that is framed round all faces.
    pub thumbnail: Option<PathBuf>,
}

#[derive(Deserialize)]
struct JsonPictures {
    faces: Option<Vec<JsonCrop>>,
    thumbnail: Option<String>,
    thumbnail_hex: Option<String>,
}

#[derive(Deserialize)]
struct JsonCrop {
    crop: Option<String>,
    crop_hex: Option<String>,
}

impl NamedPictures {
    pub(super) fn has_faces(&self) -> bool {
        !self.crops.is_empty()
    }

    pub(super) fn has_crops(&self) -> bool {
        self.crops.iter().any(Option::is_some)
    }

    pub(super) fn into_paths(self) -> impl Iterator<Item = PathBuf> {
        self.crops.into_iter().flatten().chain(self.thumbnail)
    }
}
