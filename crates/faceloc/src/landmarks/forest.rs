//! The trees of one stage, laid out for the cache.
//!
//! All trees take one step down together. No step waits for the one before it, none is a branch to mispredict, and the
//! splits are read in the order in which they lie. The leaves are most of a model, and are read only afterwards.

use faceloc_cpu::hints::prefetch;

/// The values in a line of the cache.
const LINE: usize = 16;

/// A leaf comes from memory, and is asked for so many values before it is added.
const VALUES_AHEAD: usize = 2048;

/// Of each probe. It has room for any index, which spares the trees a check.
pub type Brightness = [u8; 1 << 16];

/// Goes left if one probe is brighter than another by more than a threshold.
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
        let of = |probe: usize| i32::from(brightness[usize::from(self.probes[probe])]);
        of(0) - of(1) <= self.threshold.into()
    }
}

/// Full binary trees of one depth.
pub struct Forest {
    /// For each level, the splits that each tree in turn has there.
    levels: Vec<Vec<Split>>,
    trees: usize,
}

impl Forest {
    /// `splits` has the `2^depth - 1` of each tree in turn, from its root down and from left to right.
    pub fn new(trees: usize, depth: u32, splits: &[Split]) -> Self {
        let level = |level: u32| {
            let width = 1 << level;
            splits
                .chunks_exact((1 << depth) - 1)
                .flat_map(|tree| &tree[width - 1..][..width])
                .copied()
                .collect()
        };
        Self {
            levels: (0..depth).map(level).collect(),
            trees,
        }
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

    /// Gives the leaf that each tree ends in, as an index among those of all trees.
    pub fn find_leaves(&self, brightness: &Brightness, nodes: &mut Vec<usize>) {
        let Some((roots, levels)) = self.levels.split_first() else {
            return;
        };
        nodes.clear();
        nodes.extend(
            roots
                .iter()
                .enumerate()
                .map(|(tree, root)| 2 * tree + usize::from(root.goes_right(brightness))),
        );
        for level in levels {
            for node in nodes.iter_mut() {
                *node = 2 * *node + usize::from(level[*node].goes_right(brightness));
            }
        }
    }
}

/// Adds the `chosen` leaves to a shape, in order. Each of `leaves` has a value for each of its coordinates.
#[inline(always)]
pub fn add_leaves(leaves: &[f32], chosen: &[usize], shape: &mut [f32]) {
    // With a length that the compiler knows, the sums stay in registers.
    if let Ok(shape) = <&mut [f32; 10]>::try_from(&mut *shape) {
        return add_all(leaves.as_chunks().0, chosen, shape);
    }
    add_all::<136>(
        leaves.as_chunks().0,
        chosen,
        shape
            .try_into()
            .expect("a model that runs has 5 or 68 points"),
    );
}

#[inline(always)]
fn add_all<const LEN: usize>(leaves: &[[f32; LEN]], chosen: &[usize], shape: &mut [f32; LEN]) {
    let mut sums = *shape;
    let ahead = VALUES_AHEAD / LEN.next_multiple_of(4 * LINE);
    for &leaf in chosen.iter().take(ahead) {
        fetch(&leaves[leaf]);
    }
    for (index, &leaf) in chosen.iter().enumerate() {
        if let Some(&later) = chosen.get(index + ahead) {
            fetch(&leaves[later]);
        }
        for (sum, value) in sums.iter_mut().zip(&leaves[leaf]) {
            *sum += value;
        }
    }
    *shape = sums;
}

#[inline(always)]
fn fetch<const LEN: usize>(leaf: &[f32; LEN]) {
    for line in 0..LEN.div_ceil(LINE) {
        prefetch(&leaf[line * LINE]);
    }
    prefetch(&leaf[LEN - 1]);
}
