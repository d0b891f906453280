//! What faceloc's own command and bindings need beyond the public API.
//!
//! Nothing here is a promise: any of it may change or go in any release.

pub use faceloc_cpu::allow_amx;

pub use crate::cancel::{cancel_when, check as check_cancelled};
pub use crate::comparison::{Comparison, Metric};
pub use crate::detector_internals::DetectorInternals;
pub use crate::encoder_files::{DEFAULT_ENCODER, published as published_encoders};
pub use crate::error::is_shortage;
pub use crate::files::{log_warning, max_bytes, quiet_about_more_images, stored_image};
pub use crate::hide::hider::hide_in_plane;
pub use crate::hide::plane::Plane;
pub use crate::hide::sightings::{Cover, covers_of};
pub use crate::hide::style::parse_margin;
pub use crate::models::dlib_encoder::read as read_dlib_encoder;
pub use crate::models::onnx_encoder::read as read_onnx_encoder;
pub use crate::models::{MODELS, ModelTraits, traits_of};
pub use crate::people::group_photos::{Enrolment, Evidence, KnownFace, KnownPhoto};
pub use crate::people::quality::Quality;
pub use crate::people::roster::{Roster, each_name_once};
pub use crate::people::sorting::{KnownFaces, Owner, Sorter};
pub use crate::people::workers::Workers;
pub use crate::photo::Photo;
pub use crate::postponed::{FACES_IN_A_BATCH, PostponedFaces};
pub use crate::result_settings::ResultSettings;
pub use crate::runtime::{KERNEL_NAMES, device_names};
pub use crate::settings::DLIB_ENCODER;
pub use crate::shared_devices::SharedDevices;
pub use crate::track::{MOST_MISSING_SECONDS, Outline, follow_outlines, restore_tracks};

/// The name of each [`Model`](crate::Model).
pub const MODEL_NAMES: &[&str] = <crate::Model as strum::VariantNames>::VARIANTS;

/// Runs work on many threads, with its results in order and its memory bounded.
pub mod pipeline {
    pub use crate::pipeline::*;
}

/// Tells which devices and kernels can run on this machine.
pub mod doctor {
    pub use crate::doctor::*;
}

/// Finds, fetches and reads weights.
pub mod weights {
    pub use crate::loading::{Weights, chosen_set, load};
    pub use crate::weight_files::{Description, describe};
    pub use crate::weights::*;
}
