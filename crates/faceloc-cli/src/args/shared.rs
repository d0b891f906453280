//! The flags that several subcommands take.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use faceloc::internal::{
    DLIB_ENCODER, KERNEL_NAMES, MODELS, device_names, published_encoders, traits_of,
};
use faceloc::{Device, Kernels, Model, ModelStore, Precision, Settings};

use super::values::{cpus, det_size, threads_for};

#[derive(Args, Clone, Copy)]
pub struct SearchArgs {
    /// Scale each image so that faces of this size are found; large values are much faster. Smaller
    /// faces may still appear, and detect's --larger-than removes them
    #[arg(long, value_name = "PX", conflicts_with = "upsample")]
    #[arg(help_heading = "Search")]
    pub min_face: Option<NonZero<u32>>,
    /// Also find faces that lie on their side or upside down
    #[arg(long, help_heading = "Search")]
    rotations: bool,
    /// Speed up cnn by running it only where yunet sees a face. On a CPU that is several times as
    /// fast, and about 1 box in 1,000 differs
    #[arg(long, help_heading = "Search")]
    screen: bool,
}

impl SearchArgs {
    pub fn apply_to(self, settings: &mut Settings) {
        settings.min_face = self.min_face;
        settings.rotations = self.rotations;
        settings.screen = self.screen;
    }
}

#[derive(Args, Clone)]
pub struct ModelArgs {
    #[arg(long, value_name = "NAME", help = model_help())]
    pub model: Option<Model>,
    /// The detector's weights: a name from `faceloc models list`, a .dat or .dat.bz2 file that dlib
    /// saved, or an .onnx file of YuNet or SCRFD
    #[arg(long, value_name = "NAME|FILE")]
    pub weights: Option<PathBuf>,
    /// Make scrfd fit each image into this size, as InsightFace's det_size does
    #[arg(long, value_name = "WxH", value_parser = det_size)]
    pub det_size: Option<(u32, u32)>,
    /// Where the published weights are. No flag sets this: it comes from the command's caller.
    #[arg(skip)]
    pub store: ModelStore,
}

fn model_help() -> String {
    let describe = |&model: &Model| format!("{model} {}", traits_of(model).summary);
    let models: Vec<String> = MODELS.iter().map(describe).collect();
    format!(
        "The detector: {} [default: the model that --weights is for; or yunet with an \
         encoder other than dlib; or {}]",
        models.join("; "),
        Model::default()
    )
}

/// The values that `--encoder` takes.
pub fn encoder_choices() -> String {
    let names: Vec<&str> = published_encoders().map(|set| &*set.name).collect();
    format!(
        "{DLIB_ENCODER}, {}, or an .onnx file that takes faces of 112x112 pixels",
        names.join(", ")
    )
}

fn device_help() -> String {
    format!(
        "Where to run: {}. Only auto falls back to the CPU if the GPU fails \
         [default: FACELOC_DEVICE, or auto]",
        one_of(&device_names().join(", "))
    )
}

fn kernels_help() -> String {
    format!(
        "Use these kernels instead of the fastest: {}",
        one_of(&KERNEL_NAMES.join(", "))
    )
}

/// Turns "a, b, c" into "a, b or c".
fn one_of(list: &str) -> String {
    match list.rsplit_once(", ") {
        Some((others, last)) => format!("{others} or {last}"),
        None => list.into(),
    }
}

impl ModelArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.model = self.model;
        settings.weights = self.weights.clone();
        settings.det_size = self.det_size;
        settings.model_store = self.store.clone();
        settings
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    #[arg(long, help = device_help())]
    pub device: Option<Device>,
    #[arg(long, value_name = "NAME", help = kernels_help())]
    pub kernels: Option<Kernels>,
    /// auto, f32, f16 or bf16. f32 gives dlib's boxes, f16 at least 99% of them, and bf16 97%. auto
    /// is f16 on NVIDIA's tensor cores. On other devices that gain by it, auto is f16 or bf16 for
    /// ONNX encoders, and for YuNet and SCRFD without an encoder
    #[arg(long, default_value_t)]
    pub precision: Precision,
    /// The most GPU memory to use, not counting the driver's own
    #[arg(long, value_name = "MB")]
    pub gpu_memory: Option<usize>,
    /// How many cores to use, or -1 for all
    #[arg(long, value_name = "N", value_parser = cpus)]
    #[arg(default_value_t = -1, allow_negative_numbers = true)]
    pub cpus: isize,
}

impl EngineArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = self.model.settings();
        settings.device = self.device;
        settings.kernels = self.kernels;
        settings.precision = self.precision;
        settings.gpu_memory = self.gpu_memory;
        settings.threads = threads_for(self.cpus);
        settings
    }
}
