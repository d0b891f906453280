//! Finds the cells of a head that score above the threshold, and computes their details at those cells alone.

use faceloc_tensor::{Candidate, Cells, Region, Size};

use super::Level;
use crate::buffer::{Layout, Rows};
use crate::kernels::Layer;
use crate::memory::Shortage;
use crate::stream::{Route, Run, Source, Stream};

/// Candidates that are at most this many columns apart share one run of the details' layers.
const NEAR: u32 = 4;

pub struct PackedHead {
    pub number: u8,
    /// Channels, without padding.
    pub scores: usize,
    /// The same.
    pub details: usize,
    pub detail_layers: Vec<Layer>,
}

impl PackedHead {
    /// How many cells on each side of a candidate its details depend on, if it has any.
    pub fn reach(&self) -> Option<usize> {
        self.detail_layers
            .iter()
            .map(|layer| layer.rows.pad.max(layer.columns.pad))
            .reduce(|a, b| a + b)
    }

    /// The candidates in a `region` of a map of `size`. `run` gives the scores, and `stream` is for the details.
    pub(super) fn read(
        &self,
        run: &mut Run<'_>,
        region: Region,
        size: Size,
        level: &Level<'_>,
        stream: &mut Stream,
    ) -> Result<Cells, Shortage> {
        let route = Route::new(&self.detail_layers, size);
        let mut cells = Cells::default();
        let mut found = Vec::new();
        for y in region.rows {
            found.clear();
            for (x, pixel) in region.columns.clone().zip(run.pixels(y)) {
                let above = (0..)
                    .zip(&pixel[..self.scores])
                    .filter(|&(_, &score)| score > level.orders.threshold);
                let x = x as u32;
                let y = y as u32;
                let head = self.number;
                found.extend(above.map(|(channel, &score)| Candidate {
                    x,
                    y,
                    channel,
                    head,
                    level: level.number,
                    score,
                }));
            }
            if self.detail_layers.is_empty() {
                found.iter().try_for_each(|&cell| cells.push(cell, &[]))?;
                continue;
            }
            for near in found.chunk_by(|a, b| b.x - a.x <= NEAR) {
                let first = near[0].x;
                let last = near[near.len() - 1].x;
                let mut source = Copied(run.around(y));
                let span = Region {
                    rows: y..y + 1,
                    columns: first as isize..last as isize + 1,
                };
                let mut details = stream.start(&route, &mut source, span)?;
                let (row, step) = details.row(y);
                for &cell in near {
                    cells.push(
                        cell,
                        &row[(cell.x - first) as usize * step..][..self.details],
                    )?;
                }
            }
        }
        Ok(cells)
    }
}

/// The rows of another stream's ring.
struct Copied<'a>(&'a Rows);

impl Source for Copied<'_> {
    fn layout(&self) -> Layout {
        Layout::Interleaved(self.0.pixel_step)
    }

    fn draw(&mut self, y: isize, ring: &mut Rows) {
        let columns = ring.columns();
        ring.span_mut(y, columns.clone())
            .copy_from_slice(self.0.span(y, columns));
    }
}
