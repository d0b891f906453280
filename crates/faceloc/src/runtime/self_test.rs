//! Kernels are trusted only once they have given the CPU's results on a small image. That catches
//! code which fails to launch, and code which launches and computes nothing.
//!
//! Other threads wait while a test runs, so the reference stays on its caller's thread. Only a tier
//! in bf16 waits for the CPU's pool, whose threads never wait for a test.

use faceloc_cpu::CpuProgram;
use faceloc_tensor::{
    BackendError, Cells, Channels, Graph, Job, Layout, PixelFormat, Pixels, Plan, Program, Pyramid,
    RunOptions, Size,
};

use super::candidate::TierOnDevice;

/// The test's image has this size, or the first of its doublings for which every map has a cell.
const SMALLEST_IMAGE: Size = Size::new(14, 8);
const MOST_DOUBLINGS: usize = 7;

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
    let found = all_values(program, job)?;
    let expected = values(&reference.run_on_this_thread(job, RunOptions::ALL_CELLS)?);

    if found.len() != expected.len() {
        let what = format!("{} scores came back, not {}", found.len(), expected.len());
        return Err(failure(candidate, &what));
    }
    let largest = expected
        .iter()
        .fold(1.0f32, |largest, value| largest.max(value.abs()));
    let tolerance = largest * candidate.tier.precision.tolerance();
    for (got, want) in found.into_iter().zip(expected) {
        let is_close = (got - want).abs() <= tolerance;
        if !is_close {
            return Err(failure(candidate, &format!("a score is {got}, not {want}")));
        }
    }
    Ok(())
}

/// Three bytes for each pixel of an image.
pub fn noise(size: Size) -> Vec<u8> {
    (0..3 * size.area())
        .map(|at| (at * at / 7 + at * 37) as u8)
        .collect()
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

/// The image is upsampled and has several levels, so that every kernel takes part.
pub fn plan(graph: &Graph) -> Option<Plan> {
    let Size { width, height } = SMALLEST_IMAGE;
    let mut sizes = (0..=MOST_DOUBLINGS).map(|times| Size::new(width << times, height << times));
    sizes.find_map(|size| plan_with_cells(graph, size, 1))
}

/// The plan for an image, if every map of the graph has a cell in it.
pub fn plan_with_cells(graph: &Graph, size: Size, upsample: usize) -> Option<Plan> {
    let plan = match graph.input().layout {
        Layout::Pyramid => Plan::new(size, upsample, Pyramid::default()),
        Layout::Padded { multiple } => Plan::quartered(size, upsample, multiple, size.width),
        Layout::Chip { size: chip } => Plan::chip(chip),
    };
    let has_cells = graph.sizes(plan.canvas).iter().all(|map| map.area() > 0);
    has_cells.then_some(plan)
}

pub fn all_values(program: &dyn Program, job: Job<'_>) -> Result<Vec<f32>, BackendError> {
    let cells = program.run(&[job], RunOptions::ALL_CELLS)?.pop();
    Ok(values(&cells.unwrap_or_default()))
}

/// Each cell's score and details, in an order that does not depend on the runtime.
pub fn values(cells: &Cells) -> Vec<f32> {
    let mut values = Vec::new();
    for (cell, details) in cells.sorted() {
        values.push(cell.score);
        values.extend(details);
    }
    values
}
