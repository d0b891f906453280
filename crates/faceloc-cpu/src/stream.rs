//! Pulls one region of the score map through all the layers. Each map is a ring of a few rows.

use std::ops::Range;
use std::time::{Duration, Instant};

use faceloc_tensor::{Candidate, Size};

use crate::buffer::{Buffer, Layout, Rows};
use crate::conv::Layer;
use crate::pyramid::{Pyramid, Relay};
use crate::regions::Region;
use crate::simd::Simd;

/// What all the regions of one image share. Map 0 is the canvas, and map `n + 1` the output of layer `n`.
pub struct Image<'a, S: Simd> {
    pub pyramid: Pyramid<'a, S>,
    pub layers: &'a [Layer],
    /// For each map.
    pub sizes: &'a [Size],
    /// For each layer.
    pub blank_values: &'a [Vec<f32>],
    /// For each layer and row.
    pub blank_columns: &'a [Vec<Range<isize>>],
    /// Channels of the score map, without padding.
    pub outputs: usize,
}

#[derive(Default)]
struct Map {
    ring: Rows,
    /// The first row that is not made yet.
    next: isize,
    /// The whole tiles that are computed in each row; the rest of the ring is padding.
    computed: Range<isize>,
}

/// One thread's memory, kept from image to image.
#[derive(Default)]
pub struct Stream {
    maps: Vec<Map>,
    scratch: Buffer,
    relays: [Relay; 2],
    /// The time spent on each map in the last run. Reading the clock once for each row of tiles costs nothing that
    /// can be measured.
    pub times: Vec<Duration>,
}

impl Stream {
    /// The cells of `region` that score above `threshold`.
    pub fn run<S: Simd>(&mut self, image: &Image<'_, S>, region: &Region, threshold: f32) -> Vec<Candidate> {
        self.lay_out(image, region.clone());
        let (last, mut found) = (image.layers.len(), Vec::new());
        for y in region.rows.clone() {
            self.pull(image, last, y + 1);
            let ring = &mut self.maps[last].ring;
            let channels = ring.pixel_step;
            for (x, pixel) in region.columns.clone().zip(ring.span_mut(y, region.columns.clone()).chunks(channels)) {
                let above = (0..).zip(&pixel[..image.outputs]).filter(|&(_, &score)| score > threshold);
                found.extend(above.map(|(channel, &score)| Candidate {
                    x: x as u32,
                    y: y as u32,
                    channel,
                    head: 0,
                    level: 0,
                    score,
                }));
            }
        }
        found
    }

    /// Works out, from the scores down, what is wanted of each map, and sizes its ring.
    fn lay_out<S: Simd>(&mut self, image: &Image<'_, S>, mut wanted: Region) {
        self.maps.resize_with(image.sizes.len(), Map::default);
        self.times.clear();
        self.times.resize(image.sizes.len(), Duration::ZERO);
        self.relays.iter_mut().for_each(Relay::reset);
        // How many rows the layer above reads at once.
        let mut window = 1;
        for (index, layer) in image.layers.iter().enumerate().rev() {
            let (map, size, tile) = (&mut self.maps[index + 1], image.sizes[index + 1], layer.kernel.tile());
            map.computed = layer.whole_columns(inside(&wanted.columns, size.width));
            map.next = layer.whole_rows(wanted.rows.clone()).start;
            let columns = wanted.columns.start.min(map.computed.start)..wanted.columns.end.max(map.computed.end);
            map.ring.reset(window + tile.height - 1, columns, Layout::Interleaved(layer.kernel.channels()));
            window = layer.rows.reads(0..tile.height as isize).len();
            let rows = layer.rows.reads(layer.whole_rows(inside(&wanted.rows, size.height)));
            wanted = Region { rows, columns: layer.columns.reads(map.computed.clone()) };
        }
        self.maps[0].next = wanted.rows.start;
        self.maps[0].ring.reset(window, wanted.columns, Layout::Planar);
    }

    /// Makes the rows of a map up to `end`.
    fn pull<S: Simd>(&mut self, image: &Image<'_, S>, map: usize, end: isize) {
        let Some(index) = map.checked_sub(1) else {
            let (canvas, start) = (&mut self.maps[0], Instant::now());
            (canvas.next..end).for_each(|y| image.pyramid.draw(y, &mut canvas.ring, &mut self.relays));
            canvas.next = canvas.next.max(end);
            self.times[0] += start.elapsed();
            return;
        };
        let (layer, size) = (&image.layers[index], image.sizes[map]);
        while self.maps[map].next < end {
            let rows = self.maps[map].next..self.maps[map].next + layer.kernel.tile().height as isize;
            if rows.end > 0 && rows.start < size.height as isize {
                self.pull(image, index, layer.rows.reads(rows.clone()).end);
                let start = Instant::now();
                self.compute(image, index, &rows);
                self.times[map] += start.elapsed();
            }
            let Map { ring, next, .. } = &mut self.maps[map];
            let columns = ring.columns();
            for y in rows.clone() {
                let kept = if (0..size.height as isize).contains(&y) {
                    inside(&columns, size.width)
                } else {
                    columns.end..columns.end
                };
                ring.span_mut(y, columns.start..kept.start).fill(0.0);
                ring.span_mut(y, kept.end..columns.end).fill(0.0);
            }
            *next = rows.end;
        }
    }

    /// Computes one row of a layer's tiles, around its blank part.
    fn compute<S: Simd>(&mut self, image: &Image<'_, S>, index: usize, rows: &Range<isize>) {
        let [input, output] = &mut self.maps[index..index + 2] else { unreachable!("a layer lies between two maps") };
        let (layer, all) = (&image.layers[index], output.computed.clone());
        let blank = &image.blank_columns[index][rows.start.max(0) as usize];
        let blank = blank.start.clamp(all.start, all.end)..blank.end.clamp(all.start, all.end);
        for columns in [all.start..blank.start, blank.end..all.end] {
            if !columns.is_empty() {
                layer.kernel.run(&input.ring, &mut output.ring, &layer.span(rows.start, columns), &mut self.scratch);
            }
        }
        for y in rows.clone() {
            repeat(&image.blank_values[index], output.ring.span_mut(y, blank.clone()));
        }
    }
}

/// The part of `cells` within a map's side. A layer's padding is less than its kernel, so there always is one.
fn inside(cells: &Range<isize>, side: usize) -> Range<isize> {
    cells.start.max(0)..cells.end.min(side as isize)
}

/// Fills `row` with `pixel`, in copies that double in length.
fn repeat(pixel: &[f32], row: &mut [f32]) {
    let mut filled = pixel.len().min(row.len());
    row[..filled].copy_from_slice(&pixel[..filled]);
    while filled < row.len() {
        let len = filled.min(row.len() - filled);
        row.copy_within(..len, filled);
        filled += len;
    }
}
