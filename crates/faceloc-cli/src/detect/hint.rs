//! What to try when photos had no face.

use faceloc::{Detector, Model};

use crate::args::DetectArgs;

/// `None` where small faces are not wanted, or the model is not one for faces.
pub fn about_small_faces(args: &DetectArgs, detector: &Detector) -> Option<String> {
    let is_published = faceloc::internal::weights::sets()
        .iter()
        .any(|set| set.sha256 == detector.weights_sha256());
    if args.larger_than.is_some() || !is_published {
        return None;
    }
    let is_yunet = detector.settings().model == Some(Model::Yunet);
    let (smallest, remedy) = match args.search.min_face {
        Some(pixels) => (pixels.get(), "a smaller --min-face".into()),
        None => {
            let unscaled: u32 = if is_yunet { 10 } else { 80 };
            (
                unscaled.unbounded_shr(args.upsample).max(1),
                format!("--upsample {}", args.upsample + 1),
            )
        }
    };
    let other = if is_yunet {
        "a lower --threshold"
    } else {
        "--model yunet"
    };
    Some(format!(
        "for small faces, under about {smallest} pixels, try {other} or {remedy}"
    ))
}
