//! The trees of one stage, laid out for the cache.
//!
//! All trees take one step down together. No step waits for the one before it, none is a branch to mispredict, and the
//! splits are read in the order in which they lie. The leaves are most of a model, and are read only afterwards.

use std::hint::black_box;

/// The values in a line of the cache.
const LINE: usize = 16;

/// Leaves that are fetched together. Those of 68 points then fill half of a first-level cache.
const LEAVES_AT_ONCE: usize = 32;

/// Goes left if one probe is brighter than another by more than a threshold.
#[derive(Clone, Copy)]
pub struct Split {
    probes: [u16; 2],
    threshold: i16,
}

impl Split {
    pub fn new(probes: [u16; 2], threshold: f32) -> Self {
        // Differences are whole numbers, so the threshold's fraction decides nothing.
        Self { probes, threshold: threshold.floor() as i16 }
    }

    fn goes_right(self, brightness: &[u8]) -> bool {
        let [first, second] = self.probes.map(|probe| i16::from(brightness[usize::from(probe)]));
        first - second <= self.threshold
    }
}

/// Full binary trees of one depth.
pub struct Forest {
    /// For each level, the splits that each tree in turn has there.
    levels: Vec<Vec<Split>>,
    /// For each tree, for each leaf, what it adds to each coordinate of the shape.
    leaves: Vec<f32>,
    trees: usize,
}

impl Forest {
    /// `splits` has the `2^depth - 1` of each tree in turn, from its root down and from left to right.
    pub fn new(trees: usize, depth: u32, splits: &[Split], leaves: Vec<f32>) -> Self {
        let level = |level: u32| {
            let width = 1 << level;
            splits.chunks_exact((1 << depth) - 1).flat_map(|tree| &tree[width - 1..][..width]).copied().collect()
        };
        Self { levels: (0..depth).map(level).collect(), leaves, trees }
    }

    pub fn trees(&self) -> usize {
        self.trees
    }

    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    /// How many probes the splits need.
    pub fn probes(&self) -> usize {
        let used = self.levels.iter().flatten().flat_map(|split| split.probes);
        used.max().map_or(0, |last| usize::from(last) + 1)
    }

    /// Gives the leaf that each tree ends in, as an index among those of all trees.
    pub fn find_leaves(&self, brightness: &[u8], nodes: &mut Vec<usize>) {
        nodes.clear();
        nodes.extend(0..self.trees);
        for level in &self.levels {
            for node in nodes.iter_mut() {
                *node = 2 * *node + usize::from(level[*node].goes_right(brightness));
            }
        }
    }

    /// Adds these leaves to a shape, in order.
    pub fn add_leaves(&self, leaves: &[usize], shape: &mut [f32]) {
        // With a length that the compiler knows, the sums stay in registers.
        if let Ok(shape) = <&mut [f32; 10]>::try_from(&mut *shape) {
            return self.add_short_leaves(leaves, shape);
        }
        let len = shape.len();
        let values = |leaf: &usize| &self.leaves[leaf * len..][..len];
        for group in leaves.chunks(LEAVES_AT_ONCE) {
            group.iter().map(values).for_each(fetch);
            group.iter().map(values).for_each(|values| add(shape, values));
        }
    }

    fn add_short_leaves<const LEN: usize>(&self, leaves: &[usize], shape: &mut [f32; LEN]) {
        let (all, mut sums) = (self.leaves.as_chunks::<LEN>().0, *shape);
        leaves.iter().for_each(|&leaf| add(&mut sums, &all[leaf]));
        *shape = sums;
    }
}

/// Reads one value of each line. With so little work between the reads, the processor waits for many at once.
fn fetch(values: &[f32]) {
    let bits = values.iter().step_by(LINE).chain(values.last()).fold(0, |bits, value| bits ^ value.to_bits());
    black_box(bits);
}

fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}
