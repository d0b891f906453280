//! Describes for OpenAPI the bodies that no type of this crate holds. A test compares the
//! description with real rows.
#![expect(dead_code, reason = "these types are only described, and never made")]

use utoipa::ToSchema;

/// An image file in any format that faceloc reads.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct ImageBytes(Vec<u8>);

/// A form with one file. Its other fields are taken like those of the query.
#[derive(ToSchema)]
pub struct ImageForm {
    image: ImageBytes,
}

/// What one image came to, as the commands write it.
#[derive(ToSchema)]
#[schema(as = Row)]
pub struct RowSchema {
    /// The name of the form's file, or `-` for a body that is the image.
    path: String,
    /// The width of the upright image.
    width: u32,
    /// The height of the upright image.
    height: u32,
    /// The encoder of the faces' embeddings, if they have any.
    encoder: Option<String>,
    /// The faces, best first.
    faces: Vec<FaceSchema>,
    /// Why faces may be missing, such as damage to the file.
    warning: Option<String>,
}

/// A face. Its box is in pixels of the upright image, and leaves out `right` and `bottom`.
#[derive(ToSchema)]
#[schema(as = Face)]
pub struct FaceSchema {
    top: u32,
    right: u32,
    bottom: u32,
    left: u32,
    /// The detector's confidence.
    score: f32,
    /// The known person that the face is taken for.
    name: Option<String>,
    /// The distance to the nearest known face of that person.
    distance: Option<f64>,
    /// `[x, y]` of the right eye, the left eye, the nose, and the mouth's right and left corners.
    keypoints: Option<Vec<Vec<f32>>>,
    /// `[x, y]` of each of dlib's landmarks.
    landmarks: Option<Vec<Vec<i32>>>,
    /// The numbers from an ONNX encoder.
    embedding: Option<Vec<f32>>,
    /// The numbers from dlib's encoder.
    encoding: Option<Vec<f32>>,
    /// How sharp the face is, from 0 to 1.
    sharpness: Option<f32>,
    /// What was found, if the model was trained with labels.
    label: Option<String>,
}

/// A form with one file, as DeepStack takes it.
#[derive(ToSchema)]
pub struct SearchForm {
    image: ImageBytes,
    /// The least confidence, from 0 to 1. It can only make the server stricter.
    min_confidence: Option<f64>,
}

/// A form with two files.
#[derive(ToSchema)]
pub struct MatchForm {
    image1: ImageBytes,
    image2: ImageBytes,
}

/// A form with a name and any number of files.
#[derive(ToSchema)]
pub struct RegisterForm {
    /// The person's name.
    userid: String,
    image: Vec<ImageBytes>,
}
