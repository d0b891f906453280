//! Makes the detector for a command line that may have been written for face_recognition.

use std::ops::Range;

use anyhow::{Result, anyhow, bail, ensure};
use faceloc::internal::{Comparison, DEFAULT_ENCODER, published_encoders};
use faceloc::{Detector, Error, Settings};
use faceloc_people::Recognition;

use crate::args::IdentifyArgs;

/// The thresholds that make sense for YuNet. Any other was meant for the CNN.
const YUNET_THRESHOLDS: Range<f32> = 0.25..1.0;

/// How faces are found and compared where no stored rows decide that.
pub fn recognition(args: &IdentifyArgs) -> Result<Recognition> {
    let mut settings = args.settings();
    if settings.encoder.is_none() {
        settings.encoder = Some(DEFAULT_ENCODER.into());
        refuse_values_meant_for_dlib(args.tolerance, &settings)?;
    }
    let detector = Detector::new(&settings).map_err(|error| with_way_back(error, &settings))?;
    Ok(Recognition::with_detector(detector, args.upsample)?)
}

fn is_detector_chosen(settings: &Settings) -> bool {
    settings.model.is_some() || settings.weights.is_some() || settings.screen
}

/// Names `--encoder dlib` in an error for missing weights, if that flag would do without them.
fn with_way_back(error: Error, settings: &Settings) -> anyhow::Error {
    let Some(missing) = error.missing_weights() else {
        return error.into();
    };
    let is_encoder = published_encoders().any(|set| set.name == missing);
    let is_default_detector = !is_detector_chosen(settings) && !settings.details().encodings;
    if !is_encoder && !is_default_detector {
        return error.into();
    }
    anyhow!(
        "{error}\nOr give --encoder dlib, which needs only face_recognition's weights, but names \
         far more strangers."
    )
}

/// Command lines that were written for face_recognition name no encoder, and their numbers mean
/// something else to SFace and YuNet. This refuses those that would name strangers, or find nothing
/// but rubbish.
fn refuse_values_meant_for_dlib(tolerance: Option<f64>, settings: &Settings) -> Result<()> {
    if let Some(tolerance) = tolerance {
        refuse_looser_than_any_default(tolerance)?;
    }
    if let Some(threshold) = settings.threshold
        && !is_detector_chosen(settings)
        && !YUNET_THRESHOLDS.contains(&threshold)
    {
        bail!(
            "--threshold {threshold} does not suit yunet, the default detector, whose scores run \
             from 0 to 1. Leave it out, or say which detector it is for with --model cnn or \
             --model yunet"
        );
    }
    Ok(())
}

pub fn refuse_looser_than_any_default(tolerance: f64) -> Result<()> {
    let loosest_default = Comparison::OF_EMBEDDINGS.naming_tolerance_among(1);
    refuse_looser_tolerance(tolerance, loosest_default)
}

pub fn refuse_looser_tolerance(tolerance: f64, default: f64) -> Result<()> {
    ensure!(
        tolerance <= default,
        "--tolerance {tolerance} would name many strangers with {DEFAULT_ENCODER}, the default \
         encoder, whose distances are not face_recognition's. Leave it out, or say which \
         encoder it is for with --encoder dlib or --encoder {DEFAULT_ENCODER}"
    );
    Ok(())
}
