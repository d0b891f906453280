//! From flags to the library's settings.

use faceloc::described::Wanted;
use faceloc::settings::Settings;
use faceloc::{Detector, Error, Model};

use crate::args::{BlurArgs, DetectArgs, EngineArgs, IdentifyArgs, ModelArgs, SearchArgs};

impl ModelArgs {
    pub fn settings(&self) -> Settings {
        Settings {
            model: self.model,
            weights: self.weights.clone(),
            ..Settings::default()
        }
    }
}

impl EngineArgs {
    pub fn settings(&self) -> Settings {
        let Self {
            device,
            kernels,
            precision,
            gpu_memory,
            cpus,
            ..
        } = *self;
        let threads = usize::try_from(cpus).unwrap_or(0);
        Settings {
            device,
            kernels,
            precision,
            gpu_memory,
            threads,
            ..self.model.settings()
        }
    }
}

impl IdentifyArgs {
    pub fn settings(&self) -> Settings {
        let Self {
            threshold,
            search:
                SearchArgs {
                    min_face,
                    rotations,
                    screen,
                },
            ..
        } = *self;
        Settings {
            threshold,
            min_face,
            rotations,
            screen,
            max_pixels: Some(self.max_pixels),
            ..self.engine.settings()
        }
    }
}

impl BlurArgs {
    pub fn settings(&self) -> Settings {
        let Self {
            threshold,
            rotations,
            ..
        } = *self;
        let mut settings = Settings {
            threshold,
            rotations,
            max_pixels: Some(self.max_pixels),
            ..self.engine.settings()
        };
        if settings.weights.is_none() {
            settings.model.get_or_insert(Model::Yunet);
        }
        settings
    }
}

impl DetectArgs {
    pub fn wanted(&self) -> Wanted {
        Wanted {
            landmarks: self.landmarks,
            encodings: self.encodings,
            chips: self.aligned,
            larger_than: self.larger_than,
            max_faces: self.max_faces.map(Into::into),
        }
    }

    pub fn settings(&self) -> Settings {
        let Self {
            threshold,
            pyramid,
            single_scale,
            decoder,
            ..
        } = *self;
        let SearchArgs {
            min_face,
            rotations,
            screen,
        } = self.search;
        let max_pixels = Some(self.max_pixels);
        Settings {
            threshold,
            pyramid,
            single_scale,
            screen,
            min_face,
            rotations,
            decoder,
            max_pixels,
            ..self.engine.settings()
        }
    }
}

/// A detector, with the models loaded that it takes to give what is `wanted`.
pub fn detector(settings: &Settings, wanted: Wanted) -> Result<Detector, Error> {
    let detector = Detector::new(settings)?;
    detector.recognizer().prepare(wanted)?;
    Ok(detector)
}
