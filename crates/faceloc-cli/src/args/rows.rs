//! The flags of `faceloc cluster` and `faceloc export`, which both read the rows of
//! `faceloc detect`.

use std::path::PathBuf;

use clap::{Args, ValueEnum, ValueHint};
use faceloc::Settings;
use faceloc_people::SortOptions;

use super::shared::EngineArgs;
use super::values::distance;

const CLUSTER_EXAMPLES: &str = "\
Examples:
  faceloc detect ~/Pictures --encoder sface --output faces.jsonl --update
  faceloc cluster faces.jsonl --folders people       a folder for each person, and index.html
  faceloc cluster faces.jsonl --known people         keep your corrections there, and add new faces
  faceloc cluster faces.jsonl --output people.jsonl  only number the faces

Each face gets a \"person\", which is null if the face is too small or too blurred to trust. People \
are numbered from 0, starting with those who are in the most photos. The faces of known people also \
get a \"name\". The engine's flags matter only for known photos that are not faceloc's own crops.";

const EXPORT_EXAMPLES: &str = "\
Examples:
  faceloc detect images --model yunet --output faces.jsonl
  faceloc export faces.jsonl --to coco --output faces.json
  faceloc export faces.jsonl --to yolo --output labels

Images without faces are kept. Error rows and the frames of videos are left out.";

#[derive(Args)]
#[command(after_help = CLUSTER_EXAMPLES)]
pub struct ClusterArgs {
    /// The results of `faceloc detect` with --encoder or --encodings, a Ray job's folder, or - for
    /// standard input
    #[arg(value_name = "ROWS.jsonl")]
    pub rows: PathBuf,
    /// Save a folder of face crops for each person in DIR, and an index.html that shows them.
    /// Whatever you have renamed, moved or deleted there stays so
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    folders: Option<PathBuf>,
    /// A folder of people whose names and corrections are kept. If --folders has written it, and
    /// names no other now, the new faces are added to it
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    known: Option<PathBuf>,
    /// Give somebody new a folder only if they are in at least N photos
    #[arg(long, value_name = "N", default_value_t = 1)]
    min_photos: usize,
    /// A face joins the group that most of its near neighbours are in. This sets how near they must
    /// be. Lower splits people more, and mixes them less [default: 0.55 for embeddings and 0.5 for
    /// encodings, or less among over 1,000 faces]
    #[arg(long, value_name = "X", value_parser = distance)]
    tolerance: Option<f64>,
    /// Write the results to FILE instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replace FILE if it is not empty. FILE may then be ROWS.jsonl itself
    #[arg(long, requires = "output")]
    pub overwrite: bool,
    /// The file of the rows' encoder, if that is your own and known photos need it
    #[arg(long, value_name = "FILE")]
    encoder: Option<PathBuf>,

    #[command(flatten)]
    pub(super) engine: EngineArgs,
}

impl ClusterArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = self.engine.settings();
        settings.encoder = self.encoder.clone();
        settings
    }

    pub fn options(&self) -> SortOptions {
        let mut options = SortOptions::default();
        options.tolerance = self.tolerance.map(|tolerance| tolerance as f32);
        options.folders = self.folders.clone();
        options.known = self.known.clone();
        options.min_photos = self.min_photos;
        options
    }
}

#[derive(Args)]
#[command(after_help = EXPORT_EXAMPLES)]
pub struct ExportArgs {
    /// The results of `faceloc detect --format jsonl`, a Ray job's folder, or - for standard input
    #[arg(value_name = "ROWS.jsonl")]
    pub rows: PathBuf,
    /// The format of the labels
    #[arg(long, value_enum, value_name = "KIND")]
    pub to: Labels,
    /// The file (coco) or folder (yolo) to write [default for coco: standard output]
    #[arg(short, long, value_name = "PATH", required_if_eq("to", "yolo"))]
    pub output: Option<PathBuf>,
    /// Replace labels that exist already
    #[arg(long, requires = "output")]
    pub overwrite: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Labels {
    /// One JSON file
    Coco,
    /// A text file for each image, and data.yaml
    Yolo,
}
