//! The command line.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum, ValueHint};
use faceloc::{Decoder, Device, Kernels, Landmarks, Model, Precision};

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
    #[command(after_help = DETECT_EXAMPLES)]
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
    /// Tell what this machine can run, and how to fix what it cannot
    Doctor(DoctorArgs),
    /// Time the CPU against the GPU on this machine
    Bench(BenchArgs),
    /// List, fetch or describe weights
    #[command(subcommand)]
    Models(ModelsCommand),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

const DETECT_EXAMPLES: &str = "\
Examples:
  faceloc detect photo.jpg                       print path,top,right,bottom,left for each face
  faceloc detect ~/Pictures --model yunet        also find small faces, and faster
  faceloc detect ~/Pictures --screen             dlib's boxes, without searching the sky
  faceloc detect scans --rotations --crops out   save each face, whichever way the page lies
  faceloc detect ~/Pictures --output faces.jsonl --resume
                                                 a run that can be stopped and started again
  faceloc detect ~/Pictures --output faces.jsonl --update --xmp
                                                 search what is new, and show it in a photo manager
  faceloc detect clip.mp4 --every 0.5            a JSON row for two frames of each second
  faceloc detect photo.jpg --landmarks 68 --encodings
                                                 a JSON row with each face's points and 128 numbers
  find . -name '*.jpg' -print0 | faceloc detect - --null

Exit codes: 0 all were read, 1 some input failed, 2 could not start or go on.";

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

A face that matches nobody is unknown_person, and a photo without faces is no_persons_found.";

const CLUSTER_EXAMPLES: &str = "\
Example:
  faceloc detect ~/Pictures --model yunet --encodings --output faces.jsonl
  faceloc cluster faces.jsonl --output people.jsonl

Each face gets a \"person\". People are numbered from 0, those with the most faces first.";

#[derive(Args)]
pub struct DetectArgs {
    /// Files, and folders to walk. With -, or none, paths are read from standard input, one on each line
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Paths on standard input end in a zero byte, as find -print0 writes them
    #[arg(short = '0', long)]
    pub null: bool,

    /// Double the image N times first. Each time halves the smallest face, from about 80 px (cnn) or 10 px (yunet)
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Search")]
    pub upsample: u32,
    /// The smallest face to find, in pixels. Large values are much faster
    #[arg(long, value_name = "PX", conflicts_with = "upsample", help_heading = "Search")]
    pub min_face: Option<NonZero<u32>>,
    /// Also try the three quarter turns
    #[arg(long, help_heading = "Search")]
    pub rotations: bool,
    /// Run cnn only where yunet sees a face: the same boxes, but for about 1 in 1,000, several times as fast on a CPU
    #[arg(long, help_heading = "Search")]
    pub screen: bool,
    /// The score that a face needs. A clear face has about 1 (cnn) or 0.9 (yunet) [default: 0 or 0.8]
    #[arg(long, value_name = "X", allow_negative_numbers = true, help_heading = "Search")]
    pub threshold: Option<f32>,
    /// Run yunet at the image's own scale alone, as OpenCV does. It then loses faces over about 300 px
    #[arg(long, help_heading = "Search")]
    pub single_scale: bool,
    /// The N of the pyramid_down<N> that your own cnn was trained with [default: 6]
    #[arg(long, value_name = "N", help_heading = "Search")]
    pub pyramid: Option<u32>,

    /// Add dlib's 5 or 68 points to each face. The 68-point model is not for commercial use
    #[arg(long, value_name = "5|68", help_heading = "Faces")]
    pub landmarks: Option<Landmarks>,
    /// Add face_recognition's 128 numbers to each face, which tell who it is
    #[arg(long, help_heading = "Faces")]
    pub encodings: bool,

    /// Also search the videos in folders. Video needs the ffmpeg program
    #[arg(long, help_heading = "Reading")]
    pub video: bool,
    /// Search one frame of a video in each so many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Reading")]
    pub every: Option<f64>,
    /// Leave pixels as stored, whatever the EXIF orientation says
    #[arg(long, help_heading = "Reading")]
    pub ignore_orientation: bool,
    /// Refuse images with more pixels than this, before or after upsampling
    #[arg(long, value_name = "N", default_value_t = 1 << 28, help_heading = "Reading")]
    pub max_pixels: u64,
    /// cpu, or nvjpeg to decode JPEGs on the GPU, which changes a few boxes
    #[arg(long, value_name = "NAME", default_value_t, help_heading = "Reading")]
    pub decoder: Decoder,

    /// [default: plain, or what --output ends in, or jsonl if other flags need it]
    #[arg(long, value_enum, help_heading = "Output")]
    pub format: Option<Format>,
    /// Write the results to FILE
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Start FILE, or go on where it ends (jsonl only)
    #[arg(long, requires = "output", help_heading = "Output")]
    pub resume: bool,
    /// Resume, and also try again the inputs whose rows are errors
    #[arg(long, requires = "output", conflicts_with = "overwrite", help_heading = "Output")]
    pub retry_failed: bool,
    /// Resume, and also search changed files again, and drop the rows and pictures of those that are gone
    #[arg(long, requires = "output", conflicts_with = "overwrite", help_heading = "Output")]
    pub update: bool,
    /// Replace FILE if it has results already
    #[arg(long, requires = "output", conflicts_with = "resume", help_heading = "Output")]
    pub overwrite: bool,
    /// Save a copy of each image with its boxes and scores drawn
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Output")]
    pub annotate: Option<PathBuf>,
    /// Save each face as an image
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Output")]
    pub crops: Option<PathBuf>,
    /// Widen each crop on every side: by a fraction of the box (0.25 or 25%), or by pixels (20px)
    #[arg(long, default_value = "0", requires = "crops", value_parser = margin, help_heading = "Output")]
    pub margin: Margin,
    /// Turn and scale each crop to the 150x150 pixels that the encoder sees
    #[arg(long, requires = "crops", conflicts_with = "margin", help_heading = "Output")]
    pub aligned: bool,
    /// Write each photo's faces to its XMP sidecar, for digiKam, Immich and exiftool
    #[arg(long, help_heading = "Output")]
    pub xmp: bool,

