//! Collects faces, and sees to it that they can all be compared.

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use faceloc::internal::{Quality, Roster, check_cancelled};
use faceloc::{DescribedFace, Embedding, Encoding, Rect, Settings};
use faceloc_rows::store::Provenance;
use faceloc_rows::{FaceRow, RowError, RowFace, RowText};
use faceloc_saving::paths::RealPath;
use faceloc_scan::{Inputs, Observer, Scanner, Stage, Summary, Videos};
use image::RgbImage;

use super::portrait::Portrait;
use crate::encoder::{Encoder, Recognition};
use crate::error::Error;
use crate::folder::{FaceKey, PictureId};
use crate::stage::watched;

/// The faces of many pictures, all from one encoder. The first face decides which. If it has both
/// an embedding and an encoding, the embeddings count.
#[derive(Default)]
pub struct Library {
    shots: Vec<Shot>,
    pub(crate) faces: Vec<LibraryFace>,
    encoder: Option<Encoder>,
}

/// A photo, a frame of a video, or an image in memory. Each row makes one.
pub struct Shot {
    /// The path as it was given.
    pub path: PathBuf,
    /// The places of its faces among all the library's.
    pub faces: Range<usize>,
    /// Whether it could not be searched.
    pub has_failed: bool,
    /// The number of a video's stream, and that of the frame in it.
    pub frame: Option<(usize, u64)>,
    /// The real path of the file, if that is there.
    pub(crate) file: PathBuf,
    /// Whether it is neither at that path nor in memory.
    pub(crate) is_gone: bool,
    pub(crate) size: Option<[u32; 2]>,
    pub(crate) ignores_orientation: bool,
    pub(crate) id: PictureId,
}

pub struct LibraryFace {
    /// The place of its shot.
    pub shot: usize,
    /// Its box, which is empty if its row has none.
    pub rect: Rect<f32>,
    pub quality: Quality,
    pub track: Option<u64>,
    pub numbers: Box<[f32]>,
    /// Its crop as a JPEG, if there is no file to cut it from.
    pub crop: Option<Arc<[u8]>>,
}

impl LibraryFace {
    pub(super) fn portrait(&self) -> Portrait {
        Portrait {
            rect: self.rect,
            keypoints: self.quality.keypoints,
        }
    }
}

impl Library {
    /// Its pictures, in the order in which they were added.
    pub fn shots(&self) -> &[Shot] {
        &self.shots
    }

    /// The picture and the box of the face that has this place among all.
    pub fn face(&self, place: usize) -> (&Shot, Rect<f32>) {
        let face = &self.faces[place];
        (&self.shots[face.shot], face.rect)
    }

    /// The encoder of its faces, if it has any.
    pub fn encoder(&self) -> Option<&Encoder> {
        self.encoder.as_ref()
    }

    /// Finds further faces as the library's were found, as far as `settings` leave that open. An
    /// encoder that they name has to be the library's.
    pub fn recognition(
        &self,
        settings: Settings,
        upsample: Option<u32>,
    ) -> Result<Recognition, Error> {
        let names_an_encoder = settings.encoder.is_some();
        let encoder = self.encoder.clone().unwrap_or(Encoder::Dlib);
        let first = self.faces.first();
        let has_keypoints = first.is_some_and(|face| face.quality.keypoints.is_some());
        let recognition = Recognition::like(encoder, has_keypoints, settings, upsample);
        if names_an_encoder && first.is_some() {
            recognition.scanner()?;
        }
        Ok(recognition)
    }

    pub(crate) fn key_of(&self, face: &LibraryFace) -> FaceKey {
        self.shots[face.shot].id.key_of(face.rect, &face.numbers)
    }

    /// Adds the rows of the file at `path`, which `text` has opened.
    pub fn add_rows(
        &mut self,
        text: &mut RowText,
        path: &Path,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let provenance = Provenance::of(path);
        watched(observer, Stage::Reading, 0, |advance| {
            text.for_each_face_row(|row| {
                advance(1);
                let file = provenance.locate(&row.path);
                self.add(row, file, provenance.ignores_orientation)
            })
        })?;
        Ok(())
    }

    /// Searches photos and folders of them, and adds their faces.
    pub fn add_photos(
        &mut self,
        paths: Vec<PathBuf>,
        scanner: &Scanner,
        observer: &mut dyn Observer,
    ) -> Result<Summary, Error> {
        let ignores_orientation = scanner.options().ignore_orientation;
        scanner.scan(Inputs::new(paths, Videos::None), observer, |row| {
            check_cancelled()?;
            let found = row.result.as_ref().ok();
            let row = FaceRow {
                path: row.origin.path.clone(),
                size: found.map(|found| [found.width, found.height]),
                frame: None,
                faces: found.map(|found| found.faces.iter().map(as_in_a_row).collect()),
            };
            let file = row.path.clone();
            self.add(row, file, ignores_orientation).map_err(as_error)
        })
    }

