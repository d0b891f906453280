//! Plans how the rows of a pyramid's level are made when the levels before it are not stored.
//!
//! A level's rows depend on rows of every level before it. They are made through that *chain*, a
//! few at a time. One small level is kept whole, so that the chains to the levels after it are
//! short.

use std::ops::Range;

use faceloc_tensor::{Plan, Size, resize};

/// The kept level is the first that takes no more than this part of the free memory.
const KEPT_SHARE: usize = 8;

/// Some rows of a level.
#[derive(Clone, Debug)]
pub struct Link {
    /// The level's number in its plan.
    pub level: usize,
    /// The rows, counted from the level's top.
    pub rows: Range<usize>,
}

/// The chains of one image.
pub struct Chains<'a> {
    plan: &'a Plan,
    /// For each level after the first, this has the position of each row in the level before.
    row_positions: Vec<Vec<f64>>,
    kept: Option<usize>,
}

impl<'a> Chains<'a> {
    /// Chooses a level to keep out of the `free` bytes. `bytes` tells what some pixels take.
    pub fn new(plan: &'a Plan, free: usize, bytes: impl Fn(Size) -> usize) -> Self {
        let levels = &plan.levels;
        let pairs = levels.windows(2);
        Self {
            plan,
            row_positions: pairs
                .map(|pair| resize::rows(pair[0].size.height, pair[1].size.height))
                .collect(),
            kept: (1..levels.len()).find(|&level| bytes(levels[level].size) <= free / KEPT_SHARE),
        }
    }

    /// All rows of the level that is kept, if there is room for one.
    pub fn kept(&self) -> Option<Link> {
        let level = self.kept?;
        let rows = 0..self.plan.levels[level].size.height;
        Some(Link { level, rows })
    }

    /// The pixels of a link.
    pub fn size(&self, link: &Link) -> Size {
        Size::new(self.plan.levels[link.level].size.width, link.rows.len())
    }

    /// The part of each level that shows in these rows of the canvas.
    pub fn shown_in(&self, band: Range<usize>) -> impl Iterator<Item = Link> + use<'a> {
        let levels = self.plan.levels.iter().enumerate();
        levels.filter_map(move |(level, placement)| {
            let start = band.start.max(placement.y);
            let end = band.end.min(placement.rows().end);
            (start < end).then(|| Link {
                level,
                rows: start - placement.y..end - placement.y,
            })
        })
    }

    /// The chains that together make the `target`. Each starts at level 0 or right after the kept
    /// level, and ends with some of the target's rows. `fits` tells whether there is room for a
    /// link on the way. Returns `None` if there is none even on the way to a single row.
    pub fn to(&self, target: Link, fits: &impl Fn(Size) -> bool) -> Option<Vec<Vec<Link>>> {
        let chain = self.one_chain_to(target.clone());
        let on_the_way = &chain[..chain.len() - 1];
        if on_the_way.iter().all(|link| fits(self.size(link))) {
            return Some(vec![chain]);
        }
        let Link { level, rows } = target;
        if rows.len() == 1 {
            return None;
        }
        let middle = rows.start.midpoint(rows.end);
        let mut chains = Vec::new();
        for rows in [rows.start..middle, middle..rows.end] {
            chains.extend(self.to(Link { level, rows }, fits)?);
        }
        Some(chains)
    }

    fn one_chain_to(&self, target: Link) -> Vec<Link> {
        let first = match self.kept {
            Some(kept) if kept < target.level => kept + 1,
            _ => 0,
        };
        let earlier_levels = first..target.level;
        let mut rows = target.rows.clone();
        let mut chain = vec![target];
        for level in earlier_levels.rev() {
            let height = self.plan.levels[level].size.height;
            rows = resize::reads(&self.row_positions[level][rows], height);
            chain.push(Link {
                level,
                rows: rows.clone(),
            });
        }
        chain.reverse();
        chain
    }
}
