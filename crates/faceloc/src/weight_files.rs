//! Which file of weights the settings mean for each role, and the landmark models in such files.

use std::path::{Path, PathBuf};

use crate::encoders;
use crate::error::Error;
use crate::landmarks::Predictor;
use crate::names::Landmarks;
use crate::settings::Settings;
use crate::weights::{self, Role, WeightFile, WeightSet, dat, predictor};

/// The decompressed file that stands for a published set: from the settings' `model_dir` if that
/// has one, and otherwise from their store.
pub(crate) fn of_set(set: &WeightSet, settings: &Settings) -> Result<WeightFile<'static>, Error> {
    if let Some(folder) = &settings.model_dir {
        if !folder.is_dir() {
            return Err(Error::weights(folder, "there is no such folder of models"));
        }
        // Two detectors are published under one name, so the folder cannot tell which of them it
        // has. A detector that is asked for by its own name is therefore not looked for there,
        // unless it is one of InsightFace's, whose users have a folder for each pack.
        let is_named = set.role == Role::Detector && settings.weights.is_some();
        let is_looked_for = !is_named || set.pack.is_some();
        if is_looked_for && let Some(path) = weights::in_unchecked_folder(folder, set) {
            return WeightFile::read(&path)?.unpacked();
        }
    }
    weights::obtain(&settings.model_store, set)
}

/// The decompressed file for a role: the settings' bytes for it, or else its default set.
pub(crate) fn of_role(role: Role, settings: &Settings) -> Result<WeightFile<'_>, Error> {
    let in_memory = match role {
        Role::Detector => &settings.weights_bytes,
        Role::SmallLandmarks => &settings.small_landmarks_bytes,
        Role::LargeLandmarks => &settings.large_landmarks_bytes,
        Role::Encoder if settings.onnx_encoder_bytes().is_some() => &None,
        Role::Encoder => &settings.encoder_bytes,
    };
    match in_memory {
        Some(bytes) => WeightFile::in_memory(bytes).unpacked(),
        None => of_set(weights::set_for(role), settings),
    }
}

/// Whether something that names no published set was more likely meant to, than to be a path.
pub(crate) fn is_unknown_name(path: &Path) -> bool {
    let looks_like_a_name = path.components().count() == 1 && path.extension().is_none();
    looks_like_a_name && !path.exists()
}

/// Loads the model that finds these landmarks.
pub(crate) fn load_predictor(
    landmarks: Landmarks,
    settings: &Settings,
) -> Result<Predictor, Error> {
    let role = match landmarks {
        Landmarks::Small => Role::SmallLandmarks,
        Landmarks::Large => Role::LargeLandmarks,
    };
    let file = of_role(role, settings)?;
    let predictor = predictor::parse(&file.bytes).map_err(|cause| file.error(cause))?;
    let points = predictor.mean_shape.len();
    if points != landmarks.points() {
        let cause = format!("this model gives {points} points, and {landmarks} were asked for");
        return Err(file.error(cause));
    }
    Ok(predictor)
}

/// What a file of weights holds, for people to read.
pub struct Description {
    /// The file.
    pub path: PathBuf,
    /// The hash of the file's contents.
    pub sha256: String,
    /// What the file says beside its layers, as names and values.
    pub facts: Vec<(String, String)>,
    /// A line for each layer, if the file holds a network.
    pub layers: String,
}

/// Describes a named set or a file, if that is a landmark model or an encoder.
pub fn describe(name_or_path: &Path, settings: &Settings) -> Result<Option<Description>, Error> {
    let set = weights::named(name_or_path);
    let file = match set {
        Some(set) if set.role == Role::Detector => return Ok(None),
        Some(set) => of_set(set, settings)?,
        None => match WeightFile::read(name_or_path).and_then(WeightFile::unpacked) {
            Ok(file) => file,
            // The caller tries the file as a detector next, and that says why it cannot be read.
            Err(_) => return Ok(None),
        },
    };
    let fact = |name: &str, value: &str| (name.to_owned(), value.to_owned());
    let mut facts = Vec::new();
    let mut layers = String::new();
    if predictor::is_predictor(&file.bytes) {
        let predictor = predictor::parse(&file.bytes).map_err(|cause| file.error(cause))?;
        facts.push(fact("model", "landmarks"));
        facts.extend(predictor.facts());
    } else if dat::metric::is_metric(&file.bytes) {
        let graph = dat::metric::parse(&file.bytes).map_err(|cause| file.error(cause))?;
        facts.push(fact("model", "encoder"));
        facts.push(fact("means", &format!("{:?}", graph.input().mean)));
        layers = graph.to_string();
    } else {
        let graph = match encoders::ONNX.graph(&file) {
            Ok(graph) => graph,
            Err(error) if set.is_some() => return Err(error),
            Err(_) => return Ok(None),
        };
        let numbers = graph.channels(graph.last_map());
        facts.push(fact("model", "encoder"));
        facts.push(fact("embedding", &format!("{numbers} numbers")));
        layers = graph.to_string();
    }
    Ok(Some(Description {
        sha256: weights::sha256(&file.bytes),
        path: file.path,
        facts,
        layers,
    }))
}
