//! The one list of the settings that change which faces a detector finds, or where.
//!
//! The command and Ray store these beside their results, and refuse to continue a run that had
//! others. Each has its own stored form, and neither form may change: a later setting joins a form
//! only where it is asked for, so that the files from before it still match.

use std::num::NonZero;

use serde_json::{Map, Value, json};

use crate::detector::Detector;
use crate::encoder_id::EncoderId;
use crate::models::Model;
use crate::names::Precision;
use crate::runtime::Decoder;
use crate::settings::Settings;

/// The `N` of `pyramid_down<N>` in every published MMOD model.
const PUBLISHED_PYRAMID: u32 = 6;

/// What decides a detector's faces. The fields mean what those of [`Settings`] do.
#[derive(Clone, Debug, PartialEq)]
pub struct ResultSettings {
    weights_sha256: String,
    model: Model,
    threshold: f32,
    pyramid: Option<u32>,
    single_scale: bool,
    screen: bool,
    min_face: Option<NonZero<u32>>,
    rotations: bool,
    larger_than: Option<u32>,
    max_faces: Option<NonZero<usize>>,
    det_size: Option<(u32, u32)>,
    encoder: Option<EncoderId>,
    precision: Precision,
    decoder: Decoder,
}

impl ResultSettings {
    /// The settings that are in force in `detector`.
    pub fn of(detector: &Detector) -> Self {
        Self {
            encoder: detector.encoder().cloned(),
            ..Self::new(detector.settings(), detector.weights_sha256())
        }
    }

    fn new(settings: &Settings, weights_sha256: &str) -> Self {
        // Every field is named, so that a new setting does not compile until it is sorted here.
        let Settings {
            model,
            threshold,
            pyramid,
            single_scale,
            screen,
            min_face,
            rotations,
            larger_than,
            max_faces,
            det_size,
            precision,
            decoder,
            // The hashes of the weights and of the encoder stand for these.
            weights: _,
            encoder: _,
            model_dir: _,
            model_store: _,
            weights_bytes: _,
            encoder_bytes: _,
            small_landmarks_bytes: _,
            large_landmarks_bytes: _,
            // Whoever opens the files stores this, since a run may have a loader of its own.
            ignore_orientation: _,
            // These say where and within which limits to run. A run may go on on another machine.
            max_pixels: _,
            device: _,
            kernels: _,
            threads: _,
            gpu_memory: _,
            cpu_after_fork: _,
        } = *settings;
        Self {
            weights_sha256: weights_sha256.into(),
            model: model.unwrap_or_default(),
            threshold: threshold.unwrap_or_default(),
            pyramid,
            single_scale,
            screen,
            min_face,
            rotations,
            larger_than,
            max_faces,
            det_size,
            encoder: None,
            precision,
            decoder: decoder.unwrap_or_default(),
        }
    }

    /// The command's form, in which each setting has the name of its flag.
    pub fn by_flag(&self) -> Map<String, Value> {
        let mut flags = Map::new();
        let mut add = |flag: &str, value: Value| flags.insert(flag.into(), value);
        add("weights", json!(self.weights_sha256));
        add("threshold", json!(self.threshold.to_string()));
        add("min-face", json!(self.min_face));
        add("rotations", json!(self.rotations));
        add("precision", json!(self.precision.to_string()));
        add("decoder", json!(self.decoder.to_string()));
        // The first release had the default model alone, and did not name it.
        if self.model == Model::default() {
            add("pyramid", json!(self.pyramid.unwrap_or(PUBLISHED_PYRAMID)));
        } else {
            add("model", json!(self.model.to_string()));
            add("single-scale", json!(self.single_scale));
        }
        for (flag, value) in self.later_settings() {
            add(&flag.replace('_', "-"), value);
        }
        if self.screen {
            add("screen", json!(true));
        }
        flags
    }

    /// Ray's form: a list of eight values, and then an object of any later settings. It leaves out
    /// the decoder, which Ray's driver does not use and stores for itself.
    pub fn as_list(&self) -> Value {
        let mut list = vec![
            json!(self.weights_sha256),
            json!(self.threshold.to_string()),
            json!(self.pyramid),
            json!(self.single_scale),
            json!(self.screen),
            json!(self.min_face),
            json!(self.rotations),
            json!(self.precision.to_string()),
        ];
        let later = self.later_settings();
        if !later.is_empty() {
            list.push(later.into());
        }
        list.into()
    }

    /// The settings that came after both forms were fixed, as far as they are asked for.
    fn later_settings(&self) -> Map<String, Value> {
        let mut settings = Map::new();
        if let Some(pixels) = self.larger_than {
            settings.insert("larger_than".into(), json!(pixels));
        }
        if let Some(faces) = self.max_faces {
            settings.insert("max_faces".into(), json!(faces));
        }
        if let Some((width, height)) = self.det_size {
            settings.insert("det_size".into(), json!(format!("{width}x{height}")));
        }
        // The name is left out, since a file that has been renamed is still the same encoder.
        if let Some(encoder) = &self.encoder {
            settings.insert("encoder".into(), json!(encoder.hash_digits()));
        }
        settings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(changes: &[(&str, &str)]) -> ResultSettings {
        let mut settings = Settings::default();
        for (name, value) in changes {
            settings.set(name, value).unwrap();
        }
        ResultSettings::new(&settings, "4cb1")
    }

    #[test]
    fn the_defaults_keep_their_released_forms() {
        let settings = with(&[("threshold", "0"), ("device", "cpu"), ("threads", "2")]);
        let flags = json!({
            "weights": "4cb1", "threshold": "0", "min-face": null, "rotations": false,
            "precision": "auto", "decoder": "cpu", "pyramid": 6,
        });
        assert_eq!(Value::from(settings.by_flag()), flags);
        assert_eq!(
            settings.as_list().to_string(),
            r#"["4cb1","0",null,false,false,null,false,"auto"]"#
        );
    }

    #[test]
    fn later_settings_are_stored_where_they_are_asked_for() {
        let settings = with(&[("model", "yunet"), ("threshold", "0.8"), ("max_faces", "3")]);
        let flags = json!({
            "weights": "4cb1", "threshold": "0.8", "min-face": null, "rotations": false,
            "precision": "auto", "decoder": "cpu", "model": "yunet", "single-scale": false,
            "max-faces": 3,
        });
        assert_eq!(Value::from(settings.by_flag()), flags);
        assert_eq!(settings.as_list()[8], json!({"max_faces": 3}));
    }
}
