//! Draws bands of a canvas that is too large for the memory at hand, with the bits of the whole
//! one.
//!
//! A level's rows depend on rows of every level before it. They are made through that chain, a few
//! at a time, in memory that the layers are not using yet. One small level is kept whole, so that
//! the chains to the levels after it are short.

use std::ops::Range;

use faceloc_tensor::resize;

use super::canvas::{ImageTables, Painter, Surface};
use crate::program::maps::canvas_pitch;
use crate::program::script::Script;
use crate::program::upload::ALIGN;

/// The kept level is the first that takes no more than this part of the free memory.
const KEPT_SHARE: usize = 8;

pub struct BandPainter<'a> {
    painter: &'a Painter,
    image: ImageTables<'a>,
    /// For each level after the first, this has the position of each row in the level before.
    row_positions: Vec<Vec<f64>>,
    kept: Option<KeptLevel>,
}

#[derive(Clone, Copy)]
struct KeptLevel {
    level: usize,
    surface: Surface,
    is_drawn: bool,
}

/// Two equal parts of the arena, which the levels of a chain take in turn.
#[derive(Clone, Copy)]
struct Scratch {
    start: u64,
    half_bytes: usize,
}

impl<'a> BandPainter<'a> {
    /// Reserves the kept level out of the `free` bytes.
    pub fn new(
        script: &mut Script<'_>,
        painter: &'a Painter,
        image: ImageTables<'a>,
        free: usize,
    ) -> Self {
        let levels = &image.plan.levels;
        let pairs = levels.windows(2);
        let mut this = Self {
            painter,
            image,
            row_positions: pairs
                .map(|pair| resize::rows(pair[0].size.height, pair[1].size.height))
                .collect(),
            kept: None,
        };
        let whole_bytes = |level: usize| this.bytes(level, levels[level].size.height);
        let fits = |&level: &usize| whole_bytes(level).next_multiple_of(ALIGN) <= free / KEPT_SHARE;
        if let Some(level) = (1..levels.len()).find(fits) {
            let surface = Surface {
                origin: script.reserve(whole_bytes(level)),
                pitch: canvas_pitch(levels[level].size.width),
            };
            this.kept = Some(KeptLevel {
                level,
                surface,
                is_drawn: false,
            });
        }
        this
    }

    pub fn kept_level(&self) -> Option<usize> {
        self.kept.map(|kept| kept.level)
    }

    /// Draws these rows of the canvas at `place`. Returns `None` if `spare` is too small for the
    /// chains.
    pub fn paint(
        &mut self,
        script: &mut Script<'_>,
        band: Range<usize>,
        place: u64,
        spare: Range<u64>,
    ) -> Option<()> {
        let plan = self.image.plan;
        let scratch = Scratch {
            start: spare.start,
            half_bytes: (spare.end - spare.start) as usize / 2 / ALIGN * ALIGN,
        };
        if let Some(kept) = self.kept
            && !kept.is_drawn
        {
            let rows = 0..plan.levels[kept.level].size.height;
            self.draw(script, scratch, kept.level, rows, kept.surface)?;
            self.kept = Some(KeptLevel {
                is_drawn: true,
                ..kept
            });
        }

        self.painter
            .clear(script, &[self.image.clear_entry(place, band.clone())]);
        for (level, placement) in plan.levels.iter().enumerate() {
            let shown = band.start.max(placement.y)..band.end.min(placement.rows().end);
            if !shown.is_empty() {
                let dest = self.painter.level_on(plan, place, band.start, level);
                let rows = shown.start - placement.y..shown.end - placement.y;
                self.draw(script, scratch, level, rows, dest)?;
            }
        }
        Some(())
    }

    /// The bytes of so many rows of a level.
    fn bytes(&self, level: usize, rows: usize) -> usize {
        let width = self.image.plan.levels[level].size.width;
        rows * canvas_pitch(width) * self.painter.element.bytes()
    }

    /// Draws `rows` of a level on `dest`, in as many parts as the scratch needs.
    fn draw(
        &self,
        script: &mut Script<'_>,
        scratch: Scratch,
        level: usize,
        rows: Range<usize>,
        dest: Surface,
    ) -> Option<()> {
        let levels = &self.image.plan.levels;
        let (first, mut source) = match self.kept {
            Some(kept) if kept.level < level => (kept.level + 1, kept.surface),
            _ => (0, Surface::default()),
        };
        // The chain has the levels that lead to this one, latest first, each with the rows needed.
        let mut chain = Vec::new();
        let mut needed = rows.clone();
        for earlier in (first..level).rev() {
            needed = resize::reads(
                &self.row_positions[earlier][needed],
                levels[earlier].size.height,
            );
            chain.push((earlier, needed.clone()));
        }
        if chain
            .iter()
            .any(|(link, rows)| self.bytes(*link, rows.len()) > scratch.half_bytes)
        {
            if rows.len() == 1 {
                return None;
            }
            let middle = rows.start.midpoint(rows.end);
            self.draw(script, scratch, level, rows.start..middle, dest)?;
            return self.draw(script, scratch, level, middle..rows.end, dest);
        }

        for (link, rows) in chain.into_iter().rev() {
            let half = scratch.start + (link % 2 * scratch.half_bytes) as u64;
            let pitch = canvas_pitch(levels[link].size.width);
            let surface = self.painter.surface_from(half, rows.start, pitch);
            let entry = self
                .painter
                .draw_entry(&self.image, link, rows, source, surface);
            self.painter.launch_draws(script, link, &[entry]);
            source = surface;
        }
        let entry = self
            .painter
            .draw_entry(&self.image, level, rows, source, dest);
        self.painter.launch_draws(script, level, &[entry]);
        Some(())
    }
}
