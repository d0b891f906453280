//! Writes down what a run has hidden and shown.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf, absolute};
use std::sync::{Mutex, PoisonError};

use faceloc_rows::{Moment, StoredPath, escape, overwriting};
use faceloc_saving::paths::is_dash;
use faceloc_saving::write_whole;
use serde::Serialize;

use super::fit::is_outside;
use crate::error::Error;
use crate::marks::{Mark, MarkedPicture, Place};
use crate::options::CopyOptions;

/// Gathers the pictures of a run from many threads, if a list is wanted.
pub struct ListWriter {
    path: Option<PathBuf>,
    files: Mutex<BTreeMap<PathBuf, Vec<MarkedPicture>>>,
}

impl ListWriter {
    /// Refuses a list that may not be written, before any copy is made.
    pub fn new(options: &CopyOptions) -> Result<Self, Error> {
        if let Some(path) = &options.save_faces {
            overwriting::check(path, options.overwrite)?;
            if path.is_dir() || *path == options.output || is_dash(path) {
                return Err(Error::ListNeedsAFile(path.clone()));
            }
            if is_within(path, &options.output) {
                let path = path.display();
                log::warn!(
                    "{path}: this list tells who is where, so do not publish it with the copies"
                );
            }
        }
        Ok(Self {
            path: options.save_faces.clone(),
            files: Mutex::default(),
        })
    }

    pub fn add(&self, input: &Path, pictures: Vec<MarkedPicture>) {
        if self.path.is_some() {
            let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
            files.insert(input.into(), pictures);
        }
    }

    /// Writes the list. A run that has made no copy leaves an earlier one as it is.
    pub fn finish(&self) -> Result<(), Error> {
        let files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(path) = &self.path else {
            return Ok(());
        };
        if files.is_empty() && path.exists() {
            return Ok(());
        }
        let written = write_whole(path, |to| {
            for (input, pictures) in &*files {
                for picture in pictures {
                    writeln!(to, "{}", escape::json(&JsonRow::of(input, picture))?)?;
                }
            }
            Ok(())
        });
        let path = path.clone();
        written.map_err(|source| Error::CannotWriteList { path, source })
    }
}

fn is_within(file: &Path, folder: &Path) -> bool {
    match (absolute(file), absolute(folder)) {
        (Ok(file), Ok(folder)) => file.starts_with(folder),
        _ => false,
    }
}

#[derive(Serialize)]
struct JsonRow<'a> {
    #[serde(flatten)]
    path: StoredPath,
    #[serde(flatten)]
    moment: Option<Moment>,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<usize>,
    width: u32,
    height: u32,
    faces: Vec<JsonFace<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    shown: Vec<JsonFace<'a>>,
}

#[derive(Serialize)]
struct JsonFace<'a> {
    top: i64,
    right: i64,
    bottom: i64,
    left: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    track: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    /// The box has followed a face out of the picture, or lies beyond a panorama's seam. Without
    /// this it would be taken for a slip when it is read back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    outside: bool,
}

impl<'a> JsonRow<'a> {
    fn of(input: &Path, picture: &'a MarkedPicture) -> Self {
        let [width, height] = picture.size;
        let mut row = Self {
            path: StoredPath::of(input),
            moment: None,
            page: None,
            width,
            height,
            faces: JsonFace::of_all(&picture.marks.hidden, picture.size),
            shown: JsonFace::of_all(&picture.marks.shown, picture.size),
        };
        match picture.place {
            Place::Page(0) => {}
            Place::Page(number) => row.page = Some(number),
            Place::Frame {
                stream,
                number,
                time,
            } => row.moment = Some(Moment::new(stream, number as u64, time, false)),
        }
        row
    }
}

impl<'a> JsonFace<'a> {
    fn of_all(marks: &'a [Mark], size: [u32; 2]) -> Vec<Self> {
        let face = |mark: &'a Mark| Self {
            top: mark.rect.top as i64,
            right: mark.rect.right as i64,
            bottom: mark.rect.bottom as i64,
            left: mark.rect.left as i64,
            score: mark.score,
            track: mark.track,
            name: mark.name.as_deref(),
            outside: is_outside(mark.rect, size),
        };
        // A box that is clipped to nothing hides nothing, and would be refused when it is read
        // back.
        marks
            .iter()
            .filter(|it| !it.rect.is_empty())
            .map(face)
            .collect()
    }
}
