//! The result for one input, before it is written.

use std::error::Error;
use std::path::PathBuf;

use faceloc::{DescribedFace, EncoderId};
use serde::Serialize;

use crate::failure::Failure;
use crate::stamp::Stamp;

/// What one photo, or one frame of a video, came to.
#[derive(Debug)]
pub struct Row {
    /// The input.
    pub origin: Origin,
    /// Where the frame is in its video. The row of a photo has none, nor has that of a failure.
    pub moment: Option<Moment>,
    /// The faces, or why the input could not be searched.
    pub result: Result<Found, Failure>,
}

impl Row {
    /// The row of an input that could not be searched.
    pub fn failed(origin: Origin, failure: Failure) -> Self {
        Self {
            origin,
            moment: None,
            result: Err(failure),
        }
    }

    /// Why the input was not searched, or else why something was not saved for it.
    pub fn failure(&self) -> Option<&Failure> {
        match &self.result {
            Ok(found) => found.unsaved.as_ref(),
            Err(failure) => Some(failure),
        }
    }

    /// Whether a shortage of memory or open files has spoiled the row or its pictures.
    pub fn ran_short(&self) -> bool {
        self.failure().is_some_and(|failure| failure.is_shortage)
    }

    /// Notes that something could not be saved for this input. The first such error is kept.
    pub fn note_unsaved(&mut self, error: &(dyn Error + 'static)) {
        if let Ok(found) = &mut self.result {
            found.unsaved.get_or_insert(Failure::of_saving(error));
        }
    }
}

/// The input that a row is about.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The path as it was given or found, or the name of a stream.
    pub path: PathBuf,
    /// The file's stamp from just before it was read.
    pub stamp: Option<Stamp>,
}

impl Origin {
    /// A file that is about to be read. Stamping it first makes any change during the reading show
    /// in the next update.
    pub fn stamped(path: PathBuf) -> Self {
        let stamp = Stamp::of(&path);
        Self { path, stamp }
    }

    /// A stream, or a file that is not read.
    pub fn unstamped(path: PathBuf) -> Self {
        Self { path, stamp: None }
    }
}

/// Where a frame is in its video. These are the fields that a frame's row has beyond a photo's.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Moment {
    /// Which of the video's tracks of pictures the frame is in, counted from 0.
    #[serde(skip_serializing_if = "is_zero")]
    pub stream: usize,
    /// The frame's number, counted from 0 over all frames, searched or not.
    pub frame: u64,
    /// The frame's time in seconds.
    pub time: f64,
    /// Whether there was a cut since the last frame that was searched.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut: bool,
    /// Whether this is the last frame that is searched.
    #[serde(skip)]
    pub is_last: bool,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

impl Moment {
    /// The moment of a frame that is not known to be the last. Its time is rounded to microseconds.
    pub fn new(stream: usize, frame: u64, time: f64, cut: bool) -> Self {
        Self {
            stream,
            frame,
            time: (time * 1e6).round() / 1e6,
            cut,
            is_last: false,
        }
    }
}

/// The result of a search that went well.
#[derive(Debug)]
pub struct Found {
    /// The width of the upright image.
    pub width: u32,
    /// The height of the upright image.
    pub height: u32,
    /// The encoder of the faces' embeddings, if the run makes any.
    pub encoder: Option<EncoderId>,
    /// The faces, best first.
    pub faces: Vec<DescribedFace>,
    /// Why faces may be missing, such as damage to the file.
    pub warning: Option<String>,
    /// What was saved beside the row.
    pub saved: Saved,
    /// Why pictures or a sidecar are missing.
    pub unsaved: Option<Failure>,
}

impl Found {
    /// The faces of an image for which nothing is saved yet.
    pub fn new(width: u32, height: u32, faces: Vec<DescribedFace>) -> Self {
        Self {
            width,
            height,
            encoder: None,
            faces,
            warning: None,
            saved: Saved::default(),
            unsaved: None,
        }
    }
}

/// What was saved for an image beside its row.
#[derive(Debug, Default)]
pub struct Saved {
    /// The crop of each face, up to the first that could not be saved.
    pub crops: Vec<PathBuf>,
    /// The picture that is framed round all faces.
    pub thumbnail: Option<PathBuf>,
    /// What came of writing the sidecar, if that was asked for and did not fail.
    pub sidecar: Option<SidecarState>,
}

/// Whether a photo has got an XMP sidecar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SidecarState {
    /// The sidecar has the photo's faces.
    Written,
    /// There is no sidecar, since the photo's own regions have all its faces.
    NotNeeded,
}
