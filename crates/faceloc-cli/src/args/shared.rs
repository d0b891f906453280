//! The flags that several subcommands take.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use faceloc::{Device, Kernels, Model, ModelStore, Precision, Settings};

use super::values::{cpus, threads_for};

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
    /// The detector: cnn gives dlib's boxes; yunet is faster, finds small faces and gives keypoints
    /// [default: cnn, or the model that --weights is for]
    #[arg(long, value_name = "NAME")]
    pub model: Option<Model>,
    /// The detector's weights: a name from `faceloc models list`, a .dat or .dat.bz2 file that dlib
    /// saved, or a YuNet .onnx file
    #[arg(long, value_name = "NAME|FILE")]
    pub weights: Option<PathBuf>,
    /// Where the published weights are. No flag sets this: it comes from the command's caller.
    #[arg(skip)]
    pub store: ModelStore,
}

impl ModelArgs {
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.model = self.model;
        settings.weights = self.weights.clone();
        settings.model_store = self.store.clone();
        settings
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Engine")]
pub struct EngineArgs {
    #[command(flatten)]
    pub model: ModelArgs,
    /// Where to run: auto, cpu, cuda or cuda:N. Only auto falls back to the CPU if the GPU fails
    /// [default: FACELOC_DEVICE, or auto]
    #[arg(long)]
    pub device: Option<Device>,
    /// Use these kernels instead of the fastest: portable, avx2, avx512, neon, sm30, sm75, sm80,
    /// sm90 or cudnn
    #[arg(long, value_name = "NAME")]
    pub kernels: Option<Kernels>,
    /// auto, f32 or f16. f32 gives dlib's boxes, and f16 at least 99% of them. auto is f16 on a GPU
    /// with tensor cores
    #[arg(long, default_value_t)]
    pub precision: Precision,
    /// The most GPU memory to use, not counting the CUDA context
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
