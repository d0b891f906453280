//! The windows of a score map that a guide asks for: which are new, how they are merged, and what
//! they cost.

use std::collections::BTreeSet;
use std::ops::Range;

use faceloc_tensor::{Region, Size};

use crate::kernels::WindowLayer;

/// Windows are made of square blocks of cells. On the face network, a part of one costs as much as
/// the whole.
const BLOCK: isize = 4;

/// Windows that are more cells apart than this are not worth a try at merging.
const FAR: isize = 32;

/// What a multiply-add costs in a window, where one in the full search costs 1. Short rows use the
/// weights less often.
const SLOWNESS: f64 = 1.4;

/// The first windows lead to others. In a crowd, all of them cost about this many times the first.
const FIRST_TO_ALL: f64 = 3.0;

pub struct Windows<'a> {
    layers: &'a [WindowLayer],
    /// For each layer, the multiply-adds of one cell.
    work: &'a [usize],
    map: Size,
    /// The row and the column of each block that has been searched.
    searched: BTreeSet<[isize; 2]>,
    /// The cost of the full search.
    full: f64,
    /// The cost of the windows so far.
    spent: f64,
}

impl<'a> Windows<'a> {
    /// `filled` is the share of the canvas that its levels cover.
    pub fn new(layers: &'a [WindowLayer], work: &'a [usize], map: Size, filled: f64) -> Self {
        let windows = Self {
            layers,
            work,
            map,
            searched: BTreeSet::new(),
            full: 0.0,
            spent: 0.0,
        };
        Self {
            full: filled * windows.cost(&Region::whole(map)),
            ..windows
        }
    }

    /// Windows that hold what has not been searched of the `wanted` ones, and which now count as
    /// searched. It is `None` if the full search would be faster.
    pub fn next(&mut self, wanted: &[Region]) -> Option<Vec<Region>> {
        let blocks: BTreeSet<[isize; 2]> = wanted
            .iter()
            .flat_map(|window| self.blocks_of(window))
            .collect();
        let mut windows = Vec::new();
        for &[row, column] in blocks.difference(&self.searched) {
            let cells =
                |block: isize, side: usize| block * BLOCK..(side as isize).min((block + 1) * BLOCK);
            self.add(
                &mut windows,
                Region {
                    rows: cells(row, self.map.height),
                    columns: cells(column, self.map.width),
                },
            );
        }

        let cost = SLOWNESS * windows.iter().map(|window| self.cost(window)).sum::<f64>();
        let expected = if self.searched.is_empty() {
            FIRST_TO_ALL * cost
        } else {
            cost.max(self.spent / 2.0)
        };
        if !windows.is_empty() && expected > self.full {
            return None;
        }
        self.spent += cost;
        for window in &windows {
            self.searched.extend(self.blocks_of(window));
        }
        Some(windows)
    }

    /// The part of the canvas that a window is computed from.
    pub fn reads(&self, window: &Region) -> Region {
        self.layers
            .iter()
            .rev()
            .fold(window.clone(), |wanted, layer| {
                reads(layer, whole_tiles(layer, wanted))
            })
    }

    /// Adds a window, merged with others for as long as that saves work.
    fn add(&self, windows: &mut Vec<Region>, mut new: Region) {
        let gains = |a: &Region, b: &Region| {
            is_near(&a.rows, &b.rows)
                && is_near(&a.columns, &b.columns)
                && self.cost(&a.around_both(b)) <= self.cost(a) + self.cost(b)
        };
        while let Some(index) = windows.iter().rposition(|other| gains(other, &new)) {
            new = new.around_both(&windows.remove(index));
        }
        windows.push(new);
    }

    /// The multiply-adds of a direct convolution, with the margins that each layer needs.
    fn cost(&self, window: &Region) -> f64 {
        let mut wanted = window.clone();
        let mut cost = 0.0;
        for (layer, &work) in self.layers.iter().zip(self.work).rev() {
            let computed = whole_tiles(layer, wanted);
            cost += (computed.rows.len() * computed.columns.len()) as f64 * work as f64;
            wanted = reads(layer, computed);
        }
        cost
    }

    /// The blocks that hold a window's cells within the map.
    fn blocks_of(&self, window: &Region) -> impl Iterator<Item = [isize; 2]> + use<> {
        let blocks = |cells: &Range<isize>, side: usize| {
            let first = cells.start.max(0);
            let last = cells.end.min(side as isize) - 1;
            if first > last {
                0..0
            } else {
                first / BLOCK..last / BLOCK + 1
            }
        };
        let columns = blocks(&window.columns, self.map.width);
        blocks(&window.rows, self.map.height)
            .flat_map(move |row| columns.clone().map(move |column| [row, column]))
    }
}

fn is_near(a: &Range<isize>, b: &Range<isize>) -> bool {
    a.start < b.end + FAR && b.start < a.end + FAR
}

fn whole_tiles(layer: &WindowLayer, wanted: Region) -> Region {
    Region {
        rows: layer.whole_rows(wanted.rows),
        columns: layer.whole_columns(wanted.columns),
    }
}

fn reads(layer: &WindowLayer, computed: Region) -> Region {
    Region {
        rows: layer.rows.reads(computed.rows),
        columns: layer.columns.reads(computed.columns),
    }
}
