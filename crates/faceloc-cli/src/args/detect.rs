//! The flags of `faceloc detect`.

use std::num::NonZero;
use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum, ValueHint};
use faceloc::hide::Margin;
use faceloc::{Decoder, Landmarks, Settings};
use faceloc_formats::DEFAULT_MAX_PIXELS;
use faceloc_rows::format::Format;
use faceloc_rows::{CropFormat, PictureOptions};
use faceloc_saving::paths::is_dash;
use faceloc_scan::ScanOptions;

use super::shared::{EngineArgs, SearchArgs, encoder_choices};
use super::values::{crop_size, margin, seconds};

const EXAMPLES: &str = "\
Examples:
  faceloc detect photo.jpg                       print path,top,right,bottom,left for each face
  faceloc detect ~/Pictures --model yunet        also find small faces, and faster
  faceloc detect ~/Pictures --screen             find dlib's boxes several times as fast
  faceloc detect scans --rotations --crops out   save each face, whichever way the page lies
  faceloc detect ~/Pictures --output faces.jsonl --resume
                                                 make a run that can be stopped and started again
  faceloc detect ~/Pictures --output faces.jsonl --update --xmp
                                                 search new photos, and write their sidecars
  faceloc detect clip.mp4 --every 0.5            search two frames in each second of a video
  faceloc detect --live 0 --model yunet --smooth follow the faces in front of the first camera
  faceloc detect --stdin < photo.jpg             search one image from standard input
  faceloc detect photos --crops out --crop-size 224x224 --margin 20% --larger-than 60
                                                 save crops of one size, for training
  faceloc detect photo.jpg --landmarks 68 --encodings
                                                 print JSON with each face's points and encoding
  faceloc detect photo.jpg --encoder sface       print JSON with each face's embedding
  find . -name '*.jpg' -print0 | faceloc detect - --null

Exit codes: 0 all inputs were read, 1 some input failed, 2 could not start or go on.";

fn encoder_help() -> String {
    format!(
        "Add an embedding to each face: numbers that are close for one person. The encoder is {}. \
         dlib is the same as --encodings",
        encoder_choices()
    )
}

/// The flags that make no sense for a piped image or a live stream.
const FOR_FILES: [&str; 6] = ["null", "video", "resume", "retry_failed", "update", "xmp"];

#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(group = ArgGroup::new("cut").args(["crops", "thumbnails"]).multiple(true))]
#[command(group = ArgGroup::new("stream").args(["stdin", "live"]).conflicts_with_all(FOR_FILES))]
pub struct DetectArgs {
    /// Photos, videos, and folders of them. With -, or with none, paths are read from standard
    /// input, one on each line
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Take a zero byte for the end of each path on standard input, as find -print0 writes them
    #[arg(short = '0', long)]
    pub null: bool,
    /// Read one image from standard input, instead of a list of paths
    #[arg(long, conflicts_with_all = ["every", "smooth"])]
    pub stdin: bool,
    /// Search PATH as it plays. It is a camera (0, /dev/video0, or video=NAME on Windows), a
    /// stream's address or .sdp file, or a pipe (-). Frames are dropped if the search cannot keep
    /// up
    #[arg(long)]
    pub live: bool,
    /// Trust this certificate for an https, rtsps or rtmps stream. It is the camera's own, or that
    /// of the authority that signed it
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "live")]
    pub certificate: Option<PathBuf>,

    /// Double the image's size N times first, to find smaller faces. Without it, the smallest are
    /// about 80 px (cnn) or 10 px (yunet), and each doubling halves that
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Search")]
    pub upsample: u32,
    #[command(flatten)]
    pub search: SearchArgs,
    /// The lowest score that counts as a face. A clear face scores about 1 (cnn) or 0.9 (yunet)
    /// [default: 0 for cnn, 0.8 for yunet or 0.6 with --encoder, 0.5 for scrfd]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    #[arg(help_heading = "Search")]
    threshold: Option<f32>,
    /// Run yunet only at the image's own size, as OpenCV does. It then misses faces over about 300
    /// px
    #[arg(long, help_heading = "Search")]
    single_scale: bool,
    /// If you trained your own cnn, the N in its pyramid_down<N> [default: 6]
    #[arg(long, value_name = "N", help_heading = "Search")]
    pyramid: Option<u32>,

    /// Keep only the faces that are more than PX pixels wide and high
    #[arg(long, value_name = "PX", help_heading = "Faces")]
    pub larger_than: Option<u32>,
    /// Keep only the N faces with the highest scores in each image
    #[arg(long, value_name = "N", help_heading = "Faces")]
    max_faces: Option<NonZero<usize>>,
    /// Keep the boxes and keypoints in a video from jittering between frames
    #[arg(long, help_heading = "Faces")]
    smooth: bool,
    /// Add dlib's 5 or 68 points to each face. The 68-point model is not for commercial use
    #[arg(long, value_name = "5|68", help_heading = "Faces")]
    pub landmarks: Option<Landmarks>,
    /// Add face_recognition's encoding to each face: 128 numbers that are close for one person
    #[arg(long, help_heading = "Faces")]
    pub encodings: bool,
    #[arg(long, value_name = "NAME|FILE", help = encoder_help(), help_heading = "Faces")]
    pub encoder: Option<PathBuf>,

    /// Also search the videos in folders. Video needs the ffmpeg program
    #[arg(long, help_heading = "Reading")]
    pub video: bool,
    /// Search only one frame of a video every SECONDS
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Reading")]
    every: Option<f64>,
    /// Search the pixels as they are stored, without turning them by the EXIF orientation
    #[arg(long, help_heading = "Reading")]
    ignore_orientation: bool,
    /// Refuse images with more pixels than this, before or after upsampling
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_PIXELS)]
    #[arg(help_heading = "Reading")]
    max_pixels: u64,
    /// The decoder for JPEGs: cpu, or nvjpeg, which changes a few boxes [default: the GPU if one is
    /// in use, with the same pixels as cpu]
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    decoder: Option<Decoder>,

    /// The format of the results [default: what the ending of --output says; or else jsonl if other
    /// flags need it; or else plain]
    #[arg(long, value_enum, help_heading = "Output")]
    pub format: Option<FormatArg>,
    /// Write the results to FILE instead of standard output
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// If FILE has results already, keep them and search only the other inputs (jsonl only)
    #[arg(long, requires = "output", help_heading = "Output")]
    resume: bool,
    /// Resume, and also search the inputs again that failed before
    #[arg(long, requires = "output", conflicts_with = "overwrite")]
    #[arg(help_heading = "Output")]
    pub retry_failed: bool,
    /// Resume, and also search files again that have changed, and remove the results and pictures
    /// of deleted files
    #[arg(long, requires = "output", conflicts_with = "overwrite")]
    #[arg(help_heading = "Output")]
    pub update: bool,
    /// Replace FILE if it has results already
    #[arg(long, requires = "output", conflicts_with = "resume")]
    #[arg(help_heading = "Output")]
    pub overwrite: bool,
    /// Write each photo's faces to its XMP sidecar. digiKam and Immich show a face once
    /// `identify --xmp` has named it
    #[arg(long, help_heading = "Output")]
    pub xmp: bool,

    /// Save a copy of each image in DIR, with its boxes and scores drawn on it
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Pictures")]
    annotate: Option<PathBuf>,
    /// Save each face as an image in DIR. Results in jsonl give its path
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Pictures")]
    crops: Option<PathBuf>,
    /// Widen each crop on every side: by a fraction of the box (0.25 or 25%), or by pixels (20px)
    #[arg(long, default_value = "0", requires = "crops", value_parser = margin)]
    #[arg(help_heading = "Pictures")]
    margin: Margin,
    /// Straighten each crop and scale it to 150x150 pixels, as is done for an encoding
    #[arg(long, requires = "crops", conflicts_with_all = ["margin", "crop_size"])]
    #[arg(help_heading = "Pictures")]
    pub aligned: bool,
    /// Save a small picture of each image in DIR, framed so that it shows all the faces
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "Pictures")]
    thumbnails: Option<PathBuf>,
    /// Give crops and thumbnails this size. Nothing is stretched, and what lies beyond the image is
    /// black [default: the face's own size for crops, and 256x256 for thumbnails]
    #[arg(long, value_name = "WxH", requires = "cut", value_parser = crop_size)]
    #[arg(help_heading = "Pictures")]
    crop_size: Option<(u32, u32)>,
    /// The format of crops and thumbnails
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "jpg")]
    #[arg(requires = "cut", help_heading = "Pictures")]
    crop_format: CropFormatArg,

    #[command(flatten)]
    pub(super) engine: EngineArgs,
}

