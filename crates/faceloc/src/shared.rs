//! face_recognition's functions. They share detectors and a recognizer that have the default
//! settings, and are built on first use.

use once_cell::sync::OnceCell;
use strum::VariantArray;

use crate::detector::Detector;
use crate::encoding::Encoding;
use crate::error::Error;
use crate::face::Face;
use crate::models::Model;
use crate::names::Landmarks;
use crate::recognizer::{Alignment, Recognizer};
use crate::view::AsImage;

/// Finds the faces in an image, best first, as face_recognition's `face_locations` does with
/// `model="cnn"`.
///
/// `upsample` is how often the image is doubled first. Each time halves the smallest face that is
/// found, and makes the search four times as long. Without any, the smallest is about 80 pixels for
/// [`Model::Cnn`] and 10 for [`Model::Yunet`].
///
/// The first call for a model builds a [`Detector`] with the default settings, which later calls
/// share.
pub fn face_locations(
    image: &(impl AsImage + ?Sized),
    upsample: u32,
    model: Model,
) -> Result<Vec<Face>, Error> {
    detector(model)?.face_locations(image, upsample)
}

/// The [`face_locations`] of each of `images`, in order. They may have any mix of sizes.
pub fn batch_face_locations(
    images: &[impl AsImage],
    upsample: u32,
    model: Model,
) -> Result<Vec<Vec<Face>>, Error> {
    detector(model)?.batch_face_locations(images, upsample)
}

/// The points of each face as `[x, y]`, as face_recognition's `face_landmarks` finds them.
///
/// This and [`face_encodings`] share a [`Recognizer`] with the default settings.
pub fn face_landmarks(
    image: &(impl AsImage + ?Sized),
    faces: &[Face],
    landmarks: Landmarks,
) -> Result<Vec<Vec<[i32; 2]>>, Error> {
    recognizer()?.face_landmarks(image, faces, landmarks)
}

/// The encoding of each face, as face_recognition's `face_encodings` gives it.
pub fn face_encodings(
    image: &(impl AsImage + ?Sized),
    faces: &[Face],
) -> Result<Vec<Encoding>, Error> {
    recognizer()?.face_encodings(image, faces, Alignment::default())
}

fn detector(model: Model) -> Result<&'static Detector, Error> {
    const MODELS: usize = Model::VARIANTS.len();
    static DETECTORS: [OnceCell<Detector>; MODELS] = [const { OnceCell::new() }; MODELS];
    DETECTORS[model as usize].get_or_try_init(|| Detector::builder().model(model).build())
}

fn recognizer() -> Result<&'static Recognizer, Error> {
    static RECOGNIZER: OnceCell<Recognizer> = OnceCell::new();
    RECOGNIZER.get_or_try_init(|| Detector::builder().build_recognizer())
}
