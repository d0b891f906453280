//! Where a screened search looks.
//!
//! It begins with one window for each proposal, at the level where a face of that size belongs. Most false proposals
//! end there. A cell that may be a face, or near one, then leads to its neighbours on its own level and on the two beside
//! it. So a window whose best cell lies on its border grows, until each face's best cell is known.

use faceloc_tensor::{Candidate, Cells, Guide, Plan, Region};

use super::Mmod;
use crate::face::{Detection, Point};
use crate::suppress::Pixels;

/// A cell that scores above this is a lead. The background has about -1.6.
pub const LEAD: f32 = -1.0;

/// Scores are nearly level across the middle of a face, so the way to the best cell may dip by this much.
const DIP: f32 = 0.1;

/// A proposal that is more levels than this too small for level 0 is no face of MMOD's.
const MOST_LEVELS_TOO_SMALL: f64 = 2.6;

/// Cells on each side of a proposal's place, and of a lead's.
const PROPOSAL_REACH: f64 = 1.5;
const LEAD_REACH: f64 = 1.0;

pub struct Leads<'a> {
    mmod: &'a Mmod,
    plan: &'a Plan,
    first: Vec<Region>,
}

impl<'a> Leads<'a> {
    /// `proposals` are squares where MMOD's boxes are expected, in the pixels of level 0.
    pub(super) fn new(mmod: &'a Mmod, plan: &'a Plan, proposals: &[Detection]) -> Self {
        let leads = Self {
            mmod,
            plan,
            first: Vec::new(),
        };
        let window = |proposal: &Detection| {
            let [left, _, right, _] = proposal.edges;
            let level = ((right - left) / mmod.file.windows[0].size.width as f64).log(mmod.ratio());
            let nearest = (level.round().max(0.0) as usize).min(plan.levels.len() - 1);
            (level > -MOST_LEVELS_TOO_SMALL)
                .then(|| leads.window(middle(proposal.edges), nearest, PROPOSAL_REACH))
        };
        Self {
            first: proposals.iter().filter_map(window).collect(),
            ..leads
        }
    }

    /// The cells within `reach` of a place of level 0, as another level shows it.
    fn window(&self, place: Point, level: usize, reach: f64) -> Region {
        let [column, row] = self.mmod.cell_of(self.plan, place, level);
        let around = |at: f64| (at - reach).round() as isize..(at + reach).round() as isize + 1;
        Region {
            rows: around(row),
            columns: around(column),
        }
    }
}

impl Guide for Leads<'_> {
    fn wants(&self, found: &Cells) -> Vec<Region> {
        let mut cells: Vec<Candidate> = found
            .iter()
            .map(|(cell, _)| cell)
            .filter(|cell| cell.score > LEAD)
            .collect();
        cells.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.place().cmp(&b.place())));

        let mut windows = self.first.clone();
        let mut peaks = Vec::<(Pixels, f32)>::new();
        for cell in cells {
            let (level, edges) = self.mmod.window_at(self.plan, &cell);
            let pixels = edges.map(|edge| edge.round() as i64);
            match peaks
                .iter()
                .find(|(peak, _)| self.mmod.overlaps(pixels, *peak))
            {
                Some((_, best)) if cell.score < best - DIP => continue,
                Some(_) => {}
                None => peaks.push((pixels, cell.score)),
            }
            let levels = level.saturating_sub(1)..self.plan.levels.len().min(level + 2);
            windows.extend(levels.map(|level| self.window(middle(edges), level, LEAD_REACH)));
        }
        windows
    }
}

fn middle([left, top, right, bottom]: [f64; 4]) -> Point {
    [(left + right) / 2.0, (top + bottom) / 2.0]
}
