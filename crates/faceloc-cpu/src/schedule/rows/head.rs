//! Finds the cells of a head that score above the threshold, and computes their details at those
//! cells alone.

use faceloc_tensor::{Candidate, Cells, Region};

use super::queue::BegunTile;
use super::route::Route;
use super::stream::{Run, Source, Stream};
use crate::kernels::WindowLayer;
use crate::rows::{Ring, RowLayout};
use crate::schedule::interface::{RunContext, RunError};

/// Candidates that are at most this many columns apart share one run of the details' layers.
const NEAR: u32 = 4;

pub struct PackedHead {
    pub number: u8,
    pub score_channels: usize,
    pub detail_channels: usize,
    pub detail_layers: Vec<WindowLayer>,
}

impl PackedHead {
    /// How many cells on each side of a candidate its details depend on, if it has any details.
    pub fn reach(&self) -> Option<usize> {
        let pads = self
            .detail_layers
            .iter()
            .map(|layer| layer.rows.pad.max(layer.columns.pad));
        pads.reduce(|sum, pad| sum + pad)
    }

    /// The candidates in the rows of a `tile` of the level with the number `level`. `run` gives the
    /// scores, and `detail_stream` is the memory in which the details are computed.
    pub fn read(
        &self,
        run: &mut Run<'_>,
        tile: &BegunTile<'_, '_>,
        level: u8,
        context: RunContext<'_>,
        detail_stream: &mut Stream,
    ) -> Result<Cells, RunError> {
        let detail_route = Route::new(&self.detail_layers, run.output_size());
        let mut cells = Cells::default();
        let mut found = Vec::new();
        for (y, _) in tile.rows() {
            context.check_cancelled()?;
            found.clear();
            for (x, pixel) in tile.region.columns.clone().zip(run.pixels(y)) {
                let scores = (0..).zip(&pixel[..self.score_channels]);
                let above = scores.filter(|&(_, &score)| score > context.options.threshold);
                found.extend(above.map(|(channel, &score)| Candidate {
                    x: x as u32,
                    y: y as u32,
                    channel,
                    head: self.number,
                    level,
                    score,
                }));
            }
            if self.detail_layers.is_empty() {
                found.iter().try_for_each(|&cell| cells.push(cell, &[]))?;
                continue;
            }
            for neighbours in found.chunk_by(|left, right| right.x - left.x <= NEAR) {
                let source = &mut OtherRing(run.around(y));
                self.add_with_details(
                    neighbours,
                    &detail_route,
                    source,
                    detail_stream,
                    &mut cells,
                )?;
            }
        }
        Ok(cells)
    }

    /// Adds candidates that lie close together in one row, each with its details.
    fn add_with_details(
        &self,
        neighbours: &[Candidate],
        route: &Route<'_>,
        source: &mut OtherRing<'_>,
        stream: &mut Stream,
        cells: &mut Cells,
    ) -> Result<(), RunError> {
        let first = neighbours[0];
        let last = neighbours[neighbours.len() - 1];
        let y = first.y as isize;
        let span = Region {
            rows: y..y + 1,
            columns: first.x as isize..last.x as isize + 1,
        };
        let mut run = stream.start(route, source, span)?;
        let (row, step) = run.row(y);
        for &cell in neighbours {
            let pixel = &row[(cell.x - first.x) as usize * step..];
            cells.push(cell, &pixel[..self.detail_channels])?;
        }
        Ok(())
    }
}

/// A source that copies its rows from the ring of another stream.
struct OtherRing<'a>(&'a Ring);

impl Source for OtherRing<'_> {
    fn layout(&self) -> RowLayout {
        RowLayout::Interleaved(self.0.pixel_step())
    }

    fn draw(&mut self, y: isize, ring: &mut Ring) {
        let columns = ring.columns();
        ring.span_mut(y, columns.clone())
            .copy_from_slice(self.0.span(y, columns));
    }
}
