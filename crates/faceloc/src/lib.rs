//! Finds faces, their landmarks and their encodings, fast on any CPU or GPU.
//!
//! It runs dlib's CNN face detector, landmark models and encoder with dlib's own results, and YuNet
//! for small faces. It also runs SCRFD, and the encoders SFace and ArcFace.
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
//! | To do this | Use |
//! |---|---|
//! | Choose the model, the device or the threshold | [`Detector::builder`], or [`Settings`] |
//! | Choose the scale, or keep only some faces | [`Search`] |
//! | Read an image from a file or from memory | [`load_image`], or a [`Loader`] |
//! | Search pixels that you already have | [`ImageView`], or anything that is [`AsImage`] |
//! | Search a camera's YUV, or a frame in GPU memory | [`ImageView`] |
//! | Get faces with their landmarks and encodings | [`Detector::describe_faces`] |
//! | Get landmarks or encodings for known boxes | [`face_encodings`], or a [`Recognizer`] |
//! | Get faces with embeddings, from SFace or ArcFace | [`DetectorBuilder::encoder`] |
//! | Group encodings or embeddings, or give them names | [`people`] |
//! | Blur or cover faces | [`hide`] |
//! | Follow faces through a video | [`Tracker`] |
//! | Say where weights are kept, or forbid downloads | [`ModelStore`] |
//! | Build weights into your program | [`DetectorBuilder::weights_from_bytes`] |
//! | Stop a long call from another thread | [`CancelToken`] |
//!
//! Warnings, such as that a GPU goes unused, go to the [`log`] crate.
//!
//! The weights are downloaded on first use, checked, and cached. These variables change that:
//!
//! | Variable | Meaning |
//! |---|---|
//! | `FACELOC_MODEL_DIR` | A folder of weights, looked at first |
//! | `FACELOC_MODEL_URL` | A mirror to download from |
//! | `FACELOC_OFFLINE=1` | Never download |
//! | `FACELOC_ACCEPT_NON_COMMERCIAL=1` | Accept InsightFace's terms, and so allow its downloads |
//! | `FACELOC_DEVICE` | The default [`Device`]: `auto`, `cpu`, `gpu`, `gpu:N`, `cuda` or `cuda:N` |
//!
//! # Cargo features
//!
//! All are on by default. Without them, half as many crates are built.
//!
//! | Feature | What it adds | Without it |
//! |---|---|---|
//! | `cuda` | NVIDIA's GPUs, through CUDA | They are left to `wgpu` |
//! | `wgpu` | Any GPU, through Vulkan, Metal or DirectX 12 | What CUDA does not take runs on the CPU |
//! | `download` | Downloading weights | They have to be on disk, or be given as bytes |
//! | `avif`, `heic`, `jxl`, `tiff` | That format of image | Such a file is an error |
//!
//! `cuda` uses cudarc 0.19 with its features `dynamic-loading` and `cuda-12090`. Cargo merges a
//! crate's features, so a program that uses that release of cudarc itself has to choose these too.
#![forbid(unsafe_code)]

mod align;
mod builder;
mod cancel;
mod comparison;
mod copies;
mod describe;
mod details;
mod detection;
mod detector;
mod detector_internals;
mod doctor;
mod embedding;
mod encoder_files;
mod encoder_id;
mod encoders;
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
mod picture;
mod pipeline;
mod postponed;
mod recognizer;
mod rect;
mod result_settings;
mod runtime;
mod sampling;
mod screen;
mod search;
mod settings;
mod shared;
mod shared_devices;
mod sharpness;
mod side_by_side;
mod similarity;
mod track;
mod view;
mod weight_files;
mod weights;

#[doc(hidden)]
pub mod internal;

pub use builder::DetectorBuilder;
pub use cancel::CancelToken;
pub use details::{DescribedFace, Details};
pub use detector::Detector;
pub use embedding::Embedding;
pub use encoder_id::EncoderId;
pub use encoding::Encoding;
pub use error::Error;
pub use face::Face;
pub use face_box::{AsBox, FaceBox};
#[cfg(feature = "cuda")]
pub use faceloc_cuda::CudaStream;
pub use files::{ImageFile, Loader, load_image};
/// The version of the `image` crate whose buffers are taken and returned.
pub use image;
pub use models::Model;
pub use names::{Landmarks, Precision};
/// The version of `ndarray` whose arrays are taken.
pub use ndarray;
pub use recognizer::{Alignment, Recognizer};
pub use rect::Rect;
pub use runtime::{Backend, Decoder, Device, Kernels, Skipped};
pub use search::Search;
pub use settings::Settings;
pub use shared::{batch_face_locations, face_encodings, face_landmarks, face_locations};
pub use track::{Tracked, Tracker};
pub use view::{AsImage, ChannelOrder, ColorSpace, ImageView};
pub use weights::{DownloadProgress, ModelStore, WeightBytes};
