//! Kernels are trusted only once they have given the CPU's results on a small image. That catches
//! code which fails to launch, and code which launches and computes nothing.
//!
//! Other threads wait while a test runs, so the reference stays on its caller's thread. Only a tier
//! in bf16 waits for the CPU's pool, whose threads never wait for a test.

use faceloc_cpu::CpuProgram;
use faceloc_tensor::self_test::{compare, noise, plan};
use faceloc_tensor::{
    BackendError, Cells, Channels, Graph, Job, PixelFormat, Pixels, Program, RunOptions,
};

use super::candidate::TierOnDevice;

/// Fails unless `program` gives the values of `reference`, within the tolerance of its precision.
pub fn check(
    candidate: &TierOnDevice,
    graph: &Graph,
    program: &dyn Program,
    reference: &CpuProgram,
) -> Result<(), BackendError> {
    let too_small = || BackendError::new("this model needs a larger image than the self-test has");
    let plan = plan(graph).ok_or_else(too_small)?;
    let size = plan.sizes[0];
    let noise = noise(size);
    // In this order the pixels also go through a device's conversion of frames.
    let pixels = Pixels::new(
        &noise,
        size,
        3 * size.width,
        PixelFormat::Packed(Channels::BGR),
    );
    let pixels = pixels.expect("the bytes were made for this size");
    let job = Job {
        pixels,
        plan: &plan,
    };
    let found = all_cells(program, job)?;
    let expected = reference.run_on_this_thread(job, RunOptions::ALL_CELLS)?;
    let tolerance = candidate.tier.precision.tolerance();
    compare(&found, &expected, tolerance).map_err(|what| failure(candidate, &what))
}

pub fn failure(candidate: &TierOnDevice, what: &str) -> BackendError {
    BackendError {
        fix: candidate
            .hardware
            .info()
            .fix_for_wrong_results
            .map(Into::into),
        ..BackendError::new(format!("the self-test failed: {what}"))
    }
}

pub fn all_cells(program: &dyn Program, job: Job<'_>) -> Result<Cells, BackendError> {
    let cells = program.run(&[job], RunOptions::ALL_CELLS)?.pop();
    Ok(cells.unwrap_or_default())
}
