//! dlib's CNN face detector, landmarks and encodings with the same results, and YuNet for small faces, fast on any CPU
//! or NVIDIA GPU.
//!
//! ```no_run
//! use faceloc::Model;
//!
//! let image = faceloc::load_image("photo.jpg")?;
//! for face in faceloc::face_locations(&image, 1, Model::Cnn)? {
//!     println!("{} {} {} {} {:.2}", face.top, face.right, face.bottom, face.left, face.score);
//! }
//! # Ok::<(), faceloc::Error>(())
//! ```
//!
//! A [`Detector`] chooses the device, the weights and the threshold, and [tells](Detector::backend) what it runs on.
//! [`face_landmarks`] and [`face_encodings`] go on from its faces, and a [`Recognizer`] does so with settings.
//! A [`Loader`] reads images from files and from memory, and a [`Tracker`] follows faces through a video.
//! Warnings, such as a GPU that goes unused, go to the [`log`] crate.
//!
//! The weights are downloaded on first use, checked, and cached. These variables change that:
//!
//! | Variable | Meaning |
//! |---|---|
//! | `FACELOC_MODEL_DIR` | A folder of weights, looked at first |
//! | `FACELOC_MODEL_URL` | A mirror to download from |
//! | `FACELOC_OFFLINE=1` | Never download |
//! | `FACELOC_DEVICE` | The default [`Device`]: `auto`, `cpu`, `cuda` or `cuda:N` |
#![forbid(unsafe_code)]

mod align;
mod builder;
mod cancel;
mod copies;
mod describe;
mod details;
mod detection;
mod detector;
mod doctor;

mod encoding;
mod error;
mod face;
mod face_box;
mod files;
mod finder;
pub mod hide;
mod landmarks;
mod limits;
mod loading;
mod models;
mod names;

pub mod people;
mod photo;
mod pipeline;
mod recognizer;
mod rect;
mod result_settings;
mod runtime;
mod screen;
mod search;
mod settings;
mod similarity;

mod track;
mod view;
mod weights;

// These are for the command and the bindings, and may change in any release.
#[doc(hidden)]
pub mod internal;

pub use builder::DetectorBuilder;
pub use cancel::CancelToken;
pub use details::{DescribedFace, Details};
pub use detector::Detector;
pub use encoding::Encoding;
pub use error::Error;
pub use face::Face;
pub use face_box::{AsBox, FaceBox};
pub use files::{ImageFile, Loader, load_image};
/// The version of the `image` crate whose buffers are taken and returned.
pub use image;
pub use models::Model;
pub use names::{Landmarks, Precision};
/// The version of `ndarray` whose arrays are taken.
pub use ndarray;
use once_cell::sync::OnceCell;
pub use recognizer::{Alignment, Recognizer};
pub use rect::Rect;
pub use runtime::{Backend, Decoder, Device, Kernels, Skipped};
pub use search::Search;
pub use settings::Settings;
pub use track::{Tracked, Tracker};
pub use view::{AsImage, ChannelOrder, ImageView};

/// Finds the faces in an image, best first, as face_recognition's `face_locations` does with `model="cnn"`.
///
/// Each upsampling halves the smallest face that is found, and takes four times as long. Without any, that is about 80
/// pixels for [`Model::Cnn`] and 10 for [`Model::Yunet`]. The first call for a model builds a [`Detector`] with the
/// default settings, which later calls share.
pub fn face_locations(
    image: &(impl AsImage + ?Sized),
    upsample: u32,
    model: Model,
) -> Result<Vec<Face>, Error> {
    shared(model)?.face_locations(image, upsample)
}

/// As [`face_locations`] for each of `images`, in order. They may have any mix of sizes.
pub fn batch_face_locations(
    images: &[impl AsImage],
    upsample: u32,
    model: Model,
) -> Result<Vec<Vec<Face>>, Error> {
    shared(model)?.batch_face_locations(images, upsample)
}

/// The points of each face as `[x, y]`, as face_recognition's `face_landmarks` finds them.
///
/// This and [`face_encodings`] share a [`Recognizer`] with the default settings.
pub fn face_landmarks(
    image: &(impl AsImage + ?Sized),
    faces: &[Face],
    landmarks: Landmarks,
) -> Result<Vec<Vec<[i32; 2]>>, Error> {
    shared_recognizer()?.face_landmarks(image, faces, landmarks)
}

/// The encoding of each face, as face_recognition's `face_encodings` gives it.
pub fn face_encodings(
    image: &(impl AsImage + ?Sized),
    faces: &[Face],
) -> Result<Vec<Encoding>, Error> {
    shared_recognizer()?.face_encodings(image, faces, Alignment::default())
}

fn shared(model: Model) -> Result<&'static Detector, Error> {
    const MODELS: usize = <Model as strum::VariantNames>::VARIANTS.len();
    static DETECTORS: [OnceCell<Detector>; MODELS] = [const { OnceCell::new() }; MODELS];
    DETECTORS[model as usize].get_or_try_init(|| Detector::builder().model(model).build())
}

fn shared_recognizer() -> Result<&'static Recognizer, Error> {
    static RECOGNIZER: OnceCell<Recognizer> = OnceCell::new();
    RECOGNIZER.get_or_try_init(|| Detector::builder().build_recognizer())
}
