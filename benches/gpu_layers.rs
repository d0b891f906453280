//! Prints the GPU time of each stage of each model on each tier, with generated weights.
//!
//! `cargo bench -p faceloc-wgpu [-- WORD...]` takes these words, in any order:
//!
//! | Word | Effect |
//! |---|---|
//! | `mmod`, `yunet`, `encoder`, `sface`, `mbf`, `r50`, `scrfd` | Times only the models that are named |
//! | A tier, such as `sm90` or `wgpu` | Times only the tiers that are named |
//! | `f32`, `f16` | Times only the precision that is named |
//! | A number | Runs so many images, in place of the model's own number |
//! | `mixed` | Gives MMOD frames of many sizes, as `faceloc bench` does |
//! | `general` | Leaves the fused kernels out |
//! | `once` | Makes one run, for a profiler |

use std::time::Instant;

use faceloc_cuda::CudaRuntime;
use faceloc_tensor::testing::{self, Case};
use faceloc_tensor::{
    Device, DeviceOptions, Graph, Job, KernelChoice, OpenDevice, Precision, Program, RunOptions,
    Runtime, Size, Stage, Tier, TierRequest,
};
use faceloc_wgpu::WgpuRuntime;

const FRAME: Size = Size::new(1920, 1080);
const CHIP: Size = Size::new(150, 150);
const ONNX_CHIP: Size = Size::new(112, 112);
const RUNS: usize = 9;

struct Model {
    name: &'static str,
    graph: Graph,
    case: Case,
    /// The images in a run, unless the user gives a number.
    count: usize,
}

fn is_named(name: &str) -> bool {
    std::env::args().any(|argument| argument == name)
}

/// Keeps the items that the user has named, or all if none is named.
fn keep_named<T>(items: &mut Vec<T>, name: impl Fn(&T) -> &str) {
    if items.iter().any(|item| is_named(name(item))) {
        items.retain(|item| is_named(name(item)));
    }
}

fn models() -> Vec<Model> {
    vec![
        Model {
            name: "mmod",
            graph: testing::network(&testing::FACE, 0),
            case: Case::new(FRAME.width, FRAME.height, 0),
            count: 64,
        },
        Model {
            name: "yunet",
            graph: testing::separable_graph(64, 0),
            case: Case::quartered(FRAME.width, FRAME.height, 0),
            count: 64,
        },
        Model {
            name: "encoder",
            graph: testing::residual_graph(CHIP.width, &testing::ENCODER, 0),
            case: Case::chip(CHIP, 0),
            count: 256,
        },
        Model {
            name: "sface",
            graph: testing::sface_graph(0),
            case: Case::chip(ONNX_CHIP, 0),
            count: 256,
        },
        Model {
            name: "mbf",
            graph: testing::mobilefacenet_graph(0),
            case: Case::chip(ONNX_CHIP, 0),
            count: 256,
        },
        Model {
            name: "r50",
            graph: testing::iresnet_graph(testing::IRESNET_50, 0),
            case: Case::chip(ONNX_CHIP, 0),
            count: 128,
        },
        Model {
            name: "scrfd",
            graph: testing::scrfd_graph(0),
            case: Case::one_level(Size::new(640, 640)),
            count: 32,
        },
    ]
}

/// An image whose sides are between a quarter and all of 2560×1440. The two irrational steps spread
/// successive sizes evenly.
fn mixed_size(index: usize) -> Case {
    let side =
        |most: f64, step: f64| (most * (1.0 - 0.75 * (index as f64 * step).fract())) as usize;
    Case::new(side(2560.0, 0.754_877), side(1440.0, 0.569_840), 0)
}

/// The median milliseconds of the stage with this index.
fn median(runs: &[Vec<Stage>], index: usize) -> f64 {
    let mut times: Vec<_> = runs.iter().map(|run| run[index].time).collect();
    times.sort();
    1e3 * times[times.len() / 2].as_secs_f64()
}

