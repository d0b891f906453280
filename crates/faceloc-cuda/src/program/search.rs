//! The part of a group's work that depends only on the sizes of its images.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use faceloc_tensor::Plan;

use super::phases::Goal;
use super::script::Script;
use super::task::Task;

/// Tells a network from all others that this process has ever loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct NetworkId(u64);

/// The script that takes some images from their places to their cells. None of its launches writes
/// to what it uploads, so it can run again without those uploads.
pub struct Search {
    /// The script's launches may only run while this network is alive.
    pub network: NetworkId,
    /// The address of the arena, which the places of kept images depend on.
    pub arena: u64,
    pub tasks: Vec<SearchedTask>,
    pub goal: Goal,
    /// The rows of the one image that the early phase expects, if there is such a phase.
    pub early_rows: Option<usize>,
    /// The place at which each task's image is expected.
    pub images: Vec<u64>,
    pub script: Script<'static>,
}

/// All that a search depends on of one task.
pub struct SearchedTask {
    plan: Plan,
    threshold: f32,
    kept_place: Option<u64>,
}

/// All the work for one group. The arrival runs first, and its bytes lie after those of the search.
pub struct Scripts<'a> {
    pub arrival: Script<'a>,
    pub search: Arc<Search>,
}

impl NetworkId {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl SearchedTask {
    pub fn of(task: &Task<'_>, arena: u64) -> Self {
        Self {
            plan: task.plan.clone(),
            threshold: task.threshold,
            kept_place: task.searched_place(arena),
        }
    }
}

impl Search {
    /// Whether this is what a network would do for these tasks, in an arena at this address.
    pub fn suits(&self, network: NetworkId, arena: u64, tasks: &[Task<'_>], goal: Goal) -> bool {
        let is_same = |(own, task): (&SearchedTask, &Task<'_>)| {
            own.plan == *task.plan
                && own.threshold == task.threshold
                && own.kept_place == task.searched_place(arena)
        };
        self.network == network
            && self.arena == arena
            && self.goal == goal
            && self.early_rows == goal.early_rows(tasks)
            && self.tasks.len() == tasks.len()
            && self.tasks.iter().zip(tasks).all(is_same)
    }
}

impl Scripts<'_> {
    pub fn arena_bytes(&self) -> usize {
        self.arrival.arena_bytes()
    }
}