impl DetectArgs {
    /// Whether the run keeps the rows that its output has.
    pub fn resumes(&self) -> bool {
        self.resume || self.retry_failed || self.update
    }

    pub fn reads_standard_input(&self) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|path| is_dash(path))
    }

    pub fn settings(&self) -> Settings {
        let mut settings = self.engine.settings();
        self.search.apply_to(&mut settings);
        settings.threshold = self.threshold;
        settings.encoder = self.encoder.clone();
        settings.pyramid = self.pyramid;
        settings.single_scale = self.single_scale;
        settings.larger_than = self.larger_than;
        settings.max_faces = self.max_faces;
        // A detector that knows of its encoder takes f32, and then reports that.
        if self.encodings {
            settings.encoder.get_or_insert_with(|| "dlib".into());
        }
        settings.decoder = self.decoder;
        settings.max_pixels = Some(self.max_pixels);
        settings
    }

    pub fn scan_options(&self) -> ScanOptions {
        let mut details = self.settings().details().landmarks(self.landmarks);
        details.encodings |= self.encodings;
        ScanOptions {
            upsample: self.upsample,
            ignore_orientation: self.ignore_orientation,
            details,
            every: self.every,
            smooth: self.smooth,
            ..ScanOptions::default()
        }
    }

    pub fn picture_options(&self) -> PictureOptions {
        PictureOptions {
            annotate: self.annotate.clone(),
            crops: self.crops.clone(),
            thumbnails: self.thumbnails.clone(),
            margin: self.margin,
            aligned: self.aligned,
            size: self.crop_size,
            format: match self.crop_format {
                CropFormatArg::Jpg => CropFormat::Jpeg,
                CropFormatArg::Png => CropFormat::Png,
            },
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FormatArg {
    /// path,top,right,bottom,left for each face, as the face_detection command prints it
    Plain,
    /// A header, and then the path, the box and the score of each face
    Csv,
    /// A line of JSON for each image
    Jsonl,
}

impl From<FormatArg> for Format {
    fn from(format: FormatArg) -> Self {
        match format {
            FormatArg::Plain => Self::Plain,
            FormatArg::Csv => Self::Csv,
            FormatArg::Jsonl => Self::Jsonl,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum CropFormatArg {
    /// Small files
    #[value(alias = "jpeg")]
    Jpg,
    /// No loss of quality
    Png,
}
