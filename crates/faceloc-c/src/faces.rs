//! Faces and boxes, as C has them.

use std::ffi::{CString, c_char};
use std::ptr;

use faceloc::{Face, FaceBox, Rect};

use crate::arguments::c_string;
use crate::embeddings::FacelocEmbedding;
use crate::status::free;

/// A place in an image, in pixels.
#[repr(C)]
pub struct FacelocPoint {
    /// The distance from the left edge.
    pub x: f32,
    /// The distance from the top edge.
    pub y: f32,
}

impl From<[f32; 2]> for FacelocPoint {
    fn from([x, y]: [f32; 2]) -> Self {
        Self { x, y }
    }
}

/// Where a face is. The box may reach outside the image. For a box of your own, leave the last two
/// fields zero.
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
    /// Null, or a face's five keypoints. With these, landmarks and encodings take the box to be
    /// shaped as YuNet's are, and move it to where dlib's would be.
    pub keypoints: *const FacelocPoint,
    /// How often the image has to be turned clockwise by a quarter for the face to be upright.
    pub quarter_turns: u32,
}

impl FacelocBox {
    fn new(rect: Rect<i32>, keypoints: *const FacelocPoint, quarter_turns: u32) -> Self {
        Self {
            top: rect.top,
            right: rect.right,
            bottom: rect.bottom,
            left: rect.left,
            keypoints,
            quarter_turns,
        }
    }

    pub(crate) fn rect(&self) -> Rect<i32> {
        Rect {
            left: self.left,
            top: self.top,
            right: self.right,
            bottom: self.bottom,
        }
    }

    /// # Safety
    /// `keypoints` is null, or five points can be read there.
    pub(crate) unsafe fn read_keypoints(&self) -> Option<[[f32; 2]; 5]> {
        // SAFETY: the caller's promise, and a point is laid out as two floats.
        unsafe { self.keypoints.cast::<[[f32; 2]; 5]>().as_ref() }.copied()
    }

    /// # Safety
    /// `keypoints` is null, or five points can be read there.
    pub(crate) unsafe fn to_face_box(&self) -> FaceBox {
        let mut face = FaceBox::default();
        face.edges = [self.top, self.right, self.bottom, self.left].map(i64::from);
        // SAFETY: the caller's promise.
        face.keypoints = unsafe { self.read_keypoints() };
        face.quarter_turns = (self.quarter_turns % 4) as u8;
        face
    }
}

/// A face that was found. Its box is in pixels and is clipped to the image. The box's last column
/// is `right - 1`, and its last row `bottom - 1`. Later versions may add fields at the end.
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
    /// The network's confidence. A clear face scores about 1, or 0.9 with YuNet.
    pub score: f32,
    /// What was found. It is null unless the model has labels.
    pub label: *const c_char,
    /// Null, or the five points of YuNet or SCRFD: the person's right eye, left eye, nose, and the
    /// right and left corners of the mouth.
    pub keypoints: *const FacelocPoint,
    /// How often the image has to be turned clockwise by a quarter for the face to be upright. It
    /// is 0 without the setting rotations.
    pub quarter_turns: u32,
    /// The box before it was clipped. face_recognition and FaceRecognitionDotNet take landmarks and
    /// encodings from this one when they are given no locations.
    pub unclipped: FacelocBox,
}

/// The faces in one image, best first.
pub struct FacelocFaces(Vec<OwnedFace>);

impl From<Vec<Face>> for FacelocFaces {
    fn from(faces: Vec<Face>) -> Self {
        Self(faces.into_iter().map(OwnedFace::from).collect())
    }
}

/// A face, together with the memory that its pointers lead to.
struct OwnedFace {
    face: FacelocFace,
    embedding: Option<FacelocEmbedding>,
    _label: Option<CString>,
    _keypoints: Option<Vec<FacelocPoint>>,
}

impl From<Face> for OwnedFace {
    fn from(found: Face) -> Self {
        let label = found.label.as_deref().map(c_string);
        let keypoints = found
            .keypoints
            .map(|points| Vec::from(points.map(FacelocPoint::from)));
        let first_keypoint = keypoints.as_ref().map_or(ptr::null(), Vec::as_ptr);
        let quarter_turns = found.quarter_turns.into();
        let unclipped = found.unclipped.map(|edge| edge.round() as i32);
        let face = FacelocFace {
            top: found.top,
            right: found.right,
            bottom: found.bottom,
            left: found.left,
            score: found.score,
            label: label.as_ref().map_or(ptr::null(), |label| label.as_ptr()),
            keypoints: first_keypoint,
            quarter_turns,
            unclipped: FacelocBox::new(unclipped, first_keypoint, quarter_turns),
        };
        Self {
            face,
            embedding: found.embedding.map(FacelocEmbedding::from),
            _label: label,
            _keypoints: keypoints,
        }
    }
}

/// How many faces there are.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_faces_count(faces: Option<&FacelocFaces>) -> usize {
    faces.map_or(0, |faces| faces.0.len())
}

/// One face, which is valid until `faces` is freed. Past the last face it is null.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_faces_get(
    faces: Option<&FacelocFaces>,
    index: usize,
) -> Option<&FacelocFace> {
    faces?.0.get(index).map(|owned| &owned.face)
}

/// The embedding of one face, which is valid until `faces` is freed. It is null past the last face,
/// and unless the detector has the setting encoder with another value than "dlib".
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_faces_embedding(
    faces: Option<&FacelocFaces>,
    index: usize,
) -> Option<&FacelocEmbedding> {
    faces?.0.get(index)?.embedding.as_ref()
}

/// The box of a face, to pass on for landmarks, encodings or tracking. It is valid for as long as
/// the face is. For null it is all zero.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_face_box(face: Option<&FacelocFace>) -> FacelocBox {
    let Some(face) = face else {
        return FacelocBox::new(Rect::default(), ptr::null(), 0);
    };
    let rect = Rect {
        left: face.left,
        top: face.top,
        right: face.right,
        bottom: face.bottom,
    };
    FacelocBox::new(
        rect.map(|edge| edge as i32),
        face.keypoints,
        face.quarter_turns,
    )
}

/// Frees the faces of one image.
///
/// # Safety
/// `faces` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_faces_free(faces: *mut FacelocFaces) {
    // SAFETY: the caller's promise.
    unsafe { free(faces) }
}
