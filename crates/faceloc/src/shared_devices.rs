//! Lets several detectors share one number of threads, and one budget of memory on a card.

use std::sync::Arc;

use crate::detector::{Detector, threshold_for};
use crate::error::Error;
use crate::loading;
use crate::runtime::Devices;
use crate::settings::Settings;

/// The devices of several detectors.
pub struct SharedDevices(Arc<Devices>);

impl SharedDevices {
    /// Takes the threads and the GPU memory from `settings`. No GPU is opened yet.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let request = settings.request()?;
        Ok(Self(Devices::new(request, settings.trial_file())))
    }

    /// Does what [`Detector::new`] does, on these devices.
    pub fn detector(&self, settings: &Settings) -> Result<Detector, Error> {
        Detector::on_devices(settings, Some(self.0.clone()))
    }

    /// A detector that finds the same faces as that one, and needs no encoder's weights.
    pub fn detector_without_encoder(&self, settings: &Settings) -> Result<Detector, Error> {
        let model = loading::load(settings)?.kind;
        self.detector(&Settings {
            model: Some(model),
            threshold: Some(threshold_for(model, settings)),
            encoder: None,
            encoder_bytes: None,
            ..settings.clone()
        })
    }
}
