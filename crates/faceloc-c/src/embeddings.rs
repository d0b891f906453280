//! The embeddings of SFace, ArcFace and other encoders in ONNX files.

use std::ffi::{CString, c_char};
use std::ptr;

use faceloc::Embedding;

use crate::arguments::{c_string, input_list, not_null, os_str};
use crate::status::{FacelocStatus, attempt, deliver, free};

/// Numbers that are close for two photos of one person, and the encoder that made them.
pub struct FacelocEmbedding {
    embedding: Embedding,
    encoder: CString,
}

impl From<Embedding> for FacelocEmbedding {
    fn from(embedding: Embedding) -> Self {
        let encoder = c_string(embedding.encoder().as_str());
        Self { embedding, encoder }
    }
}

/// Makes an embedding from `length` numbers that were stored, and from the id that
/// `faceloc_embedding_encoder` gave with them. The numbers are copied, and scaled to length 1.
///
/// # Safety
/// `encoder` ends in a zero byte, and `length` numbers can be read at `values`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_embedding_new(
    encoder: *const c_char,
    values: *const f32,
    length: usize,
    embedding: Option<&mut *mut FacelocEmbedding>,
) -> FacelocStatus {
    deliver(embedding, || {
        // SAFETY: the caller's promise.
        let encoder = unsafe { os_str(encoder) }?.to_string_lossy().parse()?;
        // SAFETY: the caller's promise.
        let values = unsafe { input_list(values, length) }?;
        Embedding::new(encoder, values).map(FacelocEmbedding::from)
    })
}

/// How many numbers an embedding has: 128 from SFace, 512 from ArcFace, and 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_embedding_length(embedding: Option<&FacelocEmbedding>) -> usize {
    embedding.map_or(0, |given| given.embedding.values().len())
}

/// An embedding's numbers, whose squares add up to 1. They are valid for as long as it is.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_embedding_values(embedding: Option<&FacelocEmbedding>) -> *const f32 {
    embedding.map_or(ptr::null(), |given| given.embedding.values().as_ptr())
}

/// The id of an embedding's encoder, such as "sface:fb143eea07838aa5", or "" for null. Store it
/// with the numbers. The text is valid for as long as the embedding is.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_embedding_encoder(embedding: Option<&FacelocEmbedding>) -> *const c_char {
    embedding.map_or(c"".as_ptr(), |given| given.encoder.as_ptr())
}

/// The greatest distance at which to take two embeddings of this one's encoder for the same person,
/// or NaN for null. It suits up to 60 known faces, and more of them need a lower one.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_embedding_tolerance(embedding: Option<&FacelocEmbedding>) -> f64 {
    embedding.map_or(f64::NAN, |given| {
        given.embedding.encoder().naming_tolerance()
    })
}

/// Writes the distance between two embeddings, which is 1 minus their cosine.
///
/// Embeddings of two encoders cannot be compared: that is `FACELOC_ERROR_ARGUMENT`. After a failure
/// the distance is NaN, which is within no tolerance.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_embedding_distance(
    first: Option<&FacelocEmbedding>,
    second: Option<&FacelocEmbedding>,
    distance: Option<&mut f32>,
) -> FacelocStatus {
    attempt(|| {
        let distance = not_null(distance, "the pointer for the result")?;
        *distance = f32::NAN;
        let first = not_null(first, "the first embedding")?;
        let second = not_null(second, "the second embedding")?;
        *distance = first.embedding.distance(&second.embedding)?;
        Ok(())
    })
}

/// Frees an embedding from `faceloc_embedding_new` or `faceloc_face_embeddings`. One from
/// `faceloc_faces_embedding` is freed with its faces.
///
/// # Safety
/// `embedding` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_embedding_free(embedding: *mut FacelocEmbedding) {
    // SAFETY: the caller's promise.
    unsafe { free(embedding) }
}
