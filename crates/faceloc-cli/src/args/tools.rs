//! The flags of `faceloc doctor`, `faceloc bench` and `faceloc models`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::shared::{EngineArgs, ModelArgs};
use super::values::size;

#[derive(Args)]
pub struct DoctorArgs {
    /// Print the report as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub model: ModelArgs,
}

#[derive(Args)]
pub struct BenchArgs {
    /// The photo to search, at its own size and scaled to each of --sizes [default: a built-in one]
    pub image: Option<PathBuf>,
    /// Print the results as one JSON object
    #[arg(long)]
    pub json: bool,
    /// The image sizes to time
    #[arg(long, value_name = "WxH", value_delimiter = ',', value_parser = size)]
    #[arg(default_value = "640x480,1920x1080,4000x3000")]
    pub sizes: Vec<(u32, u32)>,
    /// Repeat each measurement for about this many seconds [default: so that all take about 20 s]
    #[arg(long, value_name = "S")]
    pub seconds: Option<f64>,
    /// Time this encoder after the detector [default: every model on this machine, unless --model
    /// or --weights names one]
    #[arg(long, value_name = "NAME|FILE")]
    pub encoder: Option<PathBuf>,
    /// Make a worker leave out the measurements that do not fit into this many seconds
    #[arg(long, hide = true)]
    pub within: Option<f64>,
    /// Time only the backend that the other flags name, in this process
    #[arg(long, hide = true)]
    pub worker: bool,
    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(Subcommand)]
pub enum ModelsCommand {
    /// List the published weights, and where they are on this machine
    List,
    /// Download published weights into the cache
    Fetch {
        /// A name from `faceloc models list`; or `identify` for what that command needs; or
        /// `recognition` for dlib's landmark models and encoder
        #[arg(default_value = "face_recognition")]
        name: PathBuf,
        /// Where to download from [default: url, and then pip]
        #[arg(long, value_enum)]
        from: Option<Source>,
    },
    /// Describe a model: its layers, its detection windows and its hash
    Show {
        /// A name from `faceloc models list`, or a file of weights
        #[arg(value_name = "NAME|FILE")]
        weights: PathBuf,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Source {
    /// The publisher's repository, or FACELOC_MODEL_URL
    Url,
    /// The publisher's Python package, through your own pip
    Pip,
}
