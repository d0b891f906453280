//! The time of each layer on each instruction set: `cargo bench --bench layers [-- WIDTH HEIGHT THREADS UPSAMPLE KERNELS]`.
//!
//! The layers are timed inside whole runs, where they share the caches as they do for users.

use faceloc_cpu::Isa;
use faceloc_tensor::testing::{self, Case, FACE};

const RUNS: usize = 11;

fn main() {
    let numbers: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let number = |index: usize, default: usize| numbers.get(index).copied().unwrap_or(default);
    let (case, network) = (
        Case::new(number(0, 1920), number(1, 1080), number(3, 0)),
        faceloc_tensor::Chain::of(&testing::network(&FACE, 0)).expect("it is a chain"),
    );
    let work: Vec<u64> = [0, 0].into_iter().chain(network.multiply_adds(case.job().plan.canvas)).collect();
    println!("Median ms, and GFLOP/s as a direct convolution would count them");
    let named: Vec<Isa> = Isa::ALL.into_iter().filter(|isa| std::env::args().any(|name| name == isa.name())).collect();
    for isa in Isa::ALL.into_iter().filter(|isa| isa.is_available() && (named.is_empty() || named.contains(isa))) {
        let backend = isa.backend(&network, number(2, 1)).expect("the instruction set is available");
        let runs: Vec<_> = (0..RUNS).map(|_| backend.profile(&[case.job()], f32::MAX).expect("it runs")).collect();
        print!("{:9}", isa.name());
        let mut total = 0.0;
        for (index, &multiply_adds) in work.iter().enumerate() {
            let mut times: Vec<f64> = runs.iter().map(|stages| stages[index].time.as_secs_f64() * 1e3).collect();
            times.sort_by(f64::total_cmp);
            let time = times[RUNS / 2];
            total += time;
            print!(" | {} {time:.1}", runs[0][index].name);
            if multiply_adds > 0 {
                print!(" ({:.0})", 2e-6 * multiply_adds as f64 / time);
            }
        }
        println!(" | all {total:.1}");
    }
}
