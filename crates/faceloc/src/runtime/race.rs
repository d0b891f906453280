//! Times a graph on a device, with a small batch of images of a common size.

use std::time::{Duration, Instant};

use faceloc_tensor::{
    BackendError, Graph, Job, Layout, Pixels, Program, RunOptions, Size, self_test,
};

const FRAME: Size = Size::new(1280, 720);
const FRAMES: usize = 4;
const CHIPS: usize = 16;

/// The first run also allocates memory, so at least a second one follows. Further ones follow until
/// there are this many, or until they have taken this long.
const MOST_RUNS: usize = 5;
const ENOUGH_TIME: Duration = Duration::from_millis(300);

/// The time for one image in the fastest run.
pub fn time(program: &dyn Program, graph: &Graph) -> Result<Duration, BackendError> {
    let plan = self_test::plan_with_cells(graph, FRAME, 0);
    let plan = plan
        .ok_or_else(|| BackendError::new("this model needs a larger image than the trial has"))?;
    let noise = self_test::noise(plan.sizes[0]);
    let pixels = Pixels::rgb(&noise, plan.sizes[0]).expect("the bytes were made for this size");
    let count = match graph.input().layout {
        Layout::Chip { .. } => CHIPS,
        Layout::Pyramid | Layout::Padded { .. } => FRAMES,
    };
    let jobs = vec![
        Job {
            pixels,
            plan: &plan
        };
        count
    ];

    let mut times = Vec::new();
    while times.len() < 2
        || (times.len() < MOST_RUNS && times.iter().sum::<Duration>() < ENOUGH_TIME)
    {
        let start = Instant::now();
        program.run(&jobs, RunOptions::above(f32::MAX))?;
        times.push(start.elapsed());
    }
    Ok(times.into_iter().min().unwrap_or_default() / count as u32)
}
