//! The flags of `faceloc cluster` and `faceloc export`, which both read the rows of
//! `faceloc detect`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use faceloc::people::ClusterOptions;

use super::values::{cpus, distance, threads_for};

const CLUSTER_EXAMPLES: &str = "\
Example:
  faceloc detect ~/Pictures --encoder sface --output faces.jsonl
  faceloc cluster faces.jsonl --output people.jsonl

Each face gets a \"person\". People are numbered from 0, starting with those who have the most \
faces.";

const EXPORT_EXAMPLES: &str = "\
Examples:
  faceloc detect images --model yunet --output faces.jsonl
  faceloc export faces.jsonl --to coco --output faces.json
  faceloc export faces.jsonl --to yolo --output labels

Images without faces are kept. Error rows and the frames of videos are left out.";

#[derive(Args)]
#[command(after_help = CLUSTER_EXAMPLES)]
pub struct ClusterArgs {
    /// The results of `faceloc detect` with --encoder or --encodings, or - for standard input
    #[arg(value_name = "ROWS.jsonl")]
    pub rows: PathBuf,
    /// A face joins the group that most of its near neighbours are in. This sets how near they must
    /// be. Lower splits people more, and mixes them less [default: 0.55 for embeddings, 0.5 for
    /// encodings]
    #[arg(long, value_name = "X", value_parser = distance)]
    tolerance: Option<f64>,
    /// Write the results to FILE instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replace FILE if it is not empty. FILE may then be ROWS.jsonl itself
    #[arg(long, requires = "output")]
    pub overwrite: bool,
    /// How many cores to use, or -1 for all
    #[arg(long, value_name = "N", value_parser = cpus)]
    #[arg(default_value_t = -1, allow_negative_numbers = true)]
    cpus: isize,
}

impl ClusterArgs {
    /// The `options` of the rows' encoder, with what the flags change.
    pub fn applied_to(&self, mut options: ClusterOptions) -> ClusterOptions {
        if let Some(tolerance) = self.tolerance {
            options.tolerance = tolerance as f32;
        }
        options.threads = threads_for(self.cpus);
        options
    }
}

#[derive(Args)]
#[command(after_help = EXPORT_EXAMPLES)]
pub struct ExportArgs {
    /// The results of `faceloc detect --format jsonl`, or - for standard input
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
