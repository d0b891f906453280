//! Landmarks and encodings.

use faceloc::{Alignment, Encoding, Error, FaceBox, ImageView, Landmarks};

use crate::arguments::{given, invalid, list, room};
use crate::detector::FacelocDetector;
use crate::faces::{FacelocFace, FacelocPoint};
use crate::images::FacelocPixels;
use crate::status::{FacelocStatus, attempt};

/// Where a face is. It may reach outside the image. For a box of your own, leave the last two fields zero.
#[repr(C)]
pub struct FacelocBox {
    /// The top edge.
    pub top: i32,
    /// The right edge.
    pub right: i32,
    /// The bottom edge.
    pub bottom: i32,
    /// The left edge.
    pub left: i32,
    /// As a face's. With these five points the box is taken for YuNet's, and is moved to where dlib's would be.
    pub keypoints: *const FacelocPoint,
    /// As a face's.
    pub quarter_turns: u32,
}

/// 128 numbers that are close for two photos of one person. They are face_recognition's.
#[repr(C)]
pub struct FacelocEncoding {
    /// The numbers.
    pub values: [f32; 128],
}

/// The box of a face that was found, valid for as long as the face is. That of null is all zero.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_face_box(face: Option<&FacelocFace>) -> FacelocBox {
    let edges = face.map_or([0; 4], |face| {
        [face.top, face.right, face.bottom, face.left]
    });
    let [top, right, bottom, left] = edges.map(|edge| edge as i32);
    let (keypoints, quarter_turns) = face.map_or((std::ptr::null(), 0), |face| {
        (face.keypoints, face.quarter_turns)
    });
    FacelocBox {
        top,
        right,
        bottom,
        left,
        keypoints,
        quarter_turns,
    }
}

/// Writes dlib's 5 or 68 `points` for each of `count` boxes in turn. They are whole numbers, and are not clipped. The
/// model is loaded, and downloaded if need be, by the first call. That of 68 points is not for commercial use.
///
/// # Safety
/// `landmarks` has room for `count * points`. The pixels and the boxes can be read, and do not change, during the call.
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
        let recognizer = given(detector, "the detector")?.0.recognizer();
        let model = model(points)?;
        // SAFETY: the caller's promise.
        let ((view, boxes), results) = unsafe {
            (
                subjects(pixels, boxes, count)?,
                room(landmarks, count.saturating_mul(model.points()))?,
            )
        };
        for (result, [x, y]) in results
            .iter_mut()
            .zip(recognizer.face_landmarks(&view, &boxes, model)?.concat())
        {
            result.write(FacelocPoint {
                x: x as f32,
                y: y as f32,
            });
        }
        Ok(())
    })
}

/// Writes the encoding of each of `count` boxes. face_recognition aligns faces by 5 `points`, with 1 for `jitters`.
/// With more, an encoding is the mean of so many slightly changed copies. The first call loads the models.
///
/// # Safety
/// `encodings` has room for `count`. The pixels and the boxes can be read, and do not change, during the call.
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
        let recognizer = given(detector, "the detector")?.0.recognizer();
        let alignment = Alignment::default()
            .landmarks(model(points)?)
            .jitters(jitters);
        // SAFETY: the caller's promise.
        let ((view, boxes), results) =
            unsafe { (subjects(pixels, boxes, count)?, room(encodings, count)?) };
        for (result, encoding) in results
            .iter_mut()
            .zip(recognizer.face_encodings(&view, &boxes, alignment)?)
        {
            result.write(FacelocEncoding {
                values: *encoding.values(),
            });
        }
        Ok(())
    })
}

/// The Euclidean distance, or NaN if one is null. face_recognition takes 0.6 or less for the same person.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_face_distance(
    first: Option<&FacelocEncoding>,
    second: Option<&FacelocEncoding>,
) -> f32 {
    first.zip(second).map_or(f32::NAN, |(first, second)| {
        Encoding::from(first.values).distance(&second.values.into())
    })
}

fn model(points: u32) -> Result<Landmarks, Error> {
    points
        .to_string()
        .parse()
        .map_err(|_| invalid(format!("points is {points}, and has to be 5 or 68")))
}

/// # Safety
/// The pixels, `count` boxes and any keypoints of theirs can be read.
unsafe fn subjects(
    pixels: Option<&FacelocPixels>,
    boxes: *const FacelocBox,
    count: usize,
) -> Result<(ImageView<'_>, Vec<FaceBox>), Error> {
    let convert = |given: &FacelocBox| {
        // SAFETY: the caller's promise.
        let keypoints = unsafe { given.keypoints.cast::<[[f32; 2]; 5]>().as_ref() };
        let mut face = FaceBox::default();
        face.edges = [given.top, given.right, given.bottom, given.left].map(i64::from);
        (face.keypoints, face.quarter_turns) =
            (keypoints.copied(), (given.quarter_turns % 4) as u8);
        face
    };
    let pixels = pixels.ok_or_else(|| invalid("the pixels are null"))?;
    // SAFETY: the caller's promise.
    unsafe {
        Ok((
            pixels.view()?,
            list(boxes, count)?.iter().map(convert).collect(),
        ))
    }
}
