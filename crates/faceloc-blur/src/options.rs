//! The settings of a run.

use std::path::PathBuf;

use faceloc::Settings;
use faceloc::hide::Hider;

/// Where the copies go, and how faces are found and hidden.
#[derive(Clone, Debug, Default)]
pub struct BlurOptions {
    /// A folder for the copies. With a single file as the input, this may name the copy itself,
    /// whose ending then picks its format.
    pub output: PathBuf,
    /// Replaces copies that are there already. An input is never replaced.
    pub overwrite: bool,
    /// What a hidden face looks like, and its margin.
    pub hider: Hider,
    /// The detector's settings. A model or a threshold that is not set gets the one that misses the
    /// fewest faces.
    pub settings: Settings,
    /// How often each image is doubled before it is searched.
    pub upsample: u32,
}
