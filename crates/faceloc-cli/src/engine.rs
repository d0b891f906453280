//! From the engine's flags to a detector.

use anyhow::Result;
use faceloc::{Detector, DetectorBuilder, Error, internal};

use crate::args::EngineArgs;
use crate::pip;

impl EngineArgs {
    pub fn threads(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        usize::try_from(self.cpus).map_or(cores, |cpus| cpus.min(cores))
    }

    pub fn builder(&self) -> DetectorBuilder {
        let mut builder = Detector::builder().weights(&self.weights).precision(self.precision).threads(self.threads());
        builder = self.device.into_iter().fold(builder, DetectorBuilder::device);
        builder = self.kernels.into_iter().fold(builder, DetectorBuilder::kernels);
        self.gpu_memory.into_iter().fold(builder, DetectorBuilder::gpu_memory)
    }

    /// Calls `load`. If the weights could not be downloaded, takes them through pip and calls it again.
    pub fn with_weights<T>(&self, load: impl Fn() -> Result<T, Error>) -> Result<T> {
        match (load(), internal::named(&self.weights)) {
            (Err(missing @ Error::WeightsMissing(_)), Some(set)) => {
                pip::fetch_instead(set, missing)?;
                Ok(load()?)
            }
            (result, _) => Ok(result?),
        }
    }
}
