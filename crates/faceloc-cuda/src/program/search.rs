//! The part of a group's work that depends only on the sizes of its images.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use faceloc_tensor::Plan;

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
    /// The plan and the threshold of each task.
    pub tasks: Vec<(Plan, f32)>,
    /// The place at which each task's image is expected.
    pub images: Vec<u64>,
    pub script: Script<'static>,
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

impl Search {
    /// Whether this is what a network would do for these tasks.
    pub fn suits(&self, network: NetworkId, tasks: &[Task<'_>]) -> bool {
        let own = self
            .tasks
            .iter()
            .map(|(plan, threshold)| (plan, *threshold));
        self.network == network && own.eq(tasks.iter().map(|task| (task.plan, task.threshold)))
    }
}

impl Scripts<'_> {
    pub fn arena_bytes(&self) -> usize {
        self.arrival.arena_bytes()
    }
}
