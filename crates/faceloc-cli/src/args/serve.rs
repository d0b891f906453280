//! The flags of `faceloc serve`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, ValueHint, value_parser};
use faceloc::internal::DEFAULT_ENCODER;
use faceloc::{Landmarks, Settings};
use faceloc_server::{Limits, ServeOptions};

use super::shared::{EngineArgs, SearchArgs, encoder_choices};
use super::values::{distance, seconds};

const EXAMPLES: &str = "\
Examples:
  faceloc serve --model yunet                    answer the programs on this machine
  curl --data-binary @photo.jpg http://127.0.0.1:8000/v1/detect
  faceloc serve --known people --host 0.0.0.0 --api-key KEY
                                                 name faces for Home Assistant on another machine

POST an image to /v1/detect, /v1/identify or /v1/blur, which do what the commands of those names \
do. DeepStack's face API is at /v1/vision/face. GET /health tells which device runs and why, \
/metrics is for Prometheus, and /openapi.json describes them all.";

const MODEL_HELP: &str = "The detector of every endpoint: cnn, yunet or scrfd [default: as in \
                          the commands, so cnn for /v1/detect and yunet for the others]";

fn encoder_help() -> String {
    format!(
        "The network that compares faces: {}. With this flag /v1/detect gives embeddings too \
         [default: {DEFAULT_ENCODER}]",
        encoder_choices()
    )
}

#[derive(Args)]
#[command(after_help = EXAMPLES, mut_arg("model", |model| model.help(MODEL_HELP)))]
#[command(group = ArgGroup::new("detector").args(["model", "weights", "encoder"]).multiple(true))]
pub struct ServeArgs {
    /// The address to listen on. Any but this machine's own needs --api-key
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port to listen on, or 0 for any free one
    #[arg(long, value_name = "N", default_value_t = 8000)]
    port: u16,
    /// Answer only the clients that send this key. Other users can see a command line, so prefer
    /// the variable
    #[arg(
        long,
        value_name = "KEY",
        env = "FACELOC_API_KEY",
        hide_env_values = true
    )]
    #[arg(allow_hyphen_values = true)]
    api_key: Option<String>,

    /// The folder of the people to name, where registered faces are stored too. It is made if it is
    /// missing
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = "People")]
    known: Option<PathBuf>,
    #[arg(long, value_name = "NAME|FILE", help = encoder_help(), help_heading = "People")]
    encoder: Option<PathBuf>,
    /// The greatest distance at which two faces count as one person. Lower is stricter [default: as
    /// in identify]
    #[arg(long, value_name = "X", value_parser = distance, requires = "known")]
    #[arg(help_heading = "People")]
    tolerance: Option<f64>,

    /// Double each image's size N times first, to find smaller faces
    #[arg(long, value_name = "N", help_heading = "Search")]
    upsample: Option<u32>,
    #[command(flatten)]
    search: SearchArgs,
    /// The lowest score that counts as a face, but not for /v1/blur. Scores differ between
    /// detectors, so name the detector too
    #[arg(
        long,
        value_name = "X",
        allow_negative_numbers = true,
        requires = "detector"
    )]
    #[arg(help_heading = "Search")]
    threshold: Option<f32>,
    /// Add dlib's 5 or 68 points to each face of /v1/detect. The 68-point model is not for
    /// commercial use
    #[arg(long, value_name = "5|68", help_heading = "Search")]
    landmarks: Option<Landmarks>,

    /// Refuse a request whose body is larger
    #[arg(long, value_name = "MB", default_value_t = 50, help_heading = "Limits")]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    max_body: u16,
    /// Refuse images with more pixels than this, before or after upsampling
    #[arg(long, value_name = "N", default_value_t = 120_000_000)]
    #[arg(help_heading = "Limits")]
    max_pixels: u64,
    /// Refuse a request while so many are waiting or being searched
    #[arg(long, value_name = "N", default_value_t = 256, help_heading = "Limits")]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    max_queue: u16,
    /// Give up a request that has waited and been searched for so long
    #[arg(long, value_name = "SECONDS", default_value_t = 60.0, value_parser = seconds)]
    #[arg(help_heading = "Limits")]
    timeout: f64,
    /// Hang up on a client that takes so long to send its body, or to take an answer and begin its
    /// next request
    #[arg(long, value_name = "SECONDS", default_value_t = 30.0, value_parser = seconds)]
    #[arg(help_heading = "Limits")]
    client_timeout: f64,

    #[command(flatten)]
    pub(super) engine: EngineArgs,
}

impl ServeArgs {
    pub fn options(&self) -> ServeOptions {
        ServeOptions {
            host: self.host.clone(),
            port: self.port,
            api_key: self.api_key.clone(),
            known: self.known.clone(),
            tolerance: self.tolerance,
            settings: self.settings(),
            upsample: self.upsample,
            landmarks: self.landmarks,
            limits: Limits {
                body_bytes: usize::from(self.max_body) << 20,
                queue: self.max_queue.into(),
                search_time: Duration::from_secs_f64(self.timeout),
                client_time: Duration::from_secs_f64(self.client_timeout),
            },
        }
    }

    fn settings(&self) -> Settings {
        let mut settings = self.engine.settings();
        self.search.apply_to(&mut settings);
        settings.encoder = self.encoder.clone();
        settings.threshold = self.threshold;
        settings.max_pixels = Some(self.max_pixels);
        settings
    }
}
