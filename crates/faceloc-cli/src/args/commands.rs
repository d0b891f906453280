//! The subcommands, and the flags that all of them take.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueHint};
use faceloc::ModelStore;
use log::LevelFilter;

use super::blur::BlurArgs;
use super::detect::DetectArgs;
use super::identify::IdentifyArgs;
use super::rows::{ClusterArgs, ExportArgs};
use super::serve::ServeArgs;
use super::tools::{BenchArgs, DoctorArgs, ModelsCommand};
use super::wildcards;

/// Finds and recognises faces with dlib's networks, YuNet, SCRFD, SFace or ArcFace, fast on any CPU
/// or GPU
#[derive(Parser)]
#[command(name = "faceloc", bin_name = "faceloc", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Also say which device is used and why, and end with a summary
    #[arg(short, long, global = true)]
    verbose: bool,
    /// Show errors only
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Accept that InsightFace's weights are for non-commercial research only, and so allow their
    /// download
    #[arg(long, global = true)]
    accept_non_commercial: bool,
}

impl Cli {
    /// The caller's store, with what the flags change.
    pub fn store(&self, store: &ModelStore) -> ModelStore {
        if self.accept_non_commercial {
            store.clone().accept_non_commercial(true)
        } else {
            store.clone()
        }
    }

    pub fn log_level(&self) -> LevelFilter {
        if self.verbose {
            LevelFilter::Debug
        } else if self.quiet {
            LevelFilter::Error
        } else {
            LevelFilter::Info
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Find the faces in photos, videos and folders
    Detect(Box<DetectArgs>),
    /// Save copies of photos and videos with the faces hidden
    Blur(BlurArgs),
    /// Name the people in photos or stored rows after a folder of known people
    Identify(IdentifyArgs),
    /// Sort the faces that `detect --encoder` or `detect --encodings` found into people and their
    /// folders
    Cluster(ClusterArgs),
    /// Turn the results of `detect` into labels for training
    Export(ExportArgs),
    /// Find, name and blur faces for other programs over HTTP, also through DeepStack's API
    Serve(ServeArgs),
    /// Tell what this machine can run, and how to fix what it cannot
    Doctor(DoctorArgs),
    /// Time the CPU against the GPU on this machine
    Bench(BenchArgs),
    /// List, download or describe the models' weights
    #[command(subcommand)]
    Models(ModelsCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man {
        /// The folder, such as ~/.local/share/man/man1
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
}

impl Command {
    /// Tells a command that runs a model where the published weights are.
    pub fn use_store(&mut self, store: &ModelStore) {
        let model = match self {
            Self::Detect(args) => &mut args.engine.model,
            Self::Blur(args) => &mut args.engine.model,
            Self::Identify(args) => &mut args.engine.model,
            Self::Cluster(args) => &mut args.engine.model,
            Self::Serve(args) => &mut args.engine.model,
            Self::Bench(args) => &mut args.engine.model,
            Self::Doctor(args) => &mut args.model,
            _ => return,
        };
        model.store = store.clone();
    }

    /// Expands `*` and `?` in the inputs, which the shells of Windows leave to each program.
    pub fn expand_wildcards(&mut self) {
        let paths = match self {
            Self::Detect(args) if !args.live => &mut args.paths,
            Self::Blur(args) => &mut args.paths,
            Self::Identify(args) => &mut args.paths,
            _ => return,
        };
        let expanded = paths.iter().flat_map(|path| wildcards::expand(path));
        *paths = expanded.collect();
    }
}
