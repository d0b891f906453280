//! Where a screened search looks.
//!
//! It begins with one window for each proposal, at the level where a face of that size belongs.
//! Most false proposals end there. A cell that may be a face, or near one, then leads to its
//! neighbours on its own level and on the two beside it. So a window whose best cell lies on its
//! border grows, until each face's best cell is known.

use faceloc_tensor::{Candidate, Cells, Guide, Plan, Region};

use super::boxes::{cell_of, covered_pixels, level_of, level_ratio, overlaps, window_at};
use crate::detection::Detection;
use crate::face::Point;
use crate::rect::Rect;
use crate::weights::dat::MmodFile;

/// A cell that scores above this is a lead: it may be a face or lie beside one, so the search goes
/// on around it. The background has about -1.6.
pub const LEAD: f32 = -1.0;

/// Scores are nearly level across the middle of a face, so the way to the best cell may dip by this
/// much.
const DIP: f32 = 0.1;

/// A proposal that is more levels than this too small for level 0 is no face of MMOD's.
const MOST_LEVELS_TOO_SMALL: f64 = 2.6;

/// The cells that are searched on each side of a proposal's place.
const PROPOSAL_REACH: f64 = 1.5;

/// The cells that are searched on each side of a lead.
const LEAD_REACH: f64 = 1.0;

pub struct Leads<'a> {
    file: &'a MmodFile,
    plan: &'a Plan,
    /// The windows of the proposals.
    first: Vec<Region>,
}

/// The best cell of one face so far.
struct Peak {
    pixels: Rect<i64>,
    score: f32,
}

impl<'a> Leads<'a> {
    /// `proposals` are squares where MMOD's boxes are expected, in the pixels of level 0.
    pub fn new(file: &'a MmodFile, plan: &'a Plan, proposals: &[Detection]) -> Self {
        let mut leads = Self {
            file,
            plan,
            first: Vec::new(),
        };
        let window_width = file.windows[0].size.width as f64;
        for Detection { rect, .. } in proposals {
            let level = (rect.width() / window_width).log(level_ratio(file));
            if level > -MOST_LEVELS_TOO_SMALL {
                let nearest = (level.round().max(0.0) as usize).min(plan.levels.len() - 1);
                leads
                    .first
                    .push(leads.window(rect.centre(), nearest, PROPOSAL_REACH));
            }
        }
        leads
    }

    /// The cells of a level that are within `reach` of a place of level 0.
    fn window(&self, place: Point, level: usize, reach: f64) -> Region {
        let [column, row] = cell_of(self.file, self.plan, place, level);
        let around = |at: f64| (at - reach).round() as isize..(at + reach).round() as isize + 1;
        Region {
            rows: around(row),
            columns: around(column),
        }
    }
}

impl Guide for Leads<'_> {
    fn wants(&self, found: &Cells) -> Vec<Region> {
        let cells = found.iter().map(|(cell, _)| cell);
        let mut leads: Vec<Candidate> = cells.filter(|cell| cell.score > LEAD).collect();
        leads.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.place().cmp(&b.place())));

        let mut windows = self.first.clone();
        let mut peaks = Vec::<Peak>::new();
        for lead in leads {
            let rect = window_at(self.file, self.plan, &lead);
            let pixels = covered_pixels(rect);
            match peaks
                .iter()
                .find(|peak| overlaps(self.file, pixels, peak.pixels))
            {
                Some(peak) if lead.score < peak.score - DIP => continue,
                Some(_) => {}
                None => peaks.push(Peak {
                    pixels,
                    score: lead.score,
                }),
            }
            let own_level = level_of(self.file, self.plan, &lead);
            let levels = own_level.saturating_sub(1)..self.plan.levels.len().min(own_level + 2);
            windows.extend(levels.map(|level| self.window(rect.centre(), level, LEAD_REACH)));
        }
        windows
    }
}
