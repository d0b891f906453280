//! Landmarks, chips, encodings and embeddings of given boxes.

use std::mem::MaybeUninit;

use faceloc::{Alignment, Encoding, Error, FaceBox, Landmarks};

use crate::arguments::{fill, input_list, invalid, output_list};
use crate::detector::{FacelocDetector, detector_of};
use crate::embeddings::FacelocEmbedding;
use crate::faces::{FacelocBox, FacelocPoint};
use crate::images::FacelocImage;
use crate::pixels::{FacelocPixels, view_of, views_of};
use crate::status::{FacelocStatus, attempt, hand_over};

/// 128 numbers that are close for two photos of one person. They are face_recognition's numbers.
#[repr(C)]
pub struct FacelocEncoding {
    /// The numbers.
    pub values: [f32; 128],
}

impl From<Encoding> for FacelocEncoding {
    fn from(encoding: Encoding) -> Self {
        Self {
            values: *encoding.values(),
        }
    }
}

/// Finds dlib's landmarks in each of `count` boxes. `points` is 5 or 68.
///
/// It writes the points of each box in turn to `landmarks`. They are whole numbers, and are not
/// clipped to the image. The first call loads the model, and downloads it if need be. The model of
/// 68 points is not for commercial use.
///
/// # Safety
/// `landmarks` has room for `count * points`. The pixels and the boxes can be read, and do not
/// change, during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_face_landmarks(
    detector: Option<&FacelocDetector>,
    pixels: Option<&FacelocPixels>,
    boxes: *const FacelocBox,
    count: usize,
    points: u32,
    landmarks: *mut FacelocPoint,
) -> FacelocStatus {
    attempt(|| {
        let recognizer = detector_of(detector)?.recognizer();
        let model = landmark_model(points)?;
        // SAFETY: the caller's promise.
        let view = unsafe { view_of(pixels) }?;
        // SAFETY: the caller's promise.
        let boxes = unsafe { read_boxes(boxes, count) }?;
        // SAFETY: the caller's promise.
        let room = unsafe { output_list(landmarks, count.saturating_mul(model.points())) }?;

        let found = recognizer.face_landmarks(&view, &boxes, model)?;
        let to_point = |[x, y]: [i32; 2]| FacelocPoint::from([x as f32, y as f32]);
        fill(room, found.into_iter().flatten().map(to_point));
        Ok(())
    })
}

/// Cuts out each of `count` faces as the encoder sees it: upright, and 150 by 150 pixels. The face
/// is aligned by 5 or 68 `points`.
///
/// It writes `count` images to `chips`, and each of those is freed by itself. After a failure they
/// are all null.
///
/// # Safety
/// `chips` has room for `count`. The pixels and the boxes can be read, and do not change, during
/// the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_face_chips(
    detector: Option<&FacelocDetector>,
    pixels: Option<&FacelocPixels>,
    boxes: *const FacelocBox,
    count: usize,
    points: u32,
    chips: *mut *mut FacelocImage,
) -> FacelocStatus {
    attempt(|| {
        // SAFETY: the caller's promise.
        let room = unsafe { output_list(chips, count) }?;
        room.fill(MaybeUninit::new(std::ptr::null_mut()));
        let recognizer = detector_of(detector)?.recognizer();
        let model = landmark_model(points)?;
        // SAFETY: the caller's promise.
        let view = unsafe { view_of(pixels) }?;
        // SAFETY: the caller's promise.
        let boxes = unsafe { read_boxes(boxes, count) }?;

        let images = recognizer.face_chips(&view, &boxes, model)?;
        fill(room, images.into_iter().map(FacelocImage).map(hand_over));
        Ok(())
    })
}

/// Writes the encoding of each of `count` boxes to `encodings`. The first call loads the models.
///
/// For face_recognition's numbers, pass 5 for `points` and 1 for `jitters`. A face is aligned by 5
/// or 68 `points`. With more `jitters`, its encoding is the mean of that many slightly changed
/// copies.
///
/// # Safety
/// `encodings` has room for `count`. The pixels and the boxes can be read, and do not change,
/// during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_face_encodings(
    detector: Option<&FacelocDetector>,
    pixels: Option<&FacelocPixels>,
    boxes: *const FacelocBox,
    count: usize,
    points: u32,
    jitters: u32,
    encodings: *mut FacelocEncoding,
) -> FacelocStatus {
    attempt(|| {
        let recognizer = detector_of(detector)?.recognizer();
        let alignment = alignment(points, jitters)?;
        // SAFETY: the caller's promise.
        let view = unsafe { view_of(pixels) }?;
        // SAFETY: the caller's promise.
        let boxes = unsafe { read_boxes(boxes, count) }?;
        // SAFETY: the caller's promise.
        let room = unsafe { output_list(encodings, count) }?;

        let found = recognizer.face_encodings(&view, &boxes, alignment)?;
        fill(room, found.into_iter().map(FacelocEncoding::from));
        Ok(())
    })
}

