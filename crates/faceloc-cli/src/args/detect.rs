//! The flags of `faceloc detect`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum, ValueHint};
use faceloc::{Decoder, Landmarks};

use super::values::{Margin, crop_size, margin, seconds};
use super::{EngineArgs, SearchArgs};

const EXAMPLES: &str = "\
Examples:
  faceloc detect photo.jpg                       print path,top,right,bottom,left for each face
  faceloc detect ~/Pictures --model yunet        also find small faces, and faster
  faceloc detect ~/Pictures --screen             dlib's boxes, without searching the sky
  faceloc detect scans --rotations --crops out   save each face, whichever way the page lies
  faceloc detect ~/Pictures --output faces.jsonl --resume
                                                 a run that can be stopped and started again
  faceloc detect ~/Pictures --output faces.jsonl --update --xmp
                                                 search what is new, and write its faces to sidecars
  faceloc detect clip.mp4 --every 0.5            a JSON row for two frames of each second
  faceloc detect --live 0 --model yunet --smooth the faces in front of the first camera
  faceloc detect --stdin < photo.jpg             one image from standard input
  faceloc detect photos --crops out --crop-size 224x224 --margin 20% --larger-than 60
                                                 crops of one size, for training
  faceloc detect photo.jpg --landmarks 68 --encodings
                                                 a JSON row with each face's points and 128 numbers
  find . -name '*.jpg' -print0 | faceloc detect - --null

Exit codes: 0 all were read, 1 some input failed, 2 could not start or go on.";

const FOR_FILES: [&str; 6] = ["null", "video", "resume", "retry_failed", "update", "xmp"];

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(group = ArgGroup::new("cut").args(["crops", "thumbnails"]).multiple(true))]
#[command(group = ArgGroup::new("stream").args(["stdin", "live"]).conflicts_with_all(FOR_FILES))]
pub struct DetectArgs {
    /// Files, and folders to walk. With -, or none, paths are read from standard input, one on each line
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Paths on standard input end in a zero byte, as find -print0 writes them
    #[arg(short = '0', long)]
    pub null: bool,
    /// Standard input is one image, and not a list of paths
    #[arg(long, conflicts_with_all = ["every", "smooth"])]
    pub stdin: bool,
    /// PATH is a camera (0, /dev/video0, or video=NAME on Windows), a stream's address or .sdp file, or a pipe (-).
    /// Each row is written at once, and frames are dropped rather than fall behind
    #[arg(long)]
    pub live: bool,
    /// Trust this certificate for an https, rtsps or rtmps stream: a camera's own, or that of its authority
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "live")]
    pub certificate: Option<PathBuf>,

    /// Double the image N times first. Each time halves the smallest face, from about 80 px (cnn) or 10 px (yunet)
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Search")]
    pub upsample: u32,
    #[command(flatten)]
    pub search: SearchArgs,
    /// The score that a face needs. A clear face has about 1 (cnn) or 0.9 (yunet) [default: 0 or 0.8]
    #[arg(
        long,
        value_name = "X",
        allow_negative_numbers = true,
        help_heading = "Search"
    )]
    pub threshold: Option<f32>,
    /// Run yunet at the image's own scale alone, as OpenCV does. It then loses faces over about 300 px
    #[arg(long, help_heading = "Search")]
    pub single_scale: bool,
    /// The N of the pyramid_down<N> that your own cnn was trained with [default: 6]
    #[arg(long, value_name = "N", help_heading = "Search")]
    pub pyramid: Option<u32>,

    /// Keep only the faces that are more than PX pixels wide and high
    #[arg(long, value_name = "PX", help_heading = "Faces")]
    pub larger_than: Option<u32>,
    /// Keep only the N best faces of each image
    #[arg(long, value_name = "N", help_heading = "Faces")]
    pub max_faces: Option<NonZero<usize>>,
    /// Steady the boxes and keypoints of a video from frame to frame
    #[arg(long, help_heading = "Faces")]
    pub smooth: bool,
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
    /// What decodes JPEGs: cpu, or nvjpeg, which changes a few boxes [default: the GPU in use, to the CPU's pixels]
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    pub decoder: Option<Decoder>,

    /// How results are written [default: plain, or what --output ends in, or jsonl if other flags need it]
    #[arg(long, value_enum, help_heading = "Output")]
    pub format: Option<Format>,
    /// Write the results to FILE
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// Start FILE, or go on where it ends (jsonl only)
    #[arg(long, requires = "output", help_heading = "Output")]
    pub resume: bool,
    /// Resume, and also try again the inputs whose rows are errors
    #[arg(
        long,
        requires = "output",
        conflicts_with = "overwrite",
        help_heading = "Output"
    )]
    pub retry_failed: bool,
    /// Resume, and also search changed files again, and drop the rows and pictures of those that are gone
    #[arg(
        long,
        requires = "output",
        conflicts_with = "overwrite",
        help_heading = "Output"
    )]
    pub update: bool,
    /// Replace FILE if it has results already
    #[arg(
        long,
        requires = "output",
        conflicts_with = "resume",
        help_heading = "Output"
    )]
    pub overwrite: bool,
    /// Write each photo's faces to its XMP sidecar. digiKam and Immich show those that `identify --xmp` then names
    #[arg(long, help_heading = "Output")]
    pub xmp: bool,

    /// Save a copy of each image with its boxes and scores drawn
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Pictures")]
    pub annotate: Option<PathBuf>,
    /// Save each face as an image, which its jsonl row names
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Pictures")]
    pub crops: Option<PathBuf>,
    /// Widen each crop on every side: by a fraction of the box (0.25 or 25%), or by pixels (20px)
    #[arg(long, default_value = "0", requires = "crops", value_parser = margin, help_heading = "Pictures")]
    pub margin: Margin,
    /// Turn and scale each crop to the 150x150 pixels that the encoder sees
    #[arg(long, requires = "crops", conflicts_with_all = ["margin", "crop_size"], help_heading = "Pictures")]
    pub aligned: bool,
    /// Save one picture for each image, framed round its faces
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Pictures")]
    pub thumbnails: Option<PathBuf>,
    /// Give crops and thumbnails this size, never stretched, and black beyond the image's edge [default: a crop's
    /// own, and 256x256 for thumbnails]
    #[arg(long, value_name = "WxH", requires = "cut", value_parser = crop_size, help_heading = "Pictures")]
    pub crop_size: Option<(u32, u32)>,
    /// The format of crops and thumbnails
    #[arg(
        long,
        value_enum,
        value_name = "FORMAT",
        default_value = "jpg",
        requires = "cut",
        help_heading = "Pictures"
    )]
    pub crop_format: CropFormat,

    #[command(flatten)]
    pub engine: EngineArgs,
}

impl DetectArgs {
    pub fn resumes(&self) -> bool {
        self.resume || self.retry_failed || self.update
    }

    /// Whether it reads one image or one stream, and not files.
    pub fn reads_a_stream(&self) -> bool {
        self.stdin || self.live
    }

    pub fn picture_folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.annotate, &self.crops, &self.thumbnails]
            .into_iter()
            .flatten()
    }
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

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum CropFormat {
    #[value(alias = "jpeg")]
    Jpg,
    /// Lossless
    Png,
}
