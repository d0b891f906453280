//! From the settings to a model: which weights they mean, and which model reads those.

use std::path::{Path, PathBuf};

use faceloc_tensor::Graph;

use crate::encoders::FaceEncoder;
use crate::error::{Cause, Error};
use crate::models::{FaceModel, Model, ModelOptions};
use crate::runtime::Request;
use crate::settings::Settings;
use crate::weight_files;
use crate::weights::{self, Role, WeightFile, WeightSet, predictor};

/// A model, and where it came from.
pub struct Weights {
    /// The kind of detector.
    pub kind: Model,
    /// The detector itself.
    pub model: Box<dyn FaceModel>,
    /// The file that it was read from.
    pub path: PathBuf,
    /// The hash of the file, or of what a published set's file decompresses to.
    pub sha256: String,
}

/// The published detector that the settings mean, unless they name a file or hold its bytes.
pub fn chosen_set(settings: &Settings) -> Option<&'static WeightSet> {
    if settings.weights_bytes.is_some() {
        return None;
    }
    match &settings.weights {
        Some(weights) => detectors().find(|set| weights.as_os_str() == &*set.name),
        None => {
            let model = settings.model.unwrap_or(settings.default_model());
            detectors().find(|set| model_of(set) == model)
        }
    }
}

/// The model that the settings mean, as far as that can be told without reading a file.
pub(crate) fn likely_model(settings: &Settings) -> Model {
    let of_set = chosen_set(settings).map(model_of);
    of_set.or(settings.model).unwrap_or_default()
}

/// Loads the weights that the settings mean, downloading a published set if need be.
pub fn load(settings: &Settings) -> Result<Weights, Error> {
    let file = match (chosen_set(settings), &settings.weights_bytes) {
        (Some(set), _) => {
            check_kind(settings, Path::new(&set.name), model_of(set))?;
            weight_files::of_set(set, settings)?
        }
        (None, Some(bytes)) => WeightFile::in_memory(bytes).unpacked()?,
        (None, None) => read_named(settings.weights.clone().unwrap_or_default())?,
    };
    let path = file.path.clone();
    let kind = Model::of_file(&file.bytes)
        .or(settings.model)
        .or(Model::of_ending(&path))
        .unwrap_or_default();
    let read = || (kind.family().read)(&file.bytes, settings.model_options());
    let (model, sha256) = file.hash_beside(read);
    let model = model.map_err(|cause| file.error(cause))?;
    // Until the file has been read, its kind is only a guess.
    check_kind(settings, &path, kind)?;
    if settings.screen && !is_published(file) {
        // A call that was cancelled has not decompressed the file to its end.
        crate::cancel::check()?;
        let cause = "screen (--screen) is for the published face weights alone, since YuNet finds \
                     nothing but faces";
        return Err(Error::weights(path, cause));
    }
    Ok(Weights {
        kind,
        model,
        path,
        sha256,
    })
}

/// Loads a model's default weights, from where the `settings` of another model say to look.
pub(crate) fn default_weights_of(model: Model, settings: &Settings) -> Result<Weights, Error> {
    load(&Settings {
        model: Some(model),
        model_dir: settings.model_dir.clone(),
        model_store: settings.model_store.clone(),
        ..Settings::default()
    })
}

/// Reads the bytes of a published set. Landmark models have no graph.
pub(crate) fn graph_of(set: &WeightSet, file: &WeightFile<'_>) -> Result<Option<Graph>, Error> {
    let bytes = &file.bytes[..];
    let read = || -> Result<Option<Graph>, Cause> {
        match set.role {
            Role::Detector => {
                let model = (model_of(set).family().read)(bytes, ModelOptions::default())?;
                Ok(Some(model.graph().clone()))
            }
            Role::Encoder => Ok(Some((FaceEncoder::of_file(bytes).read)(bytes)?)),
            Role::SmallLandmarks | Role::LargeLandmarks => predictor::parse(bytes).map(|_| None),
        }
    };
    read().map_err(|cause| file.error(cause))
}

/// What a `request` becomes for a published set that runs by itself.
pub(crate) fn request_for(set: &WeightSet, file: &WeightFile<'_>, request: Request) -> Request {
    match set.role {
        Role::Detector => request.for_detector(model_of(set), false),
        Role::Encoder => request.for_encoder(FaceEncoder::of_file(&file.bytes).is_sensitive),
        Role::SmallLandmarks | Role::LargeLandmarks => request,
    }
}

/// The model that runs a published detector.
fn model_of(set: &WeightSet) -> Model {
    let named = set.model.as_deref().and_then(|name| name.parse().ok());
    named.unwrap_or_default()
}

fn detectors() -> impl Iterator<Item = &'static WeightSet> {
    weights::sets()
        .iter()
        .filter(|set| set.role == Role::Detector)
}

/// Whether a file is one of the published detectors, compressed or not.
fn is_published(file: WeightFile<'_>) -> bool {
    let Ok(file) = file.unpacked() else {
        return false;
    };
    let hash = weights::sha256(&file.bytes);
    detectors().any(|set| set.sha256 == hash)
}

/// Refuses weights of one `kind` where the settings are for another.
fn check_kind(settings: &Settings, path: &Path, kind: Model) -> Result<(), Error> {
    if let Some(asked) = settings.model
        && asked != kind
    {
        let cause = format!("these weights are for the {kind} model, and {asked} was asked for");
        return Err(Error::weights(path, cause));
    }
    kind.check_options(settings.model_options())
}

/// Reads the file that the user has named, or says what else the name is.
fn read_named(path: PathBuf) -> Result<WeightFile<'static>, Error> {
    if let Some(set) = weights::named(&path) {
        let cause = format!("these weights are for the {}, not for a detector", set.role);
        return Err(Error::weights(path, cause));
    }
    if weight_files::is_unknown_name(&path) {
        let names: Vec<&str> = detectors().map(|set| &*set.name).collect();
        let cause = format!(
            "there is no such file, and the named weights are {}",
            names.join(", ")
        );
        return Err(Error::weights(path, cause));
    }
    WeightFile::read(&path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_published_detector_names_a_model() {
        for set in detectors() {
            assert_eq!(set.model, Some(model_of(set).to_string()), "{}", set.name);
        }
    }
}
