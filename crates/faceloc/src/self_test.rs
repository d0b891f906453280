//! GPU kernels are trusted only once they have given the CPU's scores on a small image. That catches code which fails
//! to launch, and code which launches and computes nothing.

use faceloc_tensor::{BackendError, Candidate, Job, Pixels, Plan, Program, Size};

use crate::dat::Mmod;

pub fn check(model: &Mmod, gpu: &dyn Program, cpu: &dyn Program, half: bool) -> Result<(), BackendError> {
    // The image is upsampled, so that every kernel takes part, and grown until the network has an output.
    let mut plans = (0..8).map(|doublings| Plan::new(Size::new(14 << doublings, 8 << doublings), 1, model.pyramid));
    let plan = plans.find(|plan| model.network.output(plan.canvas).area() > 0);
    let plan = plan.ok_or_else(|| BackendError::new("this model needs a larger image than the self-test has"))?;
    let bytes: Vec<u8> = (0..3 * plan.sizes[0].area()).map(|at| (at * at / 7 + at * 37) as u8).collect();
    let job =
        Job { pixels: Pixels::rgb(&bytes, plan.sizes[0]).expect("the bytes were made for this size"), plan: &plan };
    let (cells, expected) = (scores(gpu, job)?, scores(cpu, job)?);

    let failed =
        |what: String| Err(BackendError::new(format!("the self-test failed: {what}")).fix("update the NVIDIA driver"));
    if cells.len() != expected.len() {
        return failed(format!("{} scores came back, not {}", cells.len(), expected.len()));
    }
    let largest = expected.iter().fold(1.0f32, |largest, cell| largest.max(cell.score.abs()));
    let tolerance = largest * if half { 1e-2 } else { 1e-4 };
    match cells.iter().zip(&expected).find(|(got, want)| !(..=tolerance).contains(&(got.score - want.score).abs())) {
        Some((got, want)) => failed(format!("a score is {}, not {}", got.score, want.score)),
        None => Ok(()),
    }
}

fn scores(backend: &dyn Program, job: Job<'_>) -> Result<Vec<Candidate>, BackendError> {
    let mut cells = backend.run(&[job], f32::NEG_INFINITY)?.remove(0).into_candidates();
    cells.sort_unstable_by_key(|cell| (cell.channel, cell.y, cell.x));
    Ok(cells)
}
