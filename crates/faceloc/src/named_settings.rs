//! A detector's settings by name, for the bindings to other languages.

use std::ffi::OsStr;
use std::num::NonZero;
use std::str::FromStr;

use crate::{Detector, DetectorBuilder, Error, Search};

/// A detector, with the parts of a search that were settled along with it.
pub struct Configured {
    /// The detector.
    pub detector: Detector,
    min_face: Option<u32>,
    rotations: bool,
}

impl Configured {
    /// Builds a detector from the names of the builder's methods, `min_face` and `rotations`, with values as text.
    pub fn new<'a>(settings: impl IntoIterator<Item = (&'a str, &'a OsStr)>) -> Result<Self, Error> {
        let (mut builder, mut min_face, mut rotations) = (DetectorBuilder::default(), None, false);
        for (name, value) in settings {
            match name {
                "weights" => builder = builder.weights(value),
                "threshold" => builder = builder.threshold(parse(name, value)?),
                "device" => builder = builder.device(parse(name, value)?),
                "kernels" => builder = builder.kernels(parse(name, value)?),
                "precision" => builder = builder.precision(parse(name, value)?),
                "decoder" => builder = builder.decoder(parse(name, value)?),
                "threads" => builder = builder.threads(count(name, value)?),
                "gpu_memory" => builder = builder.gpu_memory(count(name, value)?),
                "max_pixels" => builder = builder.max_pixels(count(name, value)?),
                "pyramid" => builder = builder.pyramid(count(name, value)?),
                "min_face" => min_face = Some(count::<NonZero<u32>>(name, value)?.get()),
                "rotations" => rotations = parse(name, value)?,
                _ => return Err(Error::InvalidInput(format!("there is no setting called {name:?}"))),
            }
        }
        Ok(Self { detector: builder.build()?, min_face, rotations })
    }

    /// `upsample` counts only where no smallest face is set.
    pub fn search(&self, upsample: u32) -> Search {
        self.min_face.map_or(Search::upsample(upsample), Search::min_face).rotations(self.rotations)
    }

    /// Opens image files within the detector's limit on pixels.
    pub fn loader(&self) -> crate::Loader {
        crate::Loader::new().max_pixels(self.detector.max_pixels)
    }
}

fn parse<T: FromStr<Err: std::fmt::Display>>(name: &str, value: &OsStr) -> Result<T, Error> {
    value.to_string_lossy().parse().map_err(|error| Error::InvalidInput(format!("{name} is {value:?}: {error}")))
}

fn count<T: FromStr<Err: std::fmt::Display>>(name: &str, value: &OsStr) -> Result<T, Error> {
    parse(name, value)
        .map_err(|_| Error::InvalidInput(format!("{name} is {value:?}, and has to be a positive whole number")))
}
