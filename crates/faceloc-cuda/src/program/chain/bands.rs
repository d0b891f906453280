//! An image too large for the memory at hand, as bands of its canvas. The scores are the same to the bit.
//!
//! A level's rows depend on rows of every level before it. They are made through that chain, a few at a time, in the
//! buffer that the network is not using yet. One small level is kept whole, so that the chains to the rest are short.

use std::ops::Range;

use faceloc_tensor::{Chain, Size, resize};

use super::canvas::{self, Painter, Resident, Surface};
use super::piece::{Layers, Piece};
use crate::kernels::args::{Scan, View};
use crate::program::scanner::Scanner;
use crate::program::script::Script;

/// Room for the tables of the launches, which are only known at the end.
const TABLE_BYTES: usize = 1 << 20;

pub struct Bands<'a> {
    pub network: &'a Chain,
    pub painter: &'a Painter,
    pub layers: &'a dyn Layers,
    pub scanner: &'a Scanner,
    pub image: &'a Resident<'a>,
}

/// What the chains work with.
struct Chains {
    /// The source position of each row, for each level after the first.
    positions: Vec<Vec<f64>>,
    scratch: u64,
    scratch_bytes: usize,
    kept: Option<(usize, Surface)>,
}

impl Bands<'_> {
    /// Adds the steps from the upsampled image to its candidates. Returns `None` if `budget` bytes are too few.
    pub fn append(&self, script: &mut Script<'_>, budget: usize) -> Option<()> {
        let plan = self.image.plan;
        let painter = self.painter;
        let free = budget.checked_sub(script.arena_bytes() + TABLE_BYTES)?;
        let kept = (1..plan.levels.len())
            .find(|&level| self.bytes(level, plan.levels[level].size.height) <= free / 8);
        let kept_bytes = kept.map_or(0, |level| self.bytes(level, plan.levels[level].size.height));

        let map = self.network.output(plan.canvas);
        let buffer_bytes = |rows: usize| {
            let height = self.reads(0..rows).len() + self.stride();
            self.layers
                .buffer_bytes(Size::new(plan.canvas.width, height.min(plan.canvas.height)))
        };
        let heights: Vec<usize> = (1..=map.height).collect();
        let most = heights
            .partition_point(|&rows| buffer_bytes(rows).iter().sum::<usize>() <= free - kept_bytes);
        let rows = map
            .height
            .div_ceil(map.height.div_ceil((most > 0).then_some(most)?));
        let buffers = buffer_bytes(rows).map(|bytes| script.reserve(bytes));

        let positions = plan
            .levels
            .windows(2)
            .map(|pair| resize::rows(pair[0].size.height, pair[1].size.height));
        let scratch_bytes = buffer_bytes(rows)[1] / 512 * 256;
        let mut chains = Chains {
            positions: positions.collect(),
            scratch: buffers[1],
            scratch_bytes,
            kept: None,
        };
        if let Some(level) = kept {
            let size = plan.levels[level].size;
            let surface = Surface {
                origin: script.reserve(kept_bytes),
                pitch: canvas::pitch(size.width),
            };
            self.draw(script, &chains, level, 0..size.height, surface)?;
            chains.kept = Some((level, surface));
        }

        let Size { width, height } = plan.levels[0].size;
        let bands = map.height.div_ceil(rows);
        match chains.kept {
            Some((level, _)) => {
                log::debug!("{width}×{height} pixels go in {bands} bands, with level {level} kept")
            }
            None => log::debug!("{width}×{height} pixels go in {bands} bands"),
        }
        for first in (0..map.height).step_by(rows) {
            let wanted = first..map.height.min(first + rows);
            // A band starts on a whole cell of the score map, and what its own edges spoil is left out of the scan.
            let reads = self.reads(wanted.clone());
            let skipped = reads.start.max(0) as usize / self.stride();
            let band = skipped * self.stride()..plan.canvas.height.min(reads.end as usize);
            painter.clear(script, &[self.image.clear(buffers[0], band.clone())]);
            for (level, rect) in plan.levels.iter().enumerate() {
                let shown = band.start.max(rect.y)..band.end.min(rect.rows().end);
                if !shown.is_empty() {
                    let dest = painter.level_on(plan, buffers[0], band.start, level);
                    self.draw(
                        script,
                        &chains,
                        level,
                        shown.start - rect.y..shown.end - rect.y,
                        dest,
                    )?;
                }
            }
            let all = self.layers.append(
                script,
                &[Piece {
                    size: Size::new(plan.canvas.width, band.len()),
                    buffers,
                }],
            )[0];
            let offset =
                all.offset + ((first - skipped) * all.row_step as usize * size_of::<f32>()) as u64;
            let scores = View {
                offset,
                height: wanted.len() as i32,
                ..all
            };
            self.scanner.scan(
                script,
                &[Scan {
                    scores,
                    first_row: first as i32,
                    ..Scan::default()
                }],
            );
        }
        (script.arena_bytes() <= budget).then_some(())
    }

    /// Canvas rows from one row of the score map to the next.
    fn stride(&self) -> usize {
        self.network
            .layers
            .iter()
            .map(|layer| layer.rows.stride)
            .product()
    }

    /// The canvas rows that rows of the score map see.
    fn reads(&self, rows: Range<usize>) -> Range<isize> {
        let rows = rows.start as isize..rows.end as isize;
        self.network
            .layers
            .iter()
            .rev()
            .fold(rows, |rows, layer| layer.rows.reads(rows))
    }

    fn bytes(&self, level: usize, rows: usize) -> usize {
        rows * canvas::pitch(self.image.plan.levels[level].size.width)
            * self.painter.element.bytes()
    }

    /// Draws `rows` of a level on `dest`, in as many parts as the scratch needs.
    fn draw(
        &self,
        script: &mut Script<'_>,
        chains: &Chains,
        level: usize,
        rows: Range<usize>,
        dest: Surface,
    ) -> Option<()> {
        let levels = &self.image.plan.levels;
        let (first, mut source) = match chains.kept {
            Some((kept, surface)) if kept < level => (kept + 1, surface),
            _ => (0, Surface::default()),
        };
        let mut chain = vec![(level, rows.clone())];
        for below in (first..level).rev() {
            let above = chain[chain.len() - 1].1.clone();
            chain.push((
                below,
                resize::reads(&chains.positions[below][above], levels[below].size.height),
            ));
        }
        if chain[1..]
            .iter()
            .any(|(level, rows)| self.bytes(*level, rows.len()) > chains.scratch_bytes)
        {
            let middle = (rows.len() > 1).then_some(rows.start + rows.len() / 2)?;
            self.draw(script, chains, level, rows.start..middle, dest)?;
            return self.draw(script, chains, level, middle..rows.end, dest);
        }
        for (link, rows) in chain.into_iter().rev() {
            let half = chains.scratch + (link % 2 * chains.scratch_bytes) as u64;
            let pitch = canvas::pitch(levels[link].size.width);
            let to = if link == level {
                dest
            } else {
                self.painter.starting_at(half, rows.start, pitch)
            };
            self.painter.launch_draws(
                script,
                link,
                &[self.painter.draw(self.image, link, rows, source, to)],
            );
            source = to;
        }
        Some(())
    }
}
