//! Reads the faces in rows, with the embeddings or encodings by which they are compared.

use std::path::PathBuf;

use faceloc::{Embedding, EncoderId, Encoding, Rect};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::read_error::{ReadError, RowError};
use crate::row_text::{RowText, without_position};
use crate::stored_path::StoredPath;

/// The largest number that an encoding may hold. A real encoding has a length of about 1.4.
const LARGEST_NUMBER: f32 = 1000.0;

/// A row whose faces can be compared. Another program may have made it, and left out the rest.
pub struct FaceRow {
    /// The photo or the video, as the row names it.
    pub path: PathBuf,
    /// The width and the height of the image.
    pub size: Option<[u32; 2]>,
    /// The number of a video's stream, and that of the frame in it.
    pub frame: Option<(usize, u64)>,
    /// The faces, or nothing if the row is an error.
    pub faces: Option<Vec<RowFace>>,
}

/// A face of a [`FaceRow`]. It has an embedding, an encoding, or both.
#[allow(missing_docs, reason = "these are the fields of a face in a row")]
pub struct RowFace {
    pub rect: Option<Rect<f32>>,
    pub score: Option<f32>,
    pub keypoints: Option<[[f32; 2]; 5]>,
    pub sharpness: Option<f32>,
    pub track: Option<u64>,
    pub embedding: Option<Embedding>,
    pub encoding: Option<Encoding>,
}

#[derive(Deserialize)]
struct JsonRow {
    path: Option<String>,
    path_hex: Option<String>,
    width: Option<f64>,
    height: Option<f64>,
    stream: Option<f64>,
    frame: Option<f64>,
    faces: Option<Vec<Box<RawValue>>>,
    encoder: Option<String>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct JsonFace {
    top: Option<f32>,
    right: Option<f32>,
    bottom: Option<f32>,
    left: Option<f32>,
    score: Option<f32>,
    keypoints: Option<[[f32; 2]; 5]>,
    sharpness: Option<f32>,
    track: Option<f64>,
    encoding: Option<Encoding>,
    embedding: Option<Vec<f32>>,
}

impl RowText {
    /// Calls `visit` with each row, and fails at a face that has nothing to be compared by.
    pub fn for_each_face_row(
        &mut self,
        mut visit: impl FnMut(FaceRow) -> Result<(), RowError>,
    ) -> Result<(), ReadError> {
        self.for_each_row(|row: JsonRow| visit(row.into_face_row()?))
    }
}

impl JsonRow {
    fn into_face_row(self) -> Result<FaceRow, RowError> {
        if self.faces.is_none() && self.error.is_none() {
            return Err(RowError::MissingFields("\"faces\""));
        }
        let parse = |face: Box<RawValue>| parse_face(&face, self.encoder.as_deref());
        let faces = self.faces.map(|all| all.into_iter().map(parse).collect());
        let path = StoredPath {
            text: self.path.unwrap_or_default(),
            hex: self.path_hex,
        };
        let size = self.width.zip(self.height);
        let stream = self.stream.unwrap_or_default() as usize;
        Ok(FaceRow {
            path: path.to_path(),
            size: size.map(|(width, height)| [width as u32, height as u32]),
            frame: self.frame.map(|frame| (stream, frame as u64)),
            faces: faces.transpose()?,
        })
    }
}

fn parse_face(face: &RawValue, encoder: Option<&str>) -> Result<RowFace, RowError> {
    if !face.get().starts_with('{') {
        return Err(RowError::FaceIsNoObject);
    }
    let face: JsonFace = serde_json::from_str(face.get())
        .map_err(|error| RowError::BadFace(without_position(&error)))?;
    if face.encoding.is_none() && face.embedding.is_none() {
        return Err(RowError::NoEncoding);
    }
    let mut values = face.encoding.iter().flat_map(Encoding::values);
    if values.any(|value| value.abs() > LARGEST_NUMBER) {
        return Err(RowError::HugeEncoding);
    }
    Ok(RowFace {
        rect: face.rect(),
        score: face.score,
        keypoints: face.keypoints,
        sharpness: face.sharpness,
        track: face.track.map(|track| track as u64),
        embedding: face.embedding(encoder)?,
        encoding: face.encoding,
    })
}

impl JsonFace {
    fn rect(&self) -> Option<Rect<f32>> {
        Some(Rect {
            left: self.left?,
            top: self.top?,
            right: self.right?,
            bottom: self.bottom?,
        })
    }

    /// The embedding, if there is one, given the `encoder` of the face's row.
    fn embedding(&self, encoder: Option<&str>) -> Result<Option<Embedding>, RowError> {
        let Some(values) = &self.embedding else {
            return Ok(None);
        };
        let encoder = encoder.ok_or(RowError::NoEncoder)?;
        let embedding = encoder
            .parse()
            .and_then(|encoder: EncoderId| Embedding::new(encoder, values));
        embedding.map(Some).map_err(RowError::BadEmbedding)
    }
}
