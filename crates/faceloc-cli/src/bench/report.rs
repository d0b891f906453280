//! The results of a whole benchmark. `--json` prints them as they are.

use serde::Serialize;

use super::measure::Measured;
use super::models::MeasuredModel;

#[derive(Serialize)]
pub struct Report {
    pub version: &'static str,
    pub threads: usize,
    /// Why no GPU was timed, if none was.
    pub no_gpu: Option<String>,
    /// There is at least one backend, and the boxes of each are compared with those of the first.
    pub backends: Vec<Measured>,
    /// Each model that is on this machine, or only the encoder that is named.
    pub models: Vec<MeasuredModel>,
}
