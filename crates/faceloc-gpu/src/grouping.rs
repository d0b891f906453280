//! Cuts a batch into groups, each of which goes to the card at once.

use faceloc_tensor::{Layout, Plan};

/// The most images in a group.
pub const MOST_TASKS: usize = 256;

/// A padded pixel weighs as much as this many of a canvas. That gives groups of nine 1080p frames,
/// whose pixels are staged in one round.
const PADDED_PIXEL_WORK: usize = 4;

/// A chip's pixel weighs as much as this many, which gives groups of 34 to 256 of dlib's chips.
const CHIP_PIXEL_WORK: usize = 10;

/// A group has the work of about ten 1080p frames. Launches cost little beside that much, and a
/// batch of a few dozen frames still overlaps its copies.
const GROUP_WORK: usize = 78_000_000;

/// A short batch is still cut into this many groups, so that they overlap.
const LEAST_GROUPS: usize = 6;

/// None of those groups is smaller than about one frame.
const LEAST_GROUP_WORK: usize = GROUP_WORK / 10;

/// How large the groups of a batch are.
#[derive(Clone, Copy)]
pub enum GroupSize {
    /// Small enough for several to be under way.
    Overlapping,
    /// Large enough to fill a card.
    Full,
    /// Four times that, for JPEGs that the card decodes. Reading their codes takes about as long
    /// for several as for one, and keeps the layers from the card meanwhile.
    Jpegs,
}

/// How much an image weighs in a group: the pixels of a canvas that takes about as long.
pub fn work(layout: Layout, plan: &Plan) -> usize {
    let weight = match layout {
        Layout::Pyramid => 1,
        Layout::Padded { .. } => PADDED_PIXEL_WORK,
        Layout::Chip { .. } => CHIP_PIXEL_WORK,
    };
    weight * plan.canvas.area()
}

/// Whether each half of a batch, with so many images and so much [`work`], still has enough groups
/// to overlap.
pub fn is_long(images: usize, work: usize) -> bool {
    work >= LEAST_GROUPS * GROUP_WORK && images >= 2 * LEAST_GROUPS
}

/// The images of a batch that are yet to start.
pub struct Waiting {
    /// Each image's place in the batch, and its work. The first `started` are no longer waiting.
    order: Vec<(usize, usize)>,
    started: usize,
    most_work: usize,
}

impl Waiting {
    /// Takes the place and the [`work`] of each image that is to run.
    pub fn new(images: impl Iterator<Item = (usize, usize)>, size: GroupSize) -> Self {
        let mut order: Vec<(usize, usize)> = images.collect();
        // Images of like size go together, since they can share their launches.
        order.sort_by_key(|&(_, work)| std::cmp::Reverse(work));
        let most_work = match size {
            GroupSize::Overlapping => {
                let share = order.iter().map(|&(_, work)| work).sum::<usize>() / LEAST_GROUPS;
                share.clamp(LEAST_GROUP_WORK, GROUP_WORK)
            }
            GroupSize::Full => GROUP_WORK,
            GroupSize::Jpegs => 4 * GROUP_WORK,
        };
        Self {
            order,
            started: 0,
            most_work,
        }
    }

    /// Whether all images have started.
    pub fn is_empty(&self) -> bool {
        self.started == self.order.len()
    }

    /// The places of the images that would make the next group. Those are as many as fit in
    /// `budget`, and at least one. `bytes_of` tells what the image at a place takes.
    pub fn next_group(&self, budget: usize, bytes_of: impl Fn(usize) -> usize) -> Vec<usize> {
        let mut group = Vec::new();
        let mut work = 0;
        let mut bytes = 0;
        for &(place, own_work) in self.order[self.started..].iter().take(MOST_TASKS) {
            work += own_work;
            bytes += bytes_of(place);
            if !group.is_empty() && (work > self.most_work || bytes > budget) {
                break;
            }
            group.push(place);
        }
        group
    }

    /// Notes that the next group has started.
    pub fn remove(&mut self, group: &[usize]) {
        self.started += group.len();
    }
}
