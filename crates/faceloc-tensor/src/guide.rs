//! Parts of a map, and a search that goes only to some of them.

use std::ops::Range;

use crate::{Cells, Size};

/// A rectangle of a map. It may reach into the padding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Region {
    /// The rows, counted from the top.
    pub rows: Range<isize>,
    /// The columns, counted from the left.
    pub columns: Range<isize>,
}

impl Region {
    /// The whole of a map.
    pub fn whole(map: Size) -> Self {
        Self {
            rows: 0..map.height as isize,
            columns: 0..map.width as isize,
        }
    }

    /// The smallest region that holds both.
    pub fn around_both(&self, other: &Self) -> Self {
        let union = |a: &Range<isize>, b: &Range<isize>| a.start.min(b.start)..a.end.max(b.end);
        Self {
            rows: union(&self.rows, &other.rows),
            columns: union(&self.columns, &other.columns),
        }
    }
}

/// Leads the search of a pyramid to the windows of its score map that matter.
///
/// The cells of those windows have the same bits as in the full search. A runtime may return other
/// cells too, and even all of them.
pub trait Guide: Sync {
    /// The windows that are wanted, given the cells that have been `found` so far, which may hold a
    /// cell twice. The search ends when all of these windows have been searched.
    fn wants(&self, found: &Cells) -> Vec<Region>;
}
