//! The trees of one stage, laid out for the cache.
//!
//! All trees take one step down together. So no step has to wait for the one before it, no step is
//! a branch that could be mispredicted, and the splits are read in the order in which they lie in
//! memory. The leaves are most of a model, and are read only once all trees have reached theirs.

use faceloc_cpu::hints::prefetch;

/// How many values fill a line of the cache.
const VALUES_PER_LINE: usize = 16;

/// Leaves are too many for the cache, so each is prefetched this many values before it is added.
const VALUES_AHEAD: usize = 2048;

/// The brightness of each probe. There is room for any `u16` index, which spares a check of bounds.
pub type Brightness = [u8; 1 << 16];

/// A node of a tree. It leads left if its first probe is brighter than its second by more than its
/// threshold, and otherwise right.
#[derive(Clone, Copy)]
pub struct Split {
    probes: [u16; 2],
    threshold: i16,
}

impl Split {
    pub fn new(probes: [u16; 2], threshold: f32) -> Self {
        // Differences are whole numbers, so the threshold's fraction decides nothing.
        Self {
            probes,
            threshold: threshold.floor() as i16,
        }
    }

    #[inline(always)]
    fn goes_right(self, brightness: &Brightness) -> bool {
        let first = i32::from(brightness[usize::from(self.probes[0])]);
        let second = i32::from(brightness[usize::from(self.probes[1])]);
        first - second <= self.threshold.into()
    }
}

/// Full binary trees of one depth.
pub struct Forest {
    /// The splits by level, and within a level by tree and from left to right. The children of
    /// split `n` are `2n` and `2n + 1` in the next level.
    levels: Vec<Vec<Split>>,
    trees: usize,
}

impl Forest {
    /// Lays out `splits`, which has the `2^depth - 1` splits of each tree in turn, from its root
    /// down and from left to right.
    pub fn new(trees: usize, depth: u32, splits: &[Split]) -> Self {
        let splits_per_tree = (1 << depth) - 1;
        let mut levels = Vec::new();
        for level in 0..depth {
            let width = 1 << level;
            let mut in_level = Vec::with_capacity(trees * width);
            for tree in splits.chunks_exact(splits_per_tree) {
                in_level.extend_from_slice(&tree[width - 1..][..width]);
            }
            levels.push(in_level);
        }
        Self { levels, trees }
    }

    pub fn trees(&self) -> usize {
        self.trees
    }

    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    pub fn leaves(&self) -> usize {
        self.trees << self.depth()
    }

    /// How many probes the splits need.
    pub fn probes(&self) -> usize {
        let used = self.levels.iter().flatten().flat_map(|split| split.probes);
        used.max().map_or(0, |last| usize::from(last) + 1)
    }

    /// Fills `nodes` with the leaf that each tree ends in, as an index among all trees' leaves.
    pub fn find_leaves(&self, brightness: &Brightness, nodes: &mut Vec<usize>) {
        let Some((roots, lower_levels)) = self.levels.split_first() else {
            return;
        };
        let child =
            |node: usize, split: Split| 2 * node + usize::from(split.goes_right(brightness));
        let below_roots = roots
            .iter()
            .enumerate()
            .map(|(tree, &root)| child(tree, root));
        nodes.clear();
        nodes.extend(below_roots);
        for level in lower_levels {
            for node in nodes.iter_mut() {
                *node = child(*node, level[*node]);
            }
        }
    }
}

/// Adds the `chosen` leaves to a shape's coordinates, in order. A leaf has a value for each.
#[inline(always)]
pub fn add_leaves(leaves: &[f32], chosen: &[usize], shape: &mut [f32]) {
    // With a length that the compiler knows, the sums stay in registers.
    if shape.len() == 2 * 5 {
        add_leaves_of::<{ 2 * 5 }>(leaves, chosen, shape);
    } else {
        add_leaves_of::<{ 2 * 68 }>(leaves, chosen, shape);
    }
}

#[inline(always)]
fn add_leaves_of<const LEN: usize>(leaves: &[f32], chosen: &[usize], shape: &mut [f32]) {
    let shape: &mut [f32; LEN] = shape
        .try_into()
        .expect("a model that runs has 5 or 68 points");
    let (leaves, _) = leaves.as_chunks::<LEN>();
    let leaves_ahead = VALUES_AHEAD / LEN.next_multiple_of(4 * VALUES_PER_LINE);
    for &leaf in chosen.iter().take(leaves_ahead) {
        prefetch_leaf(&leaves[leaf]);
    }

    let mut sums = *shape;
    for (index, &leaf) in chosen.iter().enumerate() {
        if let Some(&later) = chosen.get(index + leaves_ahead) {
            prefetch_leaf(&leaves[later]);
        }
        for (sum, value) in sums.iter_mut().zip(&leaves[leaf]) {
            *sum += value;
        }
    }
    *shape = sums;
}

#[inline(always)]
fn prefetch_leaf<const LEN: usize>(leaf: &[f32; LEN]) {
    for line in 0..LEN.div_ceil(VALUES_PER_LINE) {
        prefetch(&leaf[line * VALUES_PER_LINE]);
    }
    // A leaf need not start where a line does, so its end may be in one more.
    prefetch(&leaf[LEN - 1]);
}
