//! The command line.

mod detect;
mod values;
mod wildcards;
mod words;

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum, ValueHint};
pub use detect::{CropFormat, DetectArgs, Format};
use faceloc::{Device, Kernels, Model, Precision};
pub use values::Margin;
use values::{cpus, distance, margin, size};
pub use wildcards::has_wildcards;
pub use words::{suggestion, with_switch_joined};

/// Finds and recognises faces with dlib's results or with YuNet, fast on any CPU or NVIDIA GPU
#[derive(Parser)]
#[command(name = "faceloc", bin_name = "faceloc", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Also say what runs and why, and end with a summary
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Show errors only
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find the faces in photos, videos and folders
    Detect(Box<DetectArgs>),
    /// Save copies of photos and videos with every face hidden
    #[command(after_help = BLUR_EXAMPLES)]
    Blur(BlurArgs),
    /// Name the people in photos, as the face_recognition command does
    #[command(after_help = IDENTIFY_EXAMPLES)]
    Identify(IdentifyArgs),
    /// Sort the faces that `detect --encodings` found into people
    #[command(after_help = CLUSTER_EXAMPLES)]
    Cluster(ClusterArgs),
    /// Write the rows of `detect` as labels for training
    #[command(after_help = EXPORT_EXAMPLES)]
    Export(ExportArgs),
    /// Tell what this machine can run, and how to fix what it cannot
    Doctor(DoctorArgs),
    /// Time the CPU against the GPU on this machine
    Bench(BenchArgs),
    /// List, fetch or describe weights
    #[command(subcommand)]
    Models(ModelsCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Man {
        /// Such as ~/.local/share/man/man1
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
}

impl Command {
    /// Does what the shells of Windows leave to each program.
    pub fn expand_wildcards(&mut self) {
        let paths = match self {
            Self::Detect(args) if !args.live => &mut args.paths,
            Self::Blur(BlurArgs { paths, .. }) | Self::Identify(IdentifyArgs { paths, .. }) => {
                paths
            }
            _ => return,
        };
        *paths = paths
            .iter()
            .flat_map(|path| wildcards::expand(path))
            .collect();
    }
}

const BLUR_EXAMPLES: &str = "\
Examples:
  faceloc blur photo.jpg --output public.jpg
  faceloc blur clip.mov --output public.mp4 --style mosaic
  faceloc blur holiday --output public           each photo and video, under its own name

No detector finds every face, so look at the result. All metadata but the colour profile is left out.";

const IDENTIFY_EXAMPLES: &str = "\
Examples:
  faceloc identify known photos                  print path,name for each face
  faceloc identify known photo.jpg --show-distance --tolerance 0.5

A face gets the nearest name, and no other face of its photo gets that name. A face that matches nobody is
unknown_person, and a photo without faces is no_persons_found.";

const CLUSTER_EXAMPLES: &str = "\
Example:
  faceloc detect ~/Pictures --model yunet --encodings --output faces.jsonl
  faceloc cluster faces.jsonl --output people.jsonl

Each face gets a \"person\". People are numbered from 0, those with the most faces first.";

const EXPORT_EXAMPLES: &str = "\
Examples:
  faceloc detect images --model yunet --output faces.jsonl
  faceloc export faces.jsonl --to coco --output faces.json
  faceloc export faces.jsonl --to yolo --output labels

Images without faces are kept. Error rows and the frames of videos are left out.";

#[derive(Args)]
#[command(mut_arg("model", |model| model.help("yunet, or cnn, which misses more faces [default: yunet]")))]
pub struct BlurArgs {
    /// Photos, videos, and folders to walk
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// The copy of one file, in the format that it ends in, or a folder for the copies
    #[arg(short, long, value_name = "FILE|DIR")]
    pub output: PathBuf,
    /// Replace files that are there already. An input is never replaced
    #[arg(long)]
    pub overwrite: bool,
    /// What a face becomes
    #[arg(long, value_enum, default_value = "blur")]
    pub style: Style,
    /// Widen each face on every side: by a fraction of the box (0.25 or 25%), or by pixels (20px)
    #[arg(long, default_value = "25%", value_parser = margin)]
    pub margin: Margin,

    /// The score that a face needs [default: 0.25 for yunet, and 0 for cnn]
    #[arg(
        long,
        value_name = "X",
        allow_negative_numbers = true,
        help_heading = "Search"
    )]
    pub threshold: Option<f32>,
    /// Double the image N times first, for faces under 10 px
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Search")]
    pub upsample: u32,
    /// Also try the three quarter turns
    #[arg(long, help_heading = "Search")]
    pub rotations: bool,
    /// Refuse images with more pixels than this, before or after upsampling
    #[arg(long, value_name = "N", default_value_t = 1 << 28, help_heading = "Search")]
    pub max_pixels: u64,

    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Style {
    /// A smooth blend of a few colours
    Blur,
    /// A few squares
    Mosaic,
    /// Black
    Solid,
}

