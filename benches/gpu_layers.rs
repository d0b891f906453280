//! The GPU time of each stage of each model on each tier, with generated weights:
//! `cargo bench --bench gpu_layers [-- mmod|yunet|encoder TIER COUNT mixed once]`. `once` is for a profiler.
//!
//! A run is 64 frames of 1920×1080 or 256 chips, unless COUNT says otherwise. With `mixed`, MMOD's frames all differ in
//! size as in `faceloc bench`, and its times are for a frame's worth of pixels.

use faceloc_cuda::{Driver, Gpu, Options, Precision, choices};
use faceloc_tensor::testing::{self, Case};
use faceloc_tensor::{Graph, KernelChoice, Program, RunOptions, Size, Stage};

fn is_named(name: &str) -> bool {
    std::env::args().any(|argument| argument == name)
}

/// Each model's name, graph and input, and the inputs in a run.
fn models() -> [(&'static str, Graph, Case, usize); 3] {
    [
        (
            "mmod",
            testing::network(&testing::FACE, 0),
            Case::new(1920, 1080, 0),
            64,
        ),
        (
            "yunet",
            testing::separable_graph(64, 0),
            Case::quartered(1920, 1080, 0),
            64,
        ),
        (
            "encoder",
            testing::residual_graph(150, &testing::ENCODER, 0),
            Case::chip(Size::new(150, 150), 0),
            256,
        ),
    ]
}

fn mixed_sizes(count: usize) -> Vec<Case> {
    let side = |index: usize, most: f64, step: f64| {
        (most * (1.0 - 0.75 * (index as f64 * step).fract())) as usize
    };
    (0..count)
        .map(|index| {
            Case::new(
                side(index, 2560.0, 0.754_877),
                side(index, 1440.0, 0.569_840),
                0,
            )
        })
        .collect()
}

/// Each stage's median milliseconds.
fn medians(runs: &[Vec<Stage>]) -> impl Iterator<Item = (&str, f64)> {
    runs[0].iter().enumerate().map(|(index, stage)| {
        let mut times: Vec<_> = runs.iter().map(|run| run[index].time).collect();
        times.sort();
        (&*stage.name, 1e3 * times[times.len() / 2].as_secs_f64())
    })
}

fn main() {
    let Some(driver) = Driver::probe() else {
        return eprintln!("there is no NVIDIA driver");
    };
    let card = driver.cards.expect("the driver starts").remove(0);
    let gpu = Gpu::open(
        &card,
        Options {
            memory: None,
            threads: 8,
            uses_nvjpeg: false,
        },
    )
    .expect("the card opens");
    let mut tiers = choices(
        &card,
        driver.version.expect("it has a version"),
        Precision::Auto,
    );
    if tiers.iter().any(|choice| is_named(choice.tier.name())) {
        tiers.retain(|choice| is_named(choice.tier.name()));
    }
    let any_named = models().iter().any(|model| is_named(model.0));
    println!(
        "{}: median ms for a frame, or for all chips. The sum leaves out the upload.",
        card.name
    );
    for (name, graph, case, count) in models()
        .into_iter()
        .filter(|model| is_named(model.0) || !any_named)
    {
        let count = std::env::args()
            .find_map(|argument| argument.parse().ok())
            .unwrap_or(count);
        let mixed = if name == "mmod" && is_named("mixed") {
            mixed_sizes(count)
        } else {
            Vec::new()
        };
        let jobs = if mixed.is_empty() {
            vec![case.job(); count]
        } else {
            mixed.iter().map(Case::job).collect()
        };
        let pixels: usize = jobs.iter().map(|job| job.pixels.size().area()).sum();
        let share = if name == "encoder" {
            1.0
        } else {
            pixels as f64 / (1920.0 * 1080.0)
        };
        for choice in &tiers {
            let Ok(program) = gpu.load(choice, &graph, KernelChoice::Fastest) else {
                continue;
            };
            let runs = if is_named("once") { 1 } else { 9 };
            let runs: Vec<_> = (0..runs)
                .map(|_| {
                    program
                        .profile(&jobs, RunOptions::above(f32::MAX))
                        .expect("it runs")
                })
                .collect();
            let sum: f64 = medians(&runs)
                .filter(|(stage, _)| *stage != "upload")
                .map(|(_, time)| time)
                .sum();
            let stages: Vec<_> = medians(&runs)
                .map(|(stage, time)| format!("{stage} {:.4}", time / share))
                .collect();
            println!(
                "{name} {} {:.4}: {}",
                choice.tier.name(),
                sum / share,
                stages.join(", ")
            );
        }
    }
}
