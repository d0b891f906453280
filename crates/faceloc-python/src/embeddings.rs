//! Embeddings as they cross between Python and Rust, and the calls on them that need no model.

use faceloc::internal::{Comparison, published_encoders};
use faceloc::people::{ClusterOptions, cluster, cluster_embeddings};
use faceloc::{Embedding, EncoderId, Encoding, Error};
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::calls::detached;

/// How many digits of its file's hash an encoder's id has.
const HASH_DIGITS: usize = 16;

/// Python gets an embedding as its values, its encoder's id, and its length before it was scaled.
pub struct EmbeddingTuple(pub Embedding);

impl<'py> IntoPyObject<'py> for EmbeddingTuple {
    type Target = PyTuple;
    type Output = Bound<'py, PyTuple>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let Self(embedding) = self;
        let values = PyArray1::from_slice(py, embedding.values());
        (values, embedding.encoder().as_str(), embedding.norm()).into_pyobject(py)
    }
}

pub fn as_tuples(embeddings: Vec<Embedding>) -> Vec<EmbeddingTuple> {
    embeddings.into_iter().map(EmbeddingTuple).collect()
}

/// Checks an encoder's id, or gives that of a published encoder's name.
#[pyfunction]
pub fn encoder_id(py: Python<'_>, encoder: &str) -> PyResult<String> {
    match published_encoders().find(|set| set.name == encoder) {
        Some(set) => Ok(format!("{}:{}", set.name, &set.sha256[..HASH_DIGITS])),
        None => detached(py, || Ok(encoder.parse::<EncoderId>()?.to_string())),
    }
}

/// The tolerance that `faceloc identify` has by default, among so many known faces.
#[pyfunction]
pub fn naming_tolerance(known_faces: usize) -> f64 {
    Comparison::OF_EMBEDDINGS.naming_tolerance_among(known_faces)
}

/// The person of each row. The rows are embeddings of `encoder`, or without one dlib's encodings.
#[pyfunction]
pub fn cluster_rows(
    py: Python<'_>,
    rows: PyReadonlyArray2<'_, f32>,
    encoder: Option<&str>,
    tolerance: Option<f32>,
) -> PyResult<Vec<u32>> {
    let rows = rows.as_array();
    let rows = || rows.outer_iter().map(|row| row.to_vec());
    let with_tolerance = |mut options: ClusterOptions| {
        options.tolerance = tolerance.unwrap_or(options.tolerance);
        options
    };
    detached(py, || {
        let Some(encoder) = encoder else {
            let encodings: Vec<_> = rows().map(as_encoding).collect::<Result<_, _>>()?;
            return cluster(&encodings, with_tolerance(ClusterOptions::default()));
        };
        let encoder: EncoderId = encoder.parse()?;
        let as_embedding = |row: Vec<f32>| Embedding::new(encoder.clone(), &row);
        let embeddings: Vec<_> = rows().map(as_embedding).collect::<Result<_, _>>()?;
        let options = with_tolerance(ClusterOptions::for_encoder(&encoder));
        cluster_embeddings(&embeddings, options)
    })
}

fn as_encoding(row: Vec<f32>) -> Result<Encoding, Error> {
    let length = row.len();
    match <[f32; 128]>::try_from(row) {
        Ok(values) => Ok(values.into()),
        Err(_) => Err(Error::InvalidInput(format!(
            "an encoding is 128 numbers, and these have {length}; \
             faceloc.Embedding(numbers, encoder) makes embeddings of stored numbers"
        ))),
    }
}
