//! The faces that a detector found.

use std::ffi::{CString, c_char};

use faceloc::Face;

use crate::recognition::FacelocBox;
use crate::status::{free, text};

/// The faces in one image, best first.
pub struct FacelocFaces(Vec<OwnedFace>);

impl From<Vec<Face>> for FacelocFaces {
    fn from(faces: Vec<Face>) -> Self {
        Self(faces.into_iter().map(OwnedFace::from).collect())
    }
}

/// A face, and what its pointers lead to.
struct OwnedFace {
    face: FacelocFace,
    _label: Option<CString>,
    _keypoints: Vec<FacelocPoint>,
}

impl From<Face> for OwnedFace {
    fn from(found: Face) -> Self {
        let label = found.label.as_deref().map(text);
        let keypoints: Vec<_> = found
            .keypoints
            .into_iter()
            .flatten()
            .map(|[x, y]| FacelocPoint { x, y })
            .collect();
        let first_keypoint = if keypoints.is_empty() {
            std::ptr::null()
        } else {
            keypoints.as_ptr()
        };
        let quarter_turns = found.quarter_turns.into();
        let faceloc::Rect {
            left,
            top,
            right,
            bottom,
        } = found.unclipped.map(|edge| edge as i32);
        let face = FacelocFace {
            top: found.top,
            right: found.right,
            bottom: found.bottom,
            left: found.left,
            score: found.score,
            label: label
                .as_ref()
                .map_or(std::ptr::null(), |label| label.as_ptr()),
            keypoints: first_keypoint,
            quarter_turns,
            unclipped: FacelocBox {
                top,
                right,
                bottom,
                left,
                keypoints: first_keypoint,
                quarter_turns,
            },
        };
        Self {
            face,
            _label: label,
            _keypoints: keypoints,
        }
    }
}

/// A place in an image, in pixels.
#[repr(C)]
pub struct FacelocPoint {
    /// From the left.
    pub x: f32,
    /// From the top.
    pub y: f32,
}

/// A box in pixels, clipped to the image. Its last column is `right - 1`, and its last row `bottom - 1`.
/// Later versions may add fields at the end.
#[repr(C)]
pub struct FacelocFace {
    /// The top edge.
    pub top: u32,
    /// The right edge.
    pub right: u32,
    /// The bottom edge.
    pub bottom: u32,
    /// The left edge.
    pub left: u32,
    /// A clear face scores about 1, or 0.9 with YuNet.
    pub score: f32,
    /// Null, unless the model has labels.
    pub label: *const c_char,
    /// Null, or YuNet's five points: the person's right eye, left eye, nose, and the right and left mouth corners.
    pub keypoints: *const FacelocPoint,
    /// How often the image has to be turned clockwise for the face to be upright. It is 0 without rotations.
    pub quarter_turns: u32,
    /// The box before it was clipped. face_recognition and FaceRecognitionDotNet take landmarks and encodings from this
    /// one when they are given no locations.
    pub unclipped: FacelocBox,
}

/// How many faces there are.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_faces_count(faces: Option<&FacelocFaces>) -> usize {
    faces.map_or(0, |faces| faces.0.len())
}

/// One face, valid until `faces` is freed, or null past the last.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_faces_get(
    faces: Option<&FacelocFaces>,
    index: usize,
) -> Option<&FacelocFace> {
    faces?.0.get(index).map(|owned| &owned.face)
}

/// # Safety
/// `faces` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_faces_free(faces: *mut FacelocFaces) {
    // SAFETY: the caller's promise.
    unsafe { free(faces) }
}
