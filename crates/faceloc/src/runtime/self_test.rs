//! GPU kernels are trusted only once they have given the CPU's results on a small image. That catches code which fails
//! to launch, and code which launches and computes nothing.
//!
//! Other threads wait while this runs, so it runs on its caller's thread alone and waits for no pool.

use faceloc_cpu::CpuProgram;
use faceloc_tensor::{BackendError, Cells, Graph, Job, Layout, Pixels, Plan, Program, Pyramid, Size};

pub fn check(graph: &Graph, gpu: &dyn Program, cpu: &CpuProgram, half: bool) -> Result<(), BackendError> {
    let plan =
        plan(graph).ok_or_else(|| BackendError::new("this model needs a larger image than the self-test has"))?;
    let bytes: Vec<u8> = (0..3 * plan.sizes[0].area()).map(|at| (at * at / 7 + at * 37) as u8).collect();
    let pixels = Pixels::rgb(&bytes, plan.sizes[0]).expect("the bytes were made for this size");
    let job = Job { pixels, plan: &plan };
    let got = values(&gpu.run(&[job], f32::NEG_INFINITY)?.pop().unwrap_or_default());
    let expected = values(&cpu.run_on_this_thread(job, f32::NEG_INFINITY)?);

    let failed =
        |what: String| Err(BackendError::new(format!("the self-test failed: {what}")).fix("update the NVIDIA driver"));
    if got.len() != expected.len() {
        return failed(format!("{} scores came back, not {}", got.len(), expected.len()));
    }
    let largest = expected.iter().fold(1.0f32, |largest, value| largest.max(value.abs()));
    let tolerance = largest * if half { 1e-2 } else { 1e-4 };
    match got.iter().zip(&expected).find(|&(got, want)| !(..=tolerance).contains(&(got - want).abs())) {
        Some((got, want)) => failed(format!("a score is {got}, not {want}")),
        None => Ok(()),
    }
}

/// The image is upsampled and has several levels, so that every kernel takes part. It grows until the heads have cells.
fn plan(graph: &Graph) -> Option<Plan> {
    let plan = |doublings: usize| {
        let size = Size::new(14 << doublings, 8 << doublings);
        match graph.input.layout {
            Layout::Pyramid => Plan::new(size, 1, Pyramid::default()),
            Layout::Padded { multiple } => Plan::quartered(size, 1, multiple, size.width),
            Layout::Chip { size } => Plan::chip(size),
        }
    };
    (0..8).map(plan).find(|plan| graph.sizes(plan.canvas).iter().all(|size| size.area() > 0))
}

/// Each cell's score and details, in an order that does not depend on the backend.
fn values(cells: &Cells) -> Vec<f32> {
    let mut cells: Vec<_> = cells.iter().collect();
    cells.sort_unstable_by_key(|(cell, _)| cell.place());
    cells.into_iter().flat_map(|(cell, details)| std::iter::once(cell.score).chain(details.iter().copied())).collect()
}
