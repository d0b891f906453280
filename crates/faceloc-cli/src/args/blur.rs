//! The flags of `faceloc blur`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum, ValueHint};
use faceloc::Settings;
use faceloc::hide::{Hider, Margin, Shape, Style};
use faceloc::internal::DEFAULT_ENCODER;
use faceloc_blur::{CopyOptions, Rule};
use faceloc_formats::DEFAULT_MAX_PIXELS;

use super::shared::{EngineArgs, encoder_choices};
use super::values::{distance, margin};

const EXAMPLES: &str = "\
Examples:
  faceloc blur photo.jpg --output public.jpg
  faceloc blur clip.mov --output public.mp4 --style mosaic
  faceloc blur holiday --output public           copy each photo and video, under its own name
  faceloc blur holiday --output public --except us --save-faces hidden.jsonl
                                                 show only the people in us/, and list the rest
  faceloc blur holiday --output public --faces hidden.jsonl --overwrite
                                                 do it again by that list, once it is corrected

No detector finds every face, so look at the result. All metadata but the colour profile is left \
out.";

const MODEL_HELP: &str = "The detector: yunet, or cnn, which misses more faces [default: yunet]";

fn encoder_help() -> String {
    format!(
        "The network that compares faces: {} [default: {DEFAULT_ENCODER}]",
        encoder_choices()
    )
}

#[derive(Args)]
#[command(group(ArgGroup::new("known").args(["except", "only"])))]
#[command(after_help = EXAMPLES, mut_arg("model", |model| model.help(MODEL_HELP)))]
pub struct BlurArgs {
    /// Photos, videos, and folders of them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// A folder for the copies. With one input it can be a file, whose ending sets the format
    #[arg(short, long, value_name = "FILE|DIR")]
    output: PathBuf,
    /// Replace files that exist already. An input is never replaced
    #[arg(long)]
    overwrite: bool,
    /// How to hide a face
    #[arg(long, value_enum, default_value = "blur")]
    style: StyleArg,
    /// The outline of what is hidden
    #[arg(long, value_enum, default_value = "box")]
    shape: ShapeArg,
    /// Hide this much more on every side of a face: a fraction of its box (0.25 or 25%), or pixels
    /// (20px)
    #[arg(long, default_value = "25%", value_parser = margin)]
    margin: Margin,

    /// Hide everybody but the people in this folder, which has a photo or a folder of photos for
    /// each. When in doubt, a face is hidden. Give it again for another folder
    #[arg(long, value_name = "KNOWN", value_hint = ValueHint::DirPath, help_heading = "People")]
    except: Vec<PathBuf>,
    /// Hide only the people in this folder, and any face that may be theirs. Give it again for
    /// another folder
    #[arg(long, value_name = "KNOWN", value_hint = ValueHint::DirPath, help_heading = "People")]
    only: Vec<PathBuf>,
    #[arg(long, value_name = "NAME|FILE", help = encoder_help())]
    #[arg(requires = "known", help_heading = "People")]
    encoder: Option<PathBuf>,
    /// The greatest distance at which a face counts as a known person's [default: up to 0.55 with
    /// --except, and about 0.75 with --only]
    #[arg(long, value_name = "X", value_parser = distance)]
    #[arg(requires = "known", help_heading = "People")]
    pub tolerance: Option<f64>,
    /// List in FILE what was hidden and what was shown, as JSON lines
    #[arg(long, value_name = "FILE", help_heading = "People")]
    save_faces: Option<PathBuf>,
    /// Hide just the faces that FILE lists, and search for none
    #[arg(long, value_name = "FILE", help_heading = "People")]
    #[arg(conflicts_with_all = ["known", "threshold", "upsample", "rotations"])]
    pub faces: Option<PathBuf>,

    /// The lowest score that counts as a face [default: 0.25 for yunet, 0 for cnn]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    #[arg(help_heading = "Search")]
    threshold: Option<f32>,
    /// Double the image's size N times first, to find faces under 10 px
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Search")]
    pub upsample: u32,
    /// Also find faces that lie on their side or upside down
    #[arg(long, help_heading = "Search")]
    rotations: bool,
    /// Refuse images with more pixels than this, before or after upsampling
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_PIXELS)]
    #[arg(help_heading = "Search")]
    max_pixels: u64,

    #[command(flatten)]
    pub(super) engine: EngineArgs,
}

impl BlurArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = self.engine.settings();
        settings.threshold = self.threshold;
        settings.rotations = self.rotations;
        settings.max_pixels = Some(self.max_pixels);
        if self.known().is_some() {
            settings.encoder = Some(self.encoder.clone().unwrap_or(DEFAULT_ENCODER.into()));
        }
        settings
    }

    /// The folders of known people, and what becomes of them.
    pub fn known(&self) -> Option<(Rule, &[PathBuf])> {
        let rules = [(Rule::Except, &*self.except), (Rule::Only, &*self.only)];
        rules.into_iter().find(|(_, folders)| !folders.is_empty())
    }

    pub fn hider(&self) -> Hider {
        let hider = Hider::new().style(self.style.into());
        hider.shape(self.shape.into()).margin(self.margin)
    }

    pub fn copy_options(&self) -> CopyOptions {
        let mut options = CopyOptions::new(&self.output);
        options.overwrite = self.overwrite;
        options.save_faces = self.save_faces.clone();
        options
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum StyleArg {
    /// A smooth blend of a few colours
    Blur,
    /// A few large squares
    Mosaic,
    /// Plain black
    Solid,
}

impl From<StyleArg> for Style {
    fn from(style: StyleArg) -> Self {
        match style {
            StyleArg::Blur => Self::Blur,
            StyleArg::Mosaic => Self::Mosaic,
            StyleArg::Solid => Self::Solid,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ShapeArg {
    /// The face's box and its margin
    Box,
    /// An ellipse round the box, with a soft edge outside it
    Ellipse,
}

impl From<ShapeArg> for Shape {
    fn from(shape: ShapeArg) -> Self {
        match shape {
            ShapeArg::Box => Self::Box,
            ShapeArg::Ellipse => Self::Ellipse,
        }
    }
}