    #[command(flatten)]
    pub engine: EngineArgs,
}

impl DetectArgs {
    pub fn resumes(&self) -> bool {
        self.resume || self.retry_failed || self.update
    }
}

fn seconds(text: &str) -> Result<f64, String> {
    let seconds = text.parse().ok().filter(|seconds: &f64| (1e-3..=1e9).contains(seconds));
    seconds.ok_or("give seconds such as 0.5, from 0.001 up".into())
}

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
    #[arg(long, value_name = "X", allow_negative_numbers = true, help_heading = "Search")]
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
    #[arg(default_value = "false", hide_default_value = true, hide_possible_values = true)]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    pub show_distance: bool,
    /// Write each photo's faces, with their names, to its XMP sidecar
    #[arg(long)]
    pub xmp: bool,

    /// Double the image N times first [default: enough for faces of 40 px, or of a fortieth of a large photo]
    #[arg(long, value_name = "N", help_heading = "Search")]
    pub upsample: Option<u32>,
    /// The smallest face to find, in pixels. Large values are much faster
    #[arg(long, value_name = "PX", conflicts_with = "upsample", help_heading = "Search")]
    pub min_face: Option<NonZero<u32>>,
    /// Also try the three quarter turns
    #[arg(long, help_heading = "Search")]
    pub rotations: bool,
    /// Run cnn only where yunet sees a face: the same boxes, but for about 1 in 1,000, several times as fast on a CPU
    #[arg(long, help_heading = "Search")]
    pub screen: bool,
    /// The score that a face needs [default: 0 for cnn, 0.8 for yunet]
    #[arg(long, value_name = "X", allow_negative_numbers = true, help_heading = "Search")]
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

/// The face_recognition command takes `--show-distance true`, where clap would take the word for a path.
pub fn with_switch_joined(mut arguments: Vec<OsString>) -> Vec<OsString> {
    const SWITCH: &str = "--show-distance";
    let is_yes_or_no = |word: &OsString| BoolishValueParser::new().parse_ref(&Default::default(), None, word).is_ok();
    if let Some(at) = arguments.windows(2).position(|pair| pair[0] == SWITCH && is_yes_or_no(&pair[1])) {
        let word = arguments.remove(at + 1);
        arguments[at] = format!("{SWITCH}={}", word.display()).into();
    }
    arguments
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

fn distance(text: &str) -> Result<f64, String> {
    let distance = text.parse().ok().filter(|distance: &f64| distance.is_finite() && *distance >= 0.0);
    distance.ok_or("give a distance such as 0.5".into())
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// path,top,right,bottom,left for each face, as face_detection prints it
    Plain,
    /// The same with a header and the score
    Csv,
    /// One JSON object for each image
    Jsonl,
}

#[derive(Clone, Copy)]
pub enum Margin {
    Fraction(f64),
    Pixels(f64),
}

impl Margin {
    /// What it adds to each end of a side.
    pub fn pixels(self, side: f64) -> f64 {
        match self {
            Self::Fraction(fraction) => fraction * side,
            Self::Pixels(pixels) => pixels,
        }
    }
}

fn margin(text: &str) -> Result<Margin, String> {
    let number = |text: &str| text.parse::<f64>().ok().filter(|value| value.is_finite() && *value >= 0.0);
    let margin = match (text.strip_suffix('%'), text.strip_suffix("px")) {
        (Some(percent), _) => number(percent).map(|percent| Margin::Fraction(percent / 100.0)),
        (_, Some(pixels)) => number(pixels).map(Margin::Pixels),
        // A bare 20 could mean pixels or per cent, and hardly twenty boxes.
        _ => number(text).filter(|&fraction| fraction <= 4.0).map(Margin::Fraction),
    };
    margin.ok_or("give a fraction up to 4 such as 0.25, a percentage such as 25%, or pixels such as 20px".into())
}

fn cpus(text: &str) -> Result<isize, String> {
    text.parse().ok().filter(|&count| count == -1 || count > 0).ok_or("give a number of cores, or -1 for all".into())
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
    /// About how long to repeat each measurement
    #[arg(long, value_name = "S", default_value_t = 0.5)]
    pub seconds: f64,
    /// Time only the backend that the other flags name, in this process
    #[arg(long, hide = true)]
    pub worker: bool,
    #[command(flatten)]
    pub engine: EngineArgs,
}

fn size(text: &str) -> Result<(u32, u32), String> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=16384).contains(side));
    let size = text.split_once('x').and_then(|(width, height)| side(width).zip(side(height)));
    size.ok_or("give a size such as 1920x1080, with sides up to 16384".into())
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
