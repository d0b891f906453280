//! From flags to the library's settings.

use faceloc::{Details, Detector, Error, Model, Settings};

use crate::args::{BlurArgs, DetectArgs, EngineArgs, IdentifyArgs, ModelArgs};

impl ModelArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.model = self.model;
        settings.weights = self.weights.clone();
        settings
    }
}

impl EngineArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = self.model.settings();
        settings.device = self.device;
        settings.kernels = self.kernels;
        settings.precision = self.precision;
        settings.gpu_memory = self.gpu_memory;
        settings.threads = usize::try_from(self.cpus).unwrap_or(0);
        settings
    }
}

impl IdentifyArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = self.engine.settings();
        settings.threshold = self.threshold;
        settings.min_face = self.search.min_face;
        settings.rotations = self.search.rotations;
        settings.screen = self.search.screen;
        settings.max_pixels = Some(self.max_pixels);
        settings
    }
}

impl BlurArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = self.engine.settings();
        settings.threshold = self.threshold;
        settings.rotations = self.rotations;
        settings.max_pixels = Some(self.max_pixels);
        if settings.weights.is_none() {
            settings.model.get_or_insert(Model::Yunet);
        }
        settings
    }
}

impl DetectArgs {
    pub fn wanted(&self) -> Details {
        Details::default()
            .landmarks(self.landmarks)
            .encodings(self.encodings)
    }

    pub fn settings(&self) -> Settings {
        let mut settings = self.engine.settings();
        settings.threshold = self.threshold;
        settings.pyramid = self.pyramid;
        settings.single_scale = self.single_scale;
        settings.screen = self.search.screen;
        settings.min_face = self.search.min_face;
        settings.rotations = self.search.rotations;
        settings.larger_than = self.larger_than;
        settings.max_faces = self.max_faces;
        settings.decoder = self.decoder;
        settings.max_pixels = Some(self.max_pixels);
        settings
    }
}

/// A detector, with the models loaded that it takes to give what is `wanted`.
pub fn detector(settings: &Settings, wanted: Details) -> Result<Detector, Error> {
    let detector = Detector::new(settings)?;
    detector.recognizer().prepare(wanted)?;
    Ok(detector)
}