/// Encodes the faces of `count` images. This is faster than a call of `faceloc_face_encodings` for
/// each image, and gives the same numbers.
///
/// `box_counts` says how many boxes each image has. `boxes` has those of the first image, then
/// those of the second, and so on. The encodings are written in the same order.
///
/// # Safety
/// `images` and `box_counts` have `count` entries. `boxes` and `encodings` have as many as
/// `box_counts` adds up to. The pixels and the boxes can be read, and do not change, during the
/// call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_batch_face_encodings(
    detector: Option<&FacelocDetector>,
    images: *const FacelocPixels,
    box_counts: *const usize,
    count: usize,
    boxes: *const FacelocBox,
    points: u32,
    jitters: u32,
    encodings: *mut FacelocEncoding,
) -> FacelocStatus {
    attempt(|| {
        let recognizer = detector_of(detector)?.recognizer();
        let alignment = alignment(points, jitters)?;
        // SAFETY: the caller's promise.
        let views = unsafe { views_of(images, count) }?;
        // SAFETY: the caller's promise.
        let box_counts = unsafe { input_list(box_counts, count) }?;
        // A sum that saturates is refused below, as a list that no memory holds.
        let total = box_counts.iter().copied().fold(0, usize::saturating_add);
        // SAFETY: the caller's promise.
        let boxes = unsafe { read_boxes(boxes, total) }?;
        // SAFETY: the caller's promise.
        let room = unsafe { output_list(encodings, total) }?;

        let boxes_by_image = split(&boxes, box_counts);
        let found = recognizer.batch_face_encodings(&views, &boxes_by_image, alignment)?;
        fill(room, found.into_iter().flatten().map(FacelocEncoding::from));
        Ok(())
    })
}

/// Computes the embedding of each of `count` boxes, with the detector's encoder or else with SFace.
/// A box is aligned by its keypoints, or without those by dlib's 5 landmarks.
///
/// It writes `count` results to `embeddings`, and each of those is freed by itself. After a failure
/// they are all null.
///
/// # Safety
/// `embeddings` has room for `count`. The pixels and the boxes can be read, and do not change,
/// during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_face_embeddings(
    detector: Option<&FacelocDetector>,
    pixels: Option<&FacelocPixels>,
    boxes: *const FacelocBox,
    count: usize,
    embeddings: *mut *mut FacelocEmbedding,
) -> FacelocStatus {
    attempt(|| {
        // SAFETY: the caller's promise.
        let room = unsafe { output_list(embeddings, count) }?;
        room.fill(MaybeUninit::new(std::ptr::null_mut()));
        let recognizer = detector_of(detector)?.recognizer();
        // SAFETY: the caller's promise.
        let view = unsafe { view_of(pixels) }?;
        // SAFETY: the caller's promise.
        let boxes = unsafe { read_boxes(boxes, count) }?;

        let found = recognizer.face_embeddings(&view, &boxes)?;
        let results = found.into_iter().map(FacelocEmbedding::from);
        fill(room, results.map(hand_over));
        Ok(())
    })
}

/// The Euclidean distance between two encodings, or NaN if one is null. face_recognition takes 0.6
/// or less for the same person.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_face_distance(
    first: Option<&FacelocEncoding>,
    second: Option<&FacelocEncoding>,
) -> f32 {
    let (Some(first), Some(second)) = (first, second) else {
        return f32::NAN;
    };
    Encoding::from(first.values).distance(&Encoding::from(second.values))
}

fn landmark_model(points: u32) -> Result<Landmarks, Error> {
    points
        .to_string()
        .parse()
        .map_err(|_| invalid(format!("points is {points}, and has to be 5 or 68")))
}

fn alignment(points: u32, jitters: u32) -> Result<Alignment, Error> {
    let model = landmark_model(points)?;
    Ok(Alignment::default().landmarks(model).jitters(jitters))
}

/// # Safety
/// `count` boxes, and any keypoints that they have, can be read.
unsafe fn read_boxes(boxes: *const FacelocBox, count: usize) -> Result<Vec<FaceBox>, Error> {
    // SAFETY: the caller's promise.
    let boxes = unsafe { input_list(boxes, count) }?;
    // SAFETY: the caller's promise.
    let convert = |face: &FacelocBox| unsafe { face.to_face_box() };
    Ok(boxes.iter().map(convert).collect())
}

/// Cuts `boxes` into lists of these `lengths`, which add up to its length.
fn split<'a>(mut boxes: &'a [FaceBox], lengths: &[usize]) -> Vec<&'a [FaceBox]> {
    let mut lists = Vec::with_capacity(lengths.len());
    for &length in lengths {
        let (list, rest) = boxes.split_at(length);
        lists.push(list);
        boxes = rest;
    }
    lists
}
