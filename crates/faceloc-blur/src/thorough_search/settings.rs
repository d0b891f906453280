//! The settings of the first, plain search.

use faceloc::internal::{traits_of, weights};
use faceloc::{Model, Settings};

use crate::error::Error;

/// Fills in the model and the threshold that miss the fewest faces, where the user has chosen none.
pub fn detector_settings(chosen: &Settings) -> Result<Settings, Error> {
    let mut settings = with_model_for_hiding(chosen);
    let model = weights::load(&settings)?.kind;
    if let Some(for_hiding) = traits_of(model).hiding_threshold {
        let threshold = *settings.threshold.get_or_insert(for_hiding);
        if threshold >= 1.0 || threshold.is_nan() {
            return Err(Error::UnreachableThreshold(threshold));
        }
    }
    Ok(settings)
}

/// Fills in only that model, which needs no weights to be read.
pub fn with_model_for_hiding(chosen: &Settings) -> Settings {
    let mut settings = chosen.clone();
    if settings.weights.is_none() && settings.weights_bytes.is_none() {
        settings.model.get_or_insert(Model::Yunet);
    }
    settings
}
