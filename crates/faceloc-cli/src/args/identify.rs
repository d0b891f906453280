//! The flags of `faceloc identify`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, ValueEnum, ValueHint};
use faceloc::Settings;
use faceloc::internal::DEFAULT_ENCODER;
use faceloc_formats::DEFAULT_MAX_PIXELS;

use super::shared::{EngineArgs, SearchArgs, encoder_choices};
use super::values::distance;

const EXAMPLES: &str = "\
Examples:
  faceloc identify known photos                  print path,name for each face
  faceloc identify known faces.jsonl --person Ada --format paths
                                                 list the photos of Ada, from stored rows
  faceloc identify known photo.jpg --show-distance --tolerance 0.5
  faceloc identify known photos --encoder dlib   compare faces as face_recognition does

Each face gets the name of the nearest known person, and a name is given only once in a photo. A \
face that matches nobody is printed as unknown_person, and a photo without faces as \
no_persons_found.";

fn encoder_help() -> String {
    format!(
        "The network that compares faces: {} [default: that of the rows, or {DEFAULT_ENCODER}]",
        encoder_choices()
    )
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct IdentifyArgs {
    /// A folder of the people to look for. Each person has a photo, or a folder of photos, named
    /// after them
    #[arg(value_hint = ValueHint::DirPath)]
    pub known: PathBuf,
    /// Photos, folders of them, files of rows from `faceloc detect --encoder`, and the folders of
    /// Ray jobs. With -, paths are read from standard input, one on each line
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    #[arg(long, value_name = "NAME|FILE", help = encoder_help())]
    pub encoder: Option<PathBuf>,
    /// The greatest distance at which two faces count as one person. Lower is stricter [default:
    /// 0.575, and less with more than 28 known faces; 0.6 for dlib]
    #[arg(long, value_name = "X", value_parser = distance)]
    pub tolerance: Option<f64>,
    /// Print only the photos that show this person. Give it again for photos that show them all
    #[arg(long = "person", value_name = "NAME")]
    pub people: Vec<OsString>,
    /// How results are written [default: jsonl if FILE ends so, or else csv]
    #[arg(long, value_enum)]
    format: Option<NameFormat>,
    /// Write the results to FILE instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Replace FILE if it is not empty
    #[arg(long, requires = "output")]
    pub overwrite: bool,
    /// Print each match's distance after the name
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_value = "false", default_missing_value = "true")]
    #[arg(hide_default_value = true, hide_possible_values = true)]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    pub show_distance: bool,
    /// Write each photo's faces, with their names, to its XMP sidecar
    #[arg(long)]
    pub xmp: bool,

    /// Double the image's size N times first, to find smaller faces [default: 0; for cnn, a scale
    /// that finds faces of 40 px, or of a fortieth of a large photo's long side]
    #[arg(long, value_name = "N", help_heading = "Search")]
    pub upsample: Option<u32>,
    #[command(flatten)]
    search: SearchArgs,
    /// The lowest score that counts as a face [default: 0 for cnn, 0.6 for yunet or 0.8 with
    /// --encoder dlib, 0.5 for scrfd]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    #[arg(help_heading = "Search")]
    threshold: Option<f32>,
    /// Search the pixels as they are stored, without turning them by the EXIF orientation
    #[arg(long, help_heading = "Search")]
    ignore_orientation: bool,
    /// Refuse images with more pixels than this, before or after upsampling
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_PIXELS)]
    #[arg(help_heading = "Search")]
    max_pixels: u64,

    #[command(flatten)]
    pub(super) engine: EngineArgs,
}

impl IdentifyArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = self.engine.settings();
        self.search.apply_to(&mut settings);
        settings.encoder = self.encoder.clone();
        settings.ignore_orientation = self.ignore_orientation;
        settings.threshold = self.threshold;
        settings.max_pixels = Some(self.max_pixels);
        settings
    }

    pub fn format(&self) -> NameFormat {
        let ending = self.output.as_ref().and_then(|output| output.extension());
        let is_json = |kind| ending.is_some_and(|ending| ending.eq_ignore_ascii_case(kind));
        match self.format {
            Some(format) => format,
            None if ["jsonl", "json", "ndjson"].into_iter().any(is_json) => NameFormat::Jsonl,
            None => NameFormat::Csv,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum NameFormat {
    /// path,name for each face, as the face_recognition command prints it
    #[value(alias = "plain")]
    Csv,
    /// The rows of `faceloc detect`, with a name and a distance on each face that is known
    Jsonl,
    /// The path of each photo that shows somebody known
    Paths,
}
