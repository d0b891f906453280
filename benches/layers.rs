//! Times each stage of a network on each instruction set of this processor.
//!
//! ```text
//! cargo bench --bench layers -- [WIDTH HEIGHT THREADS UPSAMPLE] [KERNELS...] [yunet|scrfd]
//! cargo bench --bench layers -- [CHIPS THREADS] [KERNELS...] encoder|sface|mbf|r50
//! ```
//!
//! The network is dlib's face detector unless another is named, and its weights are generated. The
//! stages are timed inside whole runs, where they share the caches as they do for users.

use std::env;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use faceloc_cpu::{Cpu, Isa};
use faceloc_tensor::testing::{self, Case};
use faceloc_tensor::{Graph, Job, KernelChoice, Layout, Program, RunOptions, Size};

/// A line has this many runs, or fewer if they take longer than `TIME_FOR_A_LINE`.
const MOST_RUNS: usize = 101;
const TIME_FOR_A_LINE: Duration = Duration::from_secs(6);
const YUNET_CHANNELS: usize = 64;
const CHIP_SIDE: usize = 150;
const WEIGHTS_SEED: u64 = 0;

/// The command line, on which numbers count by their order and words may stand anywhere.
struct Arguments {
    width: usize,
    height: usize,
    threads: usize,
    upsample: usize,
    chips: usize,
    chip_threads: usize,
    words: Vec<String>,
}

impl Arguments {
    fn parse() -> Self {
        let words: Vec<String> = env::args().skip(1).collect();
        let numbers: Vec<usize> = words.iter().filter_map(|word| word.parse().ok()).collect();
        let number_or = |index: usize, default: usize| *numbers.get(index).unwrap_or(&default);
        Self {
            width: number_or(0, 1920),
            height: number_or(1, 1080),
            threads: number_or(2, 1),
            upsample: number_or(3, 0),
            chips: number_or(0, 32),
            chip_threads: number_or(1, 1),
            words,
        }
    }

    fn has_word(&self, wanted: &str) -> bool {
        self.words.iter().any(|word| word == wanted)
    }

    /// The instruction sets that are named, or else all, as far as this processor has them.
    fn instruction_sets(&self) -> Vec<Isa> {
        let mut sets = Isa::ALL.to_vec();
        if sets.iter().any(|isa| self.has_word(isa.name())) {
            sets.retain(|isa| self.has_word(isa.name()));
        }
        sets.retain(|isa| isa.is_available());
        sets
    }
}

/// A network, and the inputs of one run.
struct Workload {
    graph: Graph,
    cases: Vec<Case>,
    threads: usize,
}

impl Workload {
    fn new(arguments: &Arguments) -> Self {
        let Arguments {
            width,
            height,
            upsample,
            threads,
            ..
        } = *arguments;
        if let Some(graph) = named_encoder(arguments)
            && let Layout::Chip { size } = graph.input().layout
        {
            let seeds = 0..arguments.chips as u64;
            return Self {
                graph,
                cases: seeds.map(|seed| Case::chip(size, seed)).collect(),
                threads: arguments.chip_threads,
            };
        }
        let (graph, case) = if arguments.has_word("yunet") {
            let graph = testing::separable_graph(YUNET_CHANNELS, WEIGHTS_SEED);
            (graph, Case::quartered(width, height, upsample))
        } else if arguments.has_word("scrfd") {
            let graph = testing::scrfd_graph(WEIGHTS_SEED);
            (graph, Case::one_level(Size::new(width, height)))
        } else {
            let graph = testing::network(&testing::FACE, WEIGHTS_SEED);
            (graph, Case::new(width, height, upsample))
        };
        Self {
            graph,
            cases: vec![case],
            threads,
        }
    }
}

fn named_encoder(arguments: &Arguments) -> Option<Graph> {
    arguments.words.iter().find_map(|word| match word.as_str() {
        "encoder" => Some(testing::residual_graph(
            CHIP_SIDE,
            &testing::ENCODER,
            WEIGHTS_SEED,
        )),
        "sface" => Some(testing::sface_graph(WEIGHTS_SEED)),
        "mbf" => Some(testing::mobilefacenet_graph(WEIGHTS_SEED)),
        "r50" => Some(testing::iresnet_graph(testing::IRESNET_50, WEIGHTS_SEED)),
        _ => None,
    })
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let workload = Workload::new(&arguments);
    let jobs: Vec<_> = workload.cases.iter().map(Case::job).collect();
    println!("Median ms");
    for isa in arguments.instruction_sets() {
        let start = Instant::now();
        let program = Cpu::new(workload.threads)
            .load_for(isa, &workload.graph, KernelChoice::Fastest)
            .context("cannot load the network")?;
        print!(
            "{:9} | loading {:.0}",
            isa.name(),
            1e3 * start.elapsed().as_secs_f64()
        );
        print_times(&program, &jobs)?;
    }
    Ok(())
}

/// Ends a line with the median time of each stage, and that of a run which is not profiled.
fn print_times(program: &impl Program, jobs: &[Job<'_>]) -> Result<()> {
    let mut profiles = Vec::new();
    let mut totals = Vec::new();
    let began = Instant::now();
    while totals.len() < MOST_RUNS && began.elapsed() < TIME_FOR_A_LINE {
        // No score passes this threshold, so no time goes into collecting results.
        profiles.push(program.profile(jobs, RunOptions::above(f32::MAX))?);
        let start = Instant::now();
        program.run(jobs, RunOptions::above(f32::MAX))?;
        totals.push(start.elapsed());
    }
    for (index, stage) in profiles[0].iter().enumerate() {
        let times = profiles.iter().map(|stages| stages[index].time).collect();
        print!(" | {} {:.2}", stage.name, median_ms(times));
    }
    println!(" | all {:.2}", median_ms(totals));
    Ok(())
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    1e3 * times[times.len() / 2].as_secs_f64()
}