    /// Adds the faces of an image in memory, and cuts their crops at once. `name` stands for its
    /// path.
    pub fn add_image(
        &mut self,
        name: &Path,
        image: &RgbImage,
        faces: &[DescribedFace],
    ) -> Result<(), Error> {
        let row = FaceRow {
            path: name.into(),
            size: Some([image.width(), image.height()]),
            frame: None,
            faces: Some(faces.iter().map(as_in_a_row).collect()),
        };
        let first = self.faces.len();
        self.add(row, name.into(), false).map_err(as_error)?;
        if let Some(shot) = self.shots.last_mut() {
            shot.is_gone = false;
        }
        for face in &mut self.faces[first..] {
            let jpeg = face.portrait().jpeg(image, 1.0);
            let jpeg = jpeg.map_err(|error| faceloc::Error::OutOfMemory(error.to_string()))?;
            face.crop = Some(jpeg.into());
        }
        Ok(())
    }

    /// Refuses known faces that have more or fewer numbers than the library's.
    pub(crate) fn check_lengths(&self, known: &Roster<OsString>) -> Result<(), Error> {
        let mut lengths = known.faces().map(|(_, numbers)| numbers.len());
        lengths.try_for_each(|length| self.check_length(length).map_err(as_error))
    }

    fn add(
        &mut self,
        row: FaceRow,
        file: PathBuf,
        ignores_orientation: bool,
    ) -> Result<(), RowError> {
        let has_failed = row.faces.is_none();
        let faces = row.faces.unwrap_or_default();
        let first = self.faces.len();
        self.faces
            .try_reserve(faces.len())
            .map_err(RowError::TooManyFaces)?;
        self.shots.try_reserve(1).map_err(RowError::TooManyRows)?;
        if let Err(error) = faces.into_iter().try_for_each(|face| self.add_face(face)) {
            self.faces.truncate(first);
            return Err(error);
        }
        let real = file.real();
        let is_gone = real.is_err();
        let file = real.unwrap_or(file);
        self.shots.push(Shot {
            path: row.path,
            faces: first..self.faces.len(),
            has_failed,
            frame: row.frame,
            id: PictureId::new(&file, row.size.unwrap_or_default(), row.frame),
            file,
            is_gone,
            size: row.size,
            ignores_orientation,
        });
        Ok(())
    }

    fn add_face(&mut self, face: RowFace) -> Result<(), RowError> {
        let own = self.numbers_of(face.embedding.as_ref(), face.encoding.as_ref())?;
        self.check_length(own.len())?;
        let mut numbers = Vec::new();
        numbers
            .try_reserve_exact(own.len())
            .map_err(RowError::TooManyFaces)?;
        numbers.extend(own);
        self.faces.push(LibraryFace {
            shot: self.shots.len(),
            rect: face.rect.unwrap_or_default(),
            quality: Quality {
                side: face.rect.map(|rect| rect.width().min(rect.height())),
                sharpness: face.sharpness,
                score: face.score,
                keypoints: face.keypoints,
            },
            track: face.track,
            numbers: numbers.into(),
            crop: None,
        });
        Ok(())
    }

    /// Those of a face's numbers that are from the library's encoder.
    fn numbers_of<'a>(
        &mut self,
        embedding: Option<&'a Embedding>,
        encoding: Option<&'a Encoding>,
    ) -> Result<&'a [f32], RowError> {
        let embedded = embedding.map(|it| (Encoder::Onnx(it.encoder().clone()), it.values()));
        let encoded = encoding.map(|it| (Encoder::Dlib, &it.values()[..]));
        let kinds: Vec<_> = embedded.into_iter().chain(encoded).collect();
        let (first, _) = kinds.first().ok_or(RowError::NoEncoding)?;
        let ours = self.encoder.get_or_insert_with(|| first.clone());
        match kinds.iter().find(|(encoder, _)| encoder == ours) {
            Some((_, numbers)) => Ok(numbers),
            None => Err(RowError::MixedEncoders {
                earlier: ours.to_string(),
                found: first.to_string(),
            }),
        }
    }

    fn check_length(&self, length: usize) -> Result<(), RowError> {
        match (self.faces.first(), &self.encoder) {
            (Some(first), Some(encoder)) if first.numbers.len() != length => {
                Err(RowError::Unusable(format!(
                    "one embedding of {encoder} has {} numbers, and another has {length}",
                    first.numbers.len()
                )))
            }
            _ => Ok(()),
        }
    }
}

fn as_in_a_row(described: &DescribedFace) -> RowFace {
    let face = &described.face;
    RowFace {
        rect: Some(face.rect().map(|edge| edge as f32)),
        score: Some(face.score),
        keypoints: face.keypoints,
        sharpness: described.sharpness,
        track: described.track,
        embedding: face.embedding.clone(),
        encoding: described.encoding.clone(),
    }
}

/// The error for a fault in faces that are not from a file of rows.
fn as_error(fault: RowError) -> Error {
    match fault {
        RowError::NoEncoding => Error::NoNumbers,
        RowError::MixedEncoders { earlier, found } => Error::OtherEncoder {
            faces: earlier,
            given: found,
        },
        RowError::TooManyFaces(_) | RowError::TooManyRows(_) => {
            faceloc::Error::OutOfMemory(fault.to_string()).into()
        }
        _ => faceloc::Error::InvalidInput(fault.to_string()).into(),
    }
}