#[derive(Args)]
pub struct IdentifyArgs {
    /// A folder with a photo of each person under their name, or with a folder of photos for each
    #[arg(value_hint = ValueHint::DirPath)]
    pub known: PathBuf,
    /// Files, and folders to walk. With -, paths are read from standard input, one on each line
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// The greatest distance between two faces of one person. Lower is stricter
    #[arg(long, value_name = "X", default_value_t = 0.6, value_parser = distance)]
    pub tolerance: f64,
    /// Add each match's distance
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(
        default_value = "false",
        hide_default_value = true,
        hide_possible_values = true
    )]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    pub show_distance: bool,
    /// Write each photo's faces, with their names, to its XMP sidecar
    #[arg(long)]
    pub xmp: bool,

    /// Double the image N times first [default: enough for faces of 40 px, or of a fortieth of a large photo]
    #[arg(long, value_name = "N", help_heading = "Search")]
    pub upsample: Option<u32>,
    #[command(flatten)]
    pub search: SearchArgs,
    /// The score that a face needs [default: 0 for cnn, 0.8 for yunet]
    #[arg(
        long,
        value_name = "X",
        allow_negative_numbers = true,
        help_heading = "Search"
    )]
    pub threshold: Option<f32>,
    /// Leave pixels as stored, whatever the EXIF orientation says
    #[arg(long, help_heading = "Search")]
    pub ignore_orientation: bool,
    /// Refuse images with more pixels than this, before or after upsampling
    #[arg(long, value_name = "N", default_value_t = 1 << 28, help_heading = "Search")]
    pub max_pixels: u64,

    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(Args)]
pub struct ClusterArgs {
    /// Rows that `faceloc detect --encodings` wrote, or - for standard input
    #[arg(value_name = "ROWS.jsonl")]
    pub rows: PathBuf,
    /// Faces at most this far apart vote for each other. Lower splits people more, and mixes them less
    #[arg(long, value_name = "X", default_value_t = 0.5, value_parser = distance)]
    pub tolerance: f64,
    /// Write the rows to FILE, which appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replace FILE if it is not empty. It may be ROWS.jsonl itself
    #[arg(long, requires = "output")]
    pub overwrite: bool,
    /// Cores to use; -1 is all
    #[arg(long, value_name = "N", default_value_t = -1, allow_negative_numbers = true, value_parser = cpus)]
    pub cpus: isize,
}

#[derive(Args)]
pub struct ExportArgs {
    /// Rows that `faceloc detect --format jsonl` wrote, or - for standard input
    #[arg(value_name = "ROWS.jsonl")]
    pub rows: PathBuf,
    /// The kind of labels
    #[arg(long, value_enum, value_name = "KIND")]
    pub to: Labels,
    /// The file (coco) or folder (yolo) to write [default for coco: standard output]
    #[arg(short, long, value_name = "PATH", required_if_eq("to", "yolo"))]
    pub output: Option<PathBuf>,
    /// Replace labels that are there already
    #[arg(long, requires = "output")]
    pub overwrite: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Labels {
    /// One JSON file
    Coco,
    /// A text file for each image, and data.yaml
    Yolo,
}

#[derive(Args, Clone, Copy)]
pub struct SearchArgs {
    /// Pick the scale for faces of PX and up, which is much faster for large values. Smaller faces are still found;
    /// detect's --larger-than drops them
    #[arg(
        long,
        value_name = "PX",
        conflicts_with = "upsample",
        help_heading = "Search"
    )]
    pub min_face: Option<NonZero<u32>>,
    /// Also try the three quarter turns
    #[arg(long, help_heading = "Search")]
    pub rotations: bool,
    /// Run cnn only where yunet sees a face: the same boxes, but for about 1 in 1,000, several times as fast on a CPU
    #[arg(long, help_heading = "Search")]
    pub screen: bool,
}

#[derive(Args, Clone)]
pub struct ModelArgs {
    /// cnn for dlib's boxes, or yunet for speed, small faces and keypoints [default: cnn, or what --weights is for]
    #[arg(long, value_name = "NAME")]
    pub model: Option<Model>,
    /// A name from `faceloc models list`, a .dat or .dat.bz2 file that dlib saved, or a YuNet's .onnx file
    #[arg(long, value_name = "NAME|FILE")]
    pub weights: Option<PathBuf>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// auto, cpu, cuda or cuda:N. Only auto falls back to the CPU [default: FACELOC_DEVICE, or auto]
    #[arg(long)]
    pub device: Option<Device>,
    /// Insist on portable, avx2, avx512, neon, sm30, sm75, sm80, sm90 or cudnn
    #[arg(long, value_name = "NAME")]
    pub kernels: Option<Kernels>,
    /// auto, f32 or f16. auto is f16 on tensor cores. f32 gives dlib's boxes, f16 at least 99% of them
    #[arg(long, default_value_t)]
    pub precision: Precision,
    /// The most GPU memory to take, beside the CUDA context
    #[arg(long, value_name = "MB")]
    pub gpu_memory: Option<usize>,
    /// Cores to use; -1 is all
    #[arg(long, value_name = "N", default_value_t = -1, allow_negative_numbers = true, value_parser = cpus)]
    pub cpus: isize,
}

#[derive(Args)]
pub struct DoctorArgs {
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub model: ModelArgs,
}

#[derive(Args)]
pub struct BenchArgs {
    /// The photo to time, at its own size and scaled to the others [default: a built-in one]
    pub image: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    /// The sizes to time
    #[arg(long, value_name = "WxH", value_delimiter = ',', default_value = "640x480,1920x1080,4000x3000", value_parser = size)]
    pub sizes: Vec<(u32, u32)>,
    /// About how long to repeat each measurement [default: what fits into 20 s in all]
    #[arg(long, value_name = "S")]
    pub seconds: Option<f64>,
    /// A worker leaves out the measurements that do not fit into this many seconds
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
    /// Show the published sets of weights, and where they are on this machine
    List,
    /// Put a set into the cache
    Fetch {
        /// A name from `faceloc models list`, or recognition for both landmark models and the encoder
        #[arg(default_value = "face_recognition")]
        name: PathBuf,
        /// Where to get it [default: url, then pip]
        #[arg(long, value_enum)]
        from: Option<Source>,
    },
    /// Print a model's layers, windows and hash
    Show {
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
