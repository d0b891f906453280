//! The time of each stage on each instruction set:
//! `cargo bench --bench layers [-- WIDTH HEIGHT THREADS UPSAMPLE KERNELS yunet]`, or `-- CHIPS encoder`.
//!
//! The stages are timed inside whole runs, where they share the caches as they do for users.

use std::time::Instant;

use faceloc_cpu::{Cpu, Isa};
use faceloc_tensor::testing::{self, Case, FACE};
use faceloc_tensor::{KernelChoice, Program, RunOptions, Size};

const RUNS: usize = 31;

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    1e3 * times[times.len() / 2]
}

fn main() {
    let is_named = |name: &str| std::env::args().any(|argument| argument == name);
    let numbers: Vec<usize> = std::env::args()
        .filter_map(|argument| argument.parse().ok())
        .collect();
    let number = |index: usize, default: usize| numbers.get(index).copied().unwrap_or(default);
    let width = number(0, 1920);
    let height = number(1, 1080);
    let threads = number(2, 1);
    let upsample = number(3, 0);
    let (graph, cases) = if is_named("yunet") {
        (
            testing::separable_graph(64, 0),
            vec![Case::quartered(width, height, upsample)],
        )
    } else if is_named("encoder") {
        let chips = (0..number(0, 32) as u64).map(|seed| Case::chip(Size::new(150, 150), seed));
        (
            testing::residual_graph(150, &testing::ENCODER, 0),
            chips.collect(),
        )
    } else {
        (
            testing::network(&FACE, 0),
            vec![Case::new(width, height, upsample)],
        )
    };
    let jobs: Vec<_> = cases.iter().map(Case::job).collect();
    let any_named = Isa::ALL.iter().any(|isa| is_named(isa.name()));
    println!("Median ms");
    for isa in Isa::ALL
        .into_iter()
        .filter(|isa| isa.is_available() && (is_named(isa.name()) || !any_named))
    {
        let program = Cpu::new(threads)
            .load_for(isa, &graph, KernelChoice::Fastest)
            .expect("the instruction set is available");
        let run = |_| {
            let stages = program
                .profile(&jobs, RunOptions::above(f32::MAX))
                .expect("it runs");
            let start = Instant::now();
            program
                .run(&jobs, RunOptions::above(f32::MAX))
                .expect("it runs");
            (stages, start.elapsed().as_secs_f64())
        };
        let (runs, totals): (Vec<_>, Vec<_>) = (0..RUNS).map(run).unzip();
        print!("{:9}", isa.name());
        for (index, stage) in runs[0].iter().enumerate() {
            print!(
                " | {} {:.2}",
                stage.name,
                median(
                    runs.iter()
                        .map(|run| run[index].time.as_secs_f64())
                        .collect()
                )
            );
        }
        println!(" | all {:.2}", median(totals));
    }
}
