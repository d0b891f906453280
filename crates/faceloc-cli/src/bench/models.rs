//! Times each model that is on this machine, on the backend that the flags choose.

use std::path::Path;

use anyhow::Result;
use faceloc::internal::weights::{self, Role, WeightSet};
use faceloc::{Alignment, Backend, Detector, Face, Landmarks, Recognizer, Rect, Settings};
use image::RgbImage;
use serde::Serialize;

use super::measure::{at_size, photo};
use super::timer::Timer;
use crate::args::BenchArgs;
use crate::terminal::printable;

/// The size of the image that the detectors search.
pub const IMAGE_SIZE: (u32, u32) = (640, 480);

/// How many images or faces a batch has.
const IMAGES_IN_A_BATCH: usize = 8;
const FACES_IN_A_BATCH: usize = 32;

/// How long each measurement is repeated, unless `--seconds` is given.
const DEFAULT_SECONDS: f64 = 0.15;

/// The models take the same time for any face, so one is made up in the middle of the image.
const FACE: Rect<u32> = Rect {
    left: 260,
    top: 160,
    right: 380,
    bottom: 310,
};
const KEYPOINTS: [[f32; 2]; 5] = [
    [293.0, 218.0],
    [347.0, 218.0],
    [320.0, 248.0],
    [298.0, 278.0],
    [342.0, 278.0],
];

#[derive(Serialize)]
pub struct MeasuredModel {
    /// The name of a published set, or the path that `--encoder` gives.
    pub name: String,
    /// What one call works on, which is `image` for a detector and `face` for the other models.
    pub unit: &'static str,
    /// Where the network runs. A landmark model has none.
    pub backend: Option<BackendNames>,
    /// The median of single calls.
    pub latency_ms: f64,
    pub batch: usize,
    /// Images or faces a second in such a batch.
    pub per_second: f64,
}

#[derive(Serialize)]
pub struct BackendNames {
    pub device: String,
    pub kernels: String,
    pub precision: String,
}

impl From<Backend> for BackendNames {
    fn from(backend: Backend) -> Self {
        Self {
            device: backend.device.to_string(),
            kernels: backend.kernels.to_string(),
            precision: backend.precision.to_string(),
        }
    }
}

/// Times the encoder that `--encoder` names, or every installed model if no flag names any.
///
/// An installed model that fails is left out with a warning.
pub fn measure_models(args: &BenchArgs) -> Result<Vec<MeasuredModel>> {
    let mut bench = Bench {
        settings: args.engine.settings(),
        image: at_size(&photo(args)?, IMAGE_SIZE),
        timer: Timer::repeating_for(args.seconds.unwrap_or(DEFAULT_SECONDS)),
    };
    if let Some(encoder) = &args.encoder {
        return Ok(vec![bench.encoder(encoder)?]);
    }
    if bench.settings.model.is_some() || bench.settings.weights.is_some() {
        return Ok(Vec::new());
    }

    let store = bench.settings.model_store.clone().offline(true);
    bench.settings.model_store = store.clone();
    let mut results = Vec::new();
    for set in weights::sets() {
        if weights::find(&store, set).is_none() {
            continue;
        }
        log::info!("timing {}", set.name);
        match bench.published(set) {
            Ok(measured) => results.push(measured),
            Err(error) => log::warn!("{} is left out: {error}", set.name),
        }
    }
    Ok(results)
}

struct Bench {
    settings: Settings,
    image: RgbImage,
    timer: Timer,
}

impl Bench {
    fn published(&self, set: &WeightSet) -> Result<MeasuredModel> {
        match set.role {
            Role::Detector => self.detector(&set.name),
            Role::SmallLandmarks => self.landmarks(&set.name, Landmarks::Small),
            Role::LargeLandmarks => self.landmarks(&set.name, Landmarks::Large),
            Role::Encoder => self.encoder(set.name.as_ref()),
        }
    }

    fn detector(&self, name: &str) -> Result<MeasuredModel> {
        let mut settings = self.settings.clone();
        settings.weights = Some(name.into());
        let detector = Detector::new(&settings)?;
        let images = [&self.image; IMAGES_IN_A_BATCH];
        let search = |images: &[&RgbImage]| detector.batch_face_locations(images, 0);
        let measured = self.time(name.into(), "image", &images, search)?;
        Ok(MeasuredModel {
            backend: Some(detector.backend().into()),
            ..measured
        })
    }

    fn landmarks(&self, name: &str, landmarks: Landmarks) -> Result<MeasuredModel> {
        let recognizer = Recognizer::new(&self.settings)?;
        let find = |faces: &[Face]| recognizer.face_landmarks(&self.image, faces, landmarks);
        self.time(name.into(), "face", &faces(), find)
    }

    /// The time includes that of aligning the face and cutting its chip.
    fn encoder(&self, name_or_path: &Path) -> Result<MeasuredModel> {
        let mut settings = self.settings.clone();
        settings.encoder = Some(name_or_path.into());
        let recognizer = Recognizer::new(&settings)?;
        let encode = |faces: &[Face]| {
            if settings.details().encodings {
                let alignment = Alignment::default();
                recognizer.face_encodings(&self.image, faces, alignment)?;
            } else {
                recognizer.face_embeddings(&self.image, faces)?;
            }
            Ok(())
        };
        let measured = self.time(printable(name_or_path), "face", &faces(), encode)?;
        Ok(MeasuredModel {
            backend: Some(recognizer.backend()?.into()),
            ..measured
        })
    }

    /// Times `work` on the first of a `batch` alone, and then on all of it.
    fn time<I, T>(
        &self,
        name: String,
        unit: &'static str,
        batch: &[I],
        work: impl Fn(&[I]) -> Result<T, faceloc::Error>,
    ) -> Result<MeasuredModel> {
        let single = &batch[..1];
        // The first call loads the model.
        work(single)?;
        let latency = self.timer.median(3, || work(single))?;
        let batch_seconds = self.timer.median(1, || work(batch))?;
        Ok(MeasuredModel {
            name,
            unit,
            backend: None,
            latency_ms: 1e3 * latency,
            batch: batch.len(),
            per_second: batch.len() as f64 / batch_seconds,
        })
    }
}

fn faces() -> Vec<Face> {
    vec![Face::new(FACE, 1.0).with_keypoints(KEYPOINTS); FACES_IN_A_BATCH]
}
