//! dlib's CNN face detector with the same boxes, and YuNet for small faces, fast on any CPU or NVIDIA GPU.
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

mod builder;
mod copies;
mod detector;
mod encoder;
mod error;
mod face;
mod finder;
mod limits;
mod mmod;
mod model;
mod names;
mod search;
mod suppress;
mod view;
mod yunet;

// These are for the command and the bindings, and may change in any release.
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod runtime;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod weights;

use std::sync::{Mutex, OnceLock, PoisonError};

pub use builder::DetectorBuilder;
pub use detector::Detector;
pub use error::Error;
#[doc(hidden)]
pub use error::is_shortage;
pub use face::Face;
pub use files::{ImageFile, Loader, load_image};
/// The version of the `image` crate whose buffers are taken and returned.
pub use image;
pub use names::{Decoder, Device, Kernels, Model, Precision};
/// The version of `ndarray` whose arrays are taken.
pub use ndarray;
pub use runtime::{Backend, Skipped};
pub use search::Search;
pub use view::{AsImage, ChannelOrder, ImageView};

/// Finds the faces in an image, best first, as face_recognition's `face_locations` does with `model="cnn"`.
///
/// Each upsampling halves the smallest face that is found, and takes four times as long. Without any, that is about 80
/// pixels for [`Model::Cnn`] and 10 for [`Model::Yunet`]. The first call for a model builds a [`Detector`] with the
/// default settings, which later calls share.
pub fn face_locations(image: &(impl AsImage + ?Sized), upsample: u32, model: Model) -> Result<Vec<Face>, Error> {
    shared(model)?.face_locations(image, upsample)
}

/// As [`face_locations`] for each of `images`, in order. They may have any mix of sizes.
pub fn batch_face_locations(images: &[impl AsImage], upsample: u32, model: Model) -> Result<Vec<Vec<Face>>, Error> {
    shared(model)?.batch_face_locations(images, upsample)
}

fn shared(model: Model) -> Result<&'static Detector, Error> {
    const MODELS: usize = <Model as strum::VariantNames>::VARIANTS.len();
    static DETECTORS: [OnceLock<Detector>; MODELS] = [const { OnceLock::new() }; MODELS];
    // Other callers sleep on this, and they may be all the workers of a pool. Building a detector waits for no pool.
    static BUILDING: Mutex<()> = Mutex::new(());

    let shared = &DETECTORS[model as usize];
    if let Some(detector) = shared.get() {
        return Ok(detector);
    }
    let _only_one = BUILDING.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(detector) = shared.get() {
        return Ok(detector);
    }
    let detector = Detector::builder().model(model).build()?;
    Ok(shared.get_or_init(|| detector))
}
