//! The files of the landmark models and of the encoder.

use std::path::{Path, PathBuf};

use super::{Role, WeightSet, dat, named, predictor, read, sets, sha256};
use crate::landmarks::Predictor;
use crate::settings::Settings;
use crate::{Error, Landmarks};

pub(crate) fn set_for(role: Role) -> &'static WeightSet {
    sets()
        .iter()
        .find(|set| set.role == role)
        .expect("the manifest has a set for each role")
}

pub(crate) fn load_predictor(
    landmarks: Landmarks,
    settings: &Settings,
) -> Result<Predictor, Error> {
    let (path, bytes) = set_for(Role::of(landmarks)).obtain(settings)?;
    let predictor = predictor::parse(&bytes).map_err(|cause| Error::weights(&path, cause))?;
    let points = predictor.mean_shape.len();
    if points != landmarks.points() {
        return Err(Error::weights(
            path,
            format!("this model gives {points} points, and {landmarks} were asked for"),
        ));
    }
    Ok(predictor)
}

/// What a file of landmarks or of the encoder holds, for people to read.
pub struct Description {
    pub path: PathBuf,
    pub sha256: String,
    pub facts: Vec<(String, String)>,
    /// A line for each, if it is a network.
    pub layers: String,
}

/// Describes a named set or a file, unless it is neither a landmark model nor an encoder.
pub fn describe(weights: &Path) -> Result<Option<Description>, Error> {
    let (path, bytes) = match named(weights) {
        Some(set) if set.role == Role::Detector => return Ok(None),
        Some(set) => set.obtain(&Settings::default())?,
        // Whoever tries it as a detector next will say why it cannot be read.
        None => match read(weights).and_then(|file| super::unpacked(file, dat::MOST_BYTES)) {
            Ok(bytes) => (weights.into(), bytes),
            Err(_) => return Ok(None),
        },
    };
    let fact = |name: &str, fact: &str| (name.to_owned(), fact.to_owned());
    let mut layers = String::new();
    let facts = if predictor::is_predictor(&bytes) {
        let predictor = predictor::parse(&bytes).map_err(|cause| Error::weights(&path, cause))?;
        [vec![fact("model", "landmarks")], predictor.facts()].concat()
    } else if dat::metric::is_metric(&bytes) {
        let graph = dat::metric::parse(&bytes).map_err(|cause| Error::weights(&path, cause))?;
        layers = graph.to_string();
        vec![
            fact("model", "encoder"),
            fact("means", &format!("{:?}", graph.input().mean)),
        ]
    } else {
        return Ok(None);
    };
    Ok(Some(Description {
        path,
        sha256: sha256(&bytes),
        facts,
        layers,
    }))
}
