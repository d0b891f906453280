//! dlib's CNN face detector, with the same boxes, fast on any CPU or NVIDIA GPU.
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

mod backends;
mod boxes;
mod builder;
mod dat;
mod detector;
mod error;
mod fallback;
mod files;
#[doc(hidden)]
pub mod internal;
mod named_settings;
#[doc(hidden)]
pub mod pipeline;
mod search;
mod self_test;
mod settings;
mod suppress;
mod view;
mod weights;

use std::sync::{Mutex, OnceLock, PoisonError};

pub use backends::{Backend, Skipped};
pub use boxes::Face;
pub use builder::DetectorBuilder;
pub use detector::Detector;
pub use error::Error;
pub use files::{ImageFile, Loader, load_image};
/// The version of the `image` crate whose buffers are taken and returned.
pub use image;
/// The version of `ndarray` whose arrays are taken.
pub use ndarray;
pub use search::Search;
pub use settings::{Decoder, Device, Kernels, Model, Precision};
pub use view::{AsImage, ChannelOrder, ImageView};

/// Finds the faces in an image, best first, as face_recognition's `face_locations` does with `model="cnn"`.
///
/// Each upsampling halves the smallest face that is found, from about 80 pixels, and takes four times as long.
/// The first call builds a [`Detector`] with the default settings, which later calls share.
pub fn face_locations(image: &(impl AsImage + ?Sized), upsample: u32, model: Model) -> Result<Vec<Face>, Error> {
    shared(model)?.face_locations(image, upsample)
}

/// As [`face_locations`] for each of `images`, in order. They may have any mix of sizes.
pub fn batch_face_locations(images: &[impl AsImage], upsample: u32, model: Model) -> Result<Vec<Vec<Face>>, Error> {
    shared(model)?.batch_face_locations(images, upsample)
}

fn shared(Model::Cnn: Model) -> Result<&'static Detector, Error> {
    static DETECTOR: OnceLock<Detector> = OnceLock::new();
    static BUILDING: Mutex<()> = Mutex::new(());
    let _only_one = DETECTOR.get().is_none().then(|| BUILDING.lock().unwrap_or_else(PoisonError::into_inner));
    match DETECTOR.get() {
        Some(detector) => Ok(detector),
        None => Detector::builder().build().map(|detector| DETECTOR.get_or_init(|| detector)),
    }
}
