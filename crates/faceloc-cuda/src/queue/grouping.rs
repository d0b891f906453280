//! Cuts a batch into groups, each of which is one script.

use crate::program::{MOST_TASKS, Network, Origin, Task};

/// A group has the work of about ten 1080p frames. Launches cost little beside that much, and a
/// batch of a few dozen frames still overlaps its copies.
const GROUP_WORK: usize = 78_000_000;

/// Groups of JPEGs are larger. Reading their codes takes about as long for several as for one, and
/// keeps the layers from the card meanwhile.
const JPEG_GROUP_WORK: usize = 4 * GROUP_WORK;

/// A short batch is still cut into this many groups, so that they overlap.
const LEAST_GROUPS: usize = 6;

/// None of those groups is smaller than about one frame.
const LEAST_GROUP_WORK: usize = GROUP_WORK / 10;

/// The tasks that are yet to start.
pub struct Waiting<'a> {
    network: &'a Network,
    tasks: &'a [Task<'a>],
    /// These are places in `tasks`, of which the first `started` are no longer waiting.
    order: Vec<usize>,
    started: usize,
    most_work: usize,
}

/// Whether the host has to stage the pixels of these tasks.
pub fn is_staged(tasks: &[Task<'_>]) -> bool {
    tasks
        .iter()
        .any(|task| matches!(task.origin, Origin::Host(_)))
}

/// Whether each half of a batch still has enough groups to overlap.
pub fn is_long(network: &Network, tasks: &[Task<'_>]) -> bool {
    let work: usize = tasks.iter().map(|task| network.work(task.plan)).sum();
    work >= LEAST_GROUPS * GROUP_WORK && tasks.len() >= 2 * LEAST_GROUPS
}

impl<'a> Waiting<'a> {
    /// Tasks that have no cells are left out. With `overlap`, groups are small enough for several
    /// to be under way.
    pub fn new(network: &'a Network, tasks: &'a [Task<'a>], overlap: bool) -> Self {
        let work = |index: &usize| network.work(tasks[*index].plan);
        let mut order: Vec<usize> = (0..tasks.len())
            .filter(|&index| network.cells(tasks[index].plan) > 0)
            .collect();
        // Images of like size go together, since a launch has as many blocks for each image as the
        // largest needs.
        order.sort_by_key(|index| std::cmp::Reverse(work(index)));
        let most_work = if overlap {
            let share = order.iter().map(work).sum::<usize>() / LEAST_GROUPS;
            share.clamp(LEAST_GROUP_WORK, GROUP_WORK)
        } else if tasks
            .first()
            .is_some_and(|task| matches!(task.origin, Origin::Jpeg(_)))
        {
            JPEG_GROUP_WORK
        } else {
            GROUP_WORK
        };
        Self {
            network,
            tasks,
            order,
            started: 0,
            most_work,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.started == self.order.len()
    }

    /// The places of the tasks that would make the next group. Those are as many as fit in
    /// `budget`, and at least one.
    pub fn next_group(&self, budget: usize) -> Vec<usize> {
        let mut group = Vec::new();
        let mut work = 0;
        let mut bytes = 0;
        for &index in self.order[self.started..].iter().take(MOST_TASKS) {
            work += self.network.work(self.tasks[index].plan);
            bytes += self.network.bytes(&self.tasks[index]);
            if !group.is_empty() && (work > self.most_work || bytes > budget) {
                break;
            }
            group.push(index);
        }
        group
    }

    /// Notes that the next group has started.
    pub fn remove(&mut self, group: &[usize]) {
        self.started += group.len();
    }
}
