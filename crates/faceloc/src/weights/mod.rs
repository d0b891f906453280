//! From a name or a path to a model.

pub(crate) mod dat;
mod download;
mod mirror;
pub(crate) mod onnx;
pub mod pip;
mod predictor;
mod proxy;
mod recognition;
mod sets;

use std::env;
use std::io::Read;
use std::path::{Path, PathBuf};

pub use download::show_progress;
use faceloc_tensor::Graph;
pub use recognition::{Description, describe};
pub(crate) use recognition::{load_predictor, set_for};
pub use sets::{PipPackage, Role, WeightSet, also_search, named, offline, sets};
use sha2::{Digest, Sha256};

use crate::error::Cause;
use crate::model::FaceModel;
use crate::settings::Settings;
use crate::{Error, Model, cancel};

/// A model, and where it came from.
pub struct Weights {
    pub kind: Model,
    pub model: Box<dyn FaceModel>,
    pub path: PathBuf,
    /// The hash of the file, or of what a published set's decompresses to.
    pub sha256: String,
}

/// The published detector that the settings mean, unless they name a file.
pub fn chosen_set(settings: &Settings) -> Option<&'static WeightSet> {
    match &settings.weights {
        Some(weights) => detectors().find(|set| weights.as_os_str() == &*set.name),
        None => detectors().find(|set| set.model == settings.model.unwrap_or_default()),
    }
}

fn detectors() -> impl Iterator<Item = &'static WeightSet> {
    sets().iter().filter(|set| set.role == Role::Detector)
}

/// Loads the weights that the settings mean, downloading a published set if need be.
pub fn load(settings: &Settings) -> Result<Weights, Error> {
    let (path, bytes) = match (chosen_set(settings), &settings.weights) {
        (Some(set), _) => {
            check_kind(settings, Path::new(&set.name), set.model)?;
            set.obtain(settings)?
        }
        (None, path) => read_named(path.clone().unwrap_or_default())?,
    };
    let by_ending = path
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("onnx"))
        .then_some(Model::Yunet);
    let kind = Model::of_file(&bytes)
        .or(settings.model)
        .or(by_ending)
        .unwrap_or_default();
    check_kind(settings, &path, kind)?;
    let model = (kind.kind().read)(&bytes, settings);
    let sha256 = sha256(&bytes);
    let model = model.map_err(|cause| Error::weights(&path, cause))?;
    if settings.screen && !is_published(bytes) {
        let cause = "screen (--screen) is for the published face weights alone, since YuNet finds nothing but faces";
        return Err(Error::weights(path, cause));
    }
    Ok(Weights {
        kind,
        model,
        path,
        sha256,
    })
}

/// Reads a published set's bytes. Landmark models have no graph.
pub(crate) fn graph_of(set: &WeightSet, path: &Path, bytes: &[u8]) -> Result<Option<Graph>, Error> {
    let unusable = |cause: Cause| Error::weights(path, cause);
    Ok(match set.role {
        Role::Detector => Some(
            (set.model.kind().read)(bytes, &Settings::default())
                .map_err(unusable)?
                .graph()
                .clone(),
        ),
        Role::Encoder => Some(dat::metric::parse(bytes).map_err(|cause| unusable(cause.into()))?),
        Role::SmallLandmarks | Role::LargeLandmarks => {
            predictor::parse(bytes).map_err(unusable)?;
            None
        }
    })
}

/// Whether a file is one of the published detectors, compressed or not.
fn is_published(file: Vec<u8>) -> bool {
    let hash = unpacked(file, dat::MOST_BYTES).map(|bytes| sha256(&bytes));
    hash.is_ok_and(|hash| detectors().any(|set| set.sha256 == hash))
}

/// Refuses weights of one `kind` where the settings are for another.
fn check_kind(settings: &Settings, path: &Path, kind: Model) -> Result<(), Error> {
    match settings.model {
        Some(asked) if asked != kind => Err(Error::weights(
            path,
            format!("these weights are for the {kind} model, and {asked} was asked for"),
        )),
        _ => settings.check_for(kind),
    }
}

fn read_named(path: PathBuf) -> Result<(PathBuf, Vec<u8>), Error> {
    if let Some(set) = named(&path) {
        return Err(Error::weights(
            path,
            format!("these weights are for the {}, not for a detector", set.role),
        ));
    }
    if path.components().count() == 1 && path.extension().is_none() && !path.exists() {
        let names: Vec<&str> = detectors().map(|set| &*set.name).collect();
        let cause = format!(
            "there is no such file, and the named weights are {}",
            names.join(", ")
        );
        return Err(Error::weights(path, cause));
    }
    match read(&path) {
        Ok(bytes) => Ok((path, bytes)),
        Err(cause) => Err(Error::weights(path, cause)),
    }
}

/// Names what people commonly download in place of any model.
fn not_a_model(bytes: &[u8]) -> Option<&'static str> {
    if bytes.is_empty() {
        Some("the file is empty")
    } else if bytes.starts_with(b"version https://git-lfs") {
        Some("this is a Git LFS pointer, not the model; run `git lfs pull`")
    } else if bytes.trim_ascii_start().starts_with(b"<") {
        Some("this is a web page, not a model; download the raw file")
    } else {
        None
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Cause> {
    Ok(faceloc_formats::read_regular(path, dat::MOST_BYTES)?)
}

/// What a file decompresses to if it is bzip2, and otherwise the file itself.
fn unpacked(file: Vec<u8>, most_bytes: u64) -> Result<Vec<u8>, Cause> {
    if !file.starts_with(b"BZh") {
        return Ok(file);
    }
    let bytes = read_in_pieces(dat::decompressed(&file).take(most_bytes + 1))?;
    if bytes.len() as u64 > most_bytes {
        return Err(format!("it decompresses to more than {most_bytes} bytes").into());
    }
    Ok(bytes)
}

/// Reads to the end, unless the call is interrupted: the largest set takes seconds to decompress.
fn read_in_pieces(mut source: impl Read) -> Result<Vec<u8>, Cause> {
    const PIECE_BYTES: u64 = 1 << 20;
    let mut bytes = Vec::new();
    while source.by_ref().take(PIECE_BYTES).read_to_end(&mut bytes)? > 0 {
        cancel::check()?;
    }
    Ok(bytes)
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// A variable of the environment, unless it is empty.
fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}
