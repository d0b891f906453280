//! Decides how large the groups of a batch are. Each group is one script.

use faceloc_gpu::{GroupSize, Waiting};

use crate::program::{Network, Origin, Task};

/// Whether the host has to stage the pixels of these tasks.
pub fn is_staged(tasks: &[Task<'_>]) -> bool {
    tasks
        .iter()
        .any(|task| matches!(task.origin, Origin::Host(_)))
}

/// Whether each half of a batch still has enough groups to overlap.
pub fn is_long(network: &Network, tasks: &[Task<'_>]) -> bool {
    let work = tasks.iter().map(|task| network.work(task.plan)).sum();
    faceloc_gpu::is_long(tasks.len(), work)
}

/// The tasks that have cells. With `overlap`, groups are small enough for several to be under way.
pub fn waiting(network: &Network, tasks: &[Task<'_>], overlap: bool) -> Waiting {
    let size = match tasks.first().map(|task| task.origin) {
        _ if overlap => GroupSize::Overlapping,
        Some(Origin::Jpeg(_)) => GroupSize::Jpegs,
        _ => GroupSize::Full,
    };
    let plans = tasks.iter().map(|task| task.plan).enumerate();
    let with_cells = plans.filter(|(_, plan)| network.cells(plan) > 0);
    let works = with_cells.map(|(place, plan)| (place, network.work(plan)));
    Waiting::new(works, size)
}