/// The median milliseconds from the pixels in the host's memory to the results there.
fn whole_run(program: &dyn Program, jobs: &[Job<'_>]) -> f64 {
    let time = |_| {
        let start = Instant::now();
        program
            .run(jobs, RunOptions::above(f32::MAX))
            .expect("it runs");
        start.elapsed()
    };
    let mut times: Vec<_> = (0..runs()).map(time).collect();
    times.sort();
    1e3 * times[times.len() / 2].as_secs_f64()
}

fn runs() -> usize {
    if is_named("once") { 1 } else { RUNS }
}

/// The sum of the stages, the whole run, and then each stage. All are divided by `frames`.
fn report(program: &dyn Program, jobs: &[Job<'_>], frames: f64) -> String {
    let profile = |_| {
        program
            .profile(jobs, RunOptions::above(f32::MAX))
            .expect("it runs")
    };
    let runs: Vec<_> = (0..self::runs()).map(profile).collect();
    let mut sum = 0.0;
    let mut stages = Vec::new();
    for (index, Stage { name, .. }) in runs[0].iter().enumerate() {
        let time = median(&runs, index) / frames;
        if name != "upload" {
            sum += time;
        }
        stages.push(format!("{name} {time:.4}"));
    }
    let whole = whole_run(program, jobs) / frames;
    format!("{sum:.4}, whole run {whole:.4}: {}", stages.join(", "))
}

fn time_on_each_tier(gpu: &dyn OpenDevice, tiers: &[Tier], model: &Model) {
    let given_count = std::env::args().find_map(|argument| argument.parse().ok());
    let count = given_count.unwrap_or(model.count);
    let mixed: Vec<Case>;
    let jobs = if model.name == "mmod" && is_named("mixed") {
        mixed = (0..count).map(mixed_size).collect();
        mixed.iter().map(Case::job).collect()
    } else {
        vec![model.case.job(); count]
    };
    let pixels: usize = jobs.iter().map(|job| job.pixels.size().area()).sum();
    let frames = if model.case.job().pixels.size() != FRAME {
        1.0
    } else {
        pixels as f64 / FRAME.area() as f64
    };
    let kernels = if is_named("general") {
        KernelChoice::General
    } else {
        KernelChoice::Fastest
    };
    for tier in tiers {
        if let Ok(program) = gpu.load(tier, &model.graph, kernels) {
            let figures = report(&*program, &jobs, frames);
            println!(
                "{} {} {} {figures}",
                model.name,
                tier.name,
                precision_name(tier)
            );
        }
    }
}

fn precision_name(tier: &Tier) -> &'static str {
    match tier.precision {
        Precision::F32 => "f32",
        Precision::F16 => "f16",
        Precision::Bf16 => "bf16",
    }
}

/// The tiers of a device that the user has named, or else all.
fn chosen_tiers(device: &dyn Device) -> Vec<Tier> {
    const NAMES: [&str; 6] = ["sm90", "sm80", "sm75", "cudnn", "sm30", "wgpu"];
    let mut names = NAMES.to_vec();
    keep_named(&mut names, |name| name);
    let mut tiers = device.tiers(TierRequest::default());
    keep_named(&mut tiers, |tier| precision_name(tier));
    tiers.retain(|tier| names.contains(&tier.name) && tier.refusal.is_none());
    tiers
}

fn main() {
    let options = DeviceOptions {
        threads: 8,
        memory: None,
        jpeg_library: None,
    };
    let mut models = models();
    keep_named(&mut models, |model| model.name);
    for runtime in [&CudaRuntime as &dyn Runtime, &WgpuRuntime] {
        let Some(device) = runtime.devices().unwrap_or_default().into_iter().next() else {
            continue;
        };
        let tiers = chosen_tiers(&*device);
        if tiers.is_empty() {
            continue;
        }
        let gpu = device.open(&options).expect("the card opens");
        println!(
            "{}: median ms for one 1080p frame, or for all smaller images. The sum leaves out the upload.",
            device.info().name
        );
        for model in &models {
            time_on_each_tier(&*gpu, &tiers, model);
        }
    }
}
