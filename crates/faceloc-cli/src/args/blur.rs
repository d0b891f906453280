//! The flags of `faceloc blur`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use faceloc::Settings;
use faceloc::hide::{Margin, Style};
use faceloc_formats::DEFAULT_MAX_PIXELS;

use super::shared::EngineArgs;
use super::values::margin;

const EXAMPLES: &str = "\
Examples:
  faceloc blur photo.jpg --output public.jpg
  faceloc blur clip.mov --output public.mp4 --style mosaic
  faceloc blur holiday --output public           copy each photo and video, under its own name

No detector finds every face, so look at the result. All metadata but the colour profile is left \
out.";

const MODEL_HELP: &str = "The detector: yunet, or cnn, which misses more faces [default: yunet]";

#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("model", |model| model.help(MODEL_HELP)))]
pub struct BlurArgs {
    /// Photos, videos, and folders of them
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,
    /// A folder for the copies. With one input it can be a file, whose ending sets the format
    #[arg(short, long, value_name = "FILE|DIR")]
    pub output: PathBuf,
    /// Replace files that exist already. An input is never replaced
    #[arg(long)]
    pub overwrite: bool,
    /// How to hide a face
    #[arg(long, value_enum, default_value = "blur")]
    pub style: StyleArg,
    /// Hide this much more on every side of a face: a fraction of its box (0.25 or 25%), or pixels
    /// (20px)
    #[arg(long, default_value = "25%", value_parser = margin)]
    pub margin: Margin,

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
        settings
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum StyleArg {
    /// A smooth blend of a few colours
    Blur,
    /// A few large squares
    Mosaic,
    /// A black box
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
