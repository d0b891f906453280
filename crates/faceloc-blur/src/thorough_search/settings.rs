//! The settings of the first, plain search.

use faceloc::internal::weights;
use faceloc::{Model, Settings};
use faceloc_scan::ScanOptions;

use crate::error::Error;

/// YuNet's threshold for hiding, which is lower than its default.
const YUNET_THRESHOLD: f32 = 0.25;

/// Fills in the model and the threshold that miss the fewest faces, where the user has chosen none.
pub fn detector_settings(chosen: &Settings) -> Result<Settings, Error> {
    let mut settings = chosen.clone();
    if settings.weights.is_none() {
        settings.model.get_or_insert(Model::Yunet);
    }
    if weights::load(&settings)?.kind == Model::Yunet {
        let threshold = *settings.threshold.get_or_insert(YUNET_THRESHOLD);
        if threshold >= 1.0 || threshold.is_nan() {
            return Err(Error::UnreachableThreshold(threshold));
        }
    }
    Ok(settings)
}

/// Makes the scan search all that a video's copy would hold, and not only what players show.
pub fn scan_options(upsample: u32) -> ScanOptions {
    ScanOptions {
        upsample,
        for_hiding: true,
        ..ScanOptions::default()
    }
}
