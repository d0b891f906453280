//! GPU kernels are trusted only once they have given the CPU's results on a small image. That catches code which fails
//! to launch, and code which launches and computes nothing.
//!
//! Other threads wait while this runs, so it runs on its caller's thread alone and waits for no pool.

use faceloc_cpu::CpuProgram;
use faceloc_cuda::GpuProgram;
use faceloc_tensor::{
    BackendError, Cells, Graph, Job, Layout, Pixels, Plan, Program, Pyramid, Size,
};

use crate::Loader;

/// Coloured noise, with half the colour each way, whose last blocks are cut by the edges.
const JPEG: &[u8] = include_bytes!("self_test.jpg");
const JPEG_SIZE: Size = Size::new(45, 27);

pub fn check(
    graph: &Graph,
    gpu: &dyn Program,
    cpu: &CpuProgram,
    half: bool,
) -> Result<(), BackendError> {
    let plan = plan(graph).ok_or_else(|| {
        BackendError::new("this model needs a larger image than the self-test has")
    })?;
    let bytes: Vec<u8> = (0..3 * plan.sizes[0].area())
        .map(|at| (at * at / 7 + at * 37) as u8)
        .collect();
    let pixels = Pixels::rgb(&bytes, plan.sizes[0]).expect("the bytes were made for this size");
    let job = Job {
        pixels,
        plan: &plan,
    };
    let got = values(
        &gpu.run(&[job], f32::NEG_INFINITY)?
            .pop()
            .unwrap_or_default(),
    );
    let expected = values(&cpu.run_on_this_thread(job, f32::NEG_INFINITY)?);

    if got.len() != expected.len() {
        return Err(failure(&format!(
            "{} scores came back, not {}",
            got.len(),
            expected.len()
        )));
    }
    let largest = expected
        .iter()
        .fold(1.0f32, |largest, value| largest.max(value.abs()));
    let tolerance = largest * if half { 1e-2 } else { 1e-4 };
    match got
        .iter()
        .zip(&expected)
        .find(|&(got, want)| !(..=tolerance).contains(&(got - want).abs()))
    {
        Some((got, want)) => Err(failure(&format!("a score is {got}, not {want}"))),
        None => Ok(()),
    }
}

/// Whether the card's own decoding of a JPEG gives the very scores that the CPU's pixels do.
pub fn decodes_jpeg(gpu: &GpuProgram, plan: &Plan) -> Result<bool, BackendError> {
    let decoded = Loader::new()
        .open_bytes(JPEG.to_vec(), "the self-test's image")
        .and_then(|file| file.decode());
    let image = decoded.map_err(|error| BackendError::out_of_memory(error.to_string()))?;
    let job = Job {
        pixels: Pixels::rgb(&image, JPEG_SIZE).expect("the file has this size"),
        plan,
    };
    let expected = values(
        &gpu.run(&[job], f32::NEG_INFINITY)?
            .pop()
            .unwrap_or_default(),
    );
    Ok(gpu
        .run_jpeg(JPEG, 1, plan, f32::NEG_INFINITY)?
        .is_some_and(|cells| values(&cells) == expected))
}

pub fn failure(what: &str) -> BackendError {
    BackendError::new(format!("the self-test failed: {what}")).fix("update the NVIDIA driver")
}

/// The image is upsampled and has several levels, so that every kernel takes part. It grows until the heads have cells.
fn plan(graph: &Graph) -> Option<Plan> {
    (0..8)
        .find_map(|doublings| plan_with_cells(graph, Size::new(14 << doublings, 8 << doublings), 1))
}

/// The JPEG is upsampled only as far as the heads need. No file is searched as a chip.
pub fn jpeg_plan(graph: &Graph) -> Option<Plan> {
    (0..4)
        .find_map(|upsample| plan_with_cells(graph, JPEG_SIZE, upsample))
        .filter(|plan| plan.sizes[0] == JPEG_SIZE)
}

fn plan_with_cells(graph: &Graph, size: Size, upsample: usize) -> Option<Plan> {
    let plan = match graph.input.layout {
        Layout::Pyramid => Plan::new(size, upsample, Pyramid::default()),
        Layout::Padded { multiple } => Plan::quartered(size, upsample, multiple, size.width),
        Layout::Chip { size } => Plan::chip(size),
    };
    graph
        .sizes(plan.canvas)
        .iter()
        .all(|size| size.area() > 0)
        .then_some(plan)
}

/// Each cell's score and details, in an order that does not depend on the backend.
fn values(cells: &Cells) -> Vec<f32> {
    let mut cells: Vec<_> = cells.iter().collect();
    cells.sort_unstable_by_key(|(cell, _)| cell.place());
    cells
        .into_iter()
        .flat_map(|(cell, details)| std::iter::once(cell.score).chain(details.iter().copied()))
        .collect()
}
