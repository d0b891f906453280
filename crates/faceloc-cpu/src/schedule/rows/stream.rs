//! Pulls one region of a map through a row of layers. Each map on the way is a ring of a few rows.

use std::ops::Range;
use std::time::Duration;

use faceloc_tensor::{Region, Size};
use smallvec::SmallVec;

use super::route::{Fork, Route};
use crate::buffer::Buffer;
use crate::memory::Shortage;
use crate::rows::{InputRows, MOST_TILE_ROWS, OutputRows, Ring, RowLayout};

/// Makes the rows of a stream's first map.
pub trait Source {
    fn layout(&self) -> RowLayout;

    /// Writes row `y` over all the ring's columns, with zeros outside the map.
    fn draw(&mut self, y: isize, ring: &mut Ring);

    /// The map, if it is whole in memory. A layer then reads it where it lies, as far as that has
    /// the padding.
    fn in_place(&self) -> Option<&InputRows<'_>> {
        None
    }
}

#[derive(Default)]
struct StreamedMap {
    ring: Ring,
    /// The first row that is not made yet.
    next: isize,
    /// The whole tiles that are computed in each row; the rest of the ring is padding.
    computed: Range<isize>,
    time: Duration,
}

/// One thread's memory, kept from image to image.
#[derive(Default)]
#[repr(align(128))]
pub struct Stream {
    /// The maps of the route. Those past `len` are left over from a longer one.
    maps: Vec<StreamedMap>,
    len: usize,
    scratch: Buffer,
}

/// A stream on its way down a region.
pub struct Run<'a> {
    stream: &'a mut Stream,
    route: &'a Route<'a>,
    source: &'a mut dyn Source,
    region: Region,
}

impl Stream {
    /// Works out, from the last map down, what is wanted of each map, and sizes its ring.
    pub fn start<'a>(
        &'a mut self,
        route: &'a Route<'a>,
        source: &'a mut dyn Source,
        region: Region,
    ) -> Result<Run<'a>, Shortage> {
        self.len = route.sizes.len();
        self.maps
            .resize_with(self.maps.len().max(self.len), StreamedMap::default);
        // `window` is how many rows have to be there at once.
        let mut wanted = region.clone();
        let mut window = 1;
        for (index, map) in self.maps[..self.len].iter_mut().enumerate().rev() {
            map.time = Duration::ZERO;
            if let Some(Fork { map: forked, reach }) = route.fork
                && forked == index
            {
                let widen =
                    |cells: &Range<isize>| cells.start - reach as isize..cells.end + reach as isize;
                wanted.rows = union(&wanted.rows, &widen(&region.rows));
                wanted.columns = union(&wanted.columns, &widen(&region.columns));
                // The layers after the fork have read ahead by their padding and their tiles.
                let ahead = route.layers[index..]
                    .iter()
                    .map(|layer| layer.rows.pad + layer.kernel.tile().height - 1);
                window += 2 * reach + ahead.sum::<usize>();
            }
            if index == 0 {
                map.next = wanted.rows.start;
                map.ring.reset(window, wanted.columns, source.layout())?;
                break;
            }
            let layer = &route.layers[index - 1];
            let size = route.sizes[index];
            let tile = layer.kernel.tile();
            map.computed = layer.whole_columns(inside(&wanted.columns, size.width));
            map.next = layer.whole_rows(wanted.rows.clone()).start;
            let layout = RowLayout::Interleaved(layer.pixel_step());
            map.ring.reset(
                window + tile.height - 1,
                union(&wanted.columns, &map.computed),
                layout,
            )?;
            window = layer.rows.reads(0..tile.height as isize).len();
            let rows = layer
                .rows
                .reads(layer.whole_rows(inside(&wanted.rows, size.height)));
            wanted = Region {
                rows,
                columns: layer.columns.reads(map.computed.clone()),
            };
        }
        Ok(Run {
            stream: self,
            route,
            source,
            region,
        })
    }

    /// The time spent on each map in the last run.
    pub fn times(&self) -> impl Iterator<Item = Duration> {
        self.maps[..self.len].iter().map(|map| map.time)
    }
}

impl Run<'_> {
    /// The size of the last map.
    pub fn output_size(&self) -> Size {
        self.route.output()
    }

    /// The region's part of row `y` of the last map, and the floats in one of its pixels. Rows are
    /// asked for in order.
    pub fn row(&mut self, y: isize) -> (&[f32], usize) {
        let last = self.route.layers.len();
        self.pull(last, y + 1);
        let ring = &self.stream.maps[last].ring;
        (ring.span(y, self.region.columns.clone()), ring.pixel_step())
    }

    /// The same part of row `y`, a pixel at a time.
    pub fn pixels(&mut self, y: isize) -> impl Iterator<Item = &[f32]> {
        let (row, step) = self.row(y);
        row.chunks_exact(step)
    }

    /// The ring of the route's fork, with the rows within its reach of `y`, which is the latest row
    /// asked for.
    pub fn around(&mut self, y: isize) -> &Ring {
        let Fork { map, reach } = self.route.fork.expect("the route has a fork");
        self.pull(map, y + reach as isize + 1);
        &self.stream.maps[map].ring
    }

    /// Writes the region's rows into these `places`, for as long as there are any. Pixels there may
    /// be padded to another number of floats.
    pub fn store<'p>(&mut self, places: impl Iterator<Item = &'p mut [f32]>) {
        let last_layer = self.route.layers.last();
        let mut first = self.region.rows.start;
        let mut of_one_tile = SmallVec::<[_; MOST_TILE_ROWS]>::new();
        for (y, place) in (first..).zip(places) {
            of_one_tile.push(place);
            if last_layer.is_none_or(|layer| layer.whole_rows(y..y + 1).end == y + 1) {
                self.store_rows(first, &mut of_one_tile);
                of_one_tile.clear();
                first = y + 1;
            }
        }
        self.store_rows(first, &mut of_one_tile);
    }

    /// Has the last layer write the rows from `first` on straight into their places, if those take
    /// a row of its tiles. Otherwise they are copied from its ring.
    fn store_rows(&mut self, first: isize, places: &mut [&mut [f32]]) {
        let columns = self.region.columns.clone();
        let last = self.route.layers.len();
        if let Some(layer) = self.route.layers.last()
            && layer.kernel.tile() == Size::new(1, places.len())
            && places[0].len() == columns.len() * layer.pixel_step()
        {
            let rows = first..first + places.len() as isize;
            let places = places.iter_mut().map(|place| &mut **place);
            let output = OutputRows::new(first, columns, layer.pixel_step(), places);
            self.compute(last - 1, &rows, Some(output));
            self.stream.maps[last].next = rows.end;
            return;
        }
        for (y, place) in (first..).zip(places) {
            let (row, step) = self.row(y);
            copy_pixels(row, step, place, place.len() / columns.len());
        }
    }

    /// Makes the rows of a map up to `end`.
    fn pull(&mut self, map: usize, end: isize) {
        let Some(index) = map.checked_sub(1) else {
            let first = &mut self.stream.maps[0];
            let start = self.route.clock.start();
            for y in first.next..end {
                self.source.draw(y, &mut first.ring);
            }
            first.next = first.next.max(end);
            first.time += start.elapsed();
            return;
        };
        let layer = &self.route.layers[index];
        let size = self.route.sizes[map];
        while self.stream.maps[map].next < end {
            let next = self.stream.maps[map].next;
            let rows = next..next + layer.kernel.tile().height as isize;
            if rows.end > 0 && rows.start < size.height as isize {
                self.compute(index, &rows, None);
            }
            let StreamedMap { ring, next, .. } = &mut self.stream.maps[map];
            *next = rows.end;
            for y in rows {
                clear_outside(ring, y, size);
            }
        }
    }

    /// Sees to it that a layer can read some `rows`, and tells whether it finds them in the source.
    fn provide(&mut self, index: usize, rows: Range<isize>) -> bool {
        let is_forked = self.route.fork.is_some_and(|fork| fork.map == 0);
        if index == 0
            && !is_forked
            && let Some(whole) = self.source.in_place()
        {
            let first = &mut self.stream.maps[0];
            if whole.hold(&rows, &first.ring.columns()) {
                return true;
            }
            first.next = first.next.max(rows.start);
        }
        self.pull(index, rows.end);
        false
    }

    /// Computes one row of a layer's tiles, into its ring unless there is another `output`.
    fn compute(&mut self, index: usize, rows: &Range<isize>, output: Option<OutputRows<'_>>) {
        let layer = &self.route.layers[index];
        let is_in_place = self.provide(index, layer.rows.reads(rows.clone()));
        let stopwatch = self.route.clock.start();
        let Stream { maps, scratch, .. } = self.stream;
        let [read, written] = &mut maps[index..index + 2] else {
            unreachable!("a layer lies between two maps")
        };
        let ring = read.ring.as_input();
        let input = match self.source.in_place() {
            Some(whole) if is_in_place => whole,
            _ => &ring,
        };
        let all = written.computed.clone();
        let route = self.route;
        match output {
            Some(mut output) => route.compute(index, rows, all, input, &mut output, scratch),
            None => {
                let mut output = written.ring.as_output(rows.clone());
                route.compute(index, rows, all, input, &mut output, scratch);
            }
        }
        written.time += stopwatch.elapsed();
    }
}

/// Copies a row into one whose pixels may be padded to another number of floats.
fn copy_pixels(from: &[f32], from_step: usize, to: &mut [f32], to_step: usize) {
    if from_step == to_step {
        return to.copy_from_slice(from);
    }
    let kept = from_step.min(to_step);
    for (to_pixel, from_pixel) in to
        .chunks_exact_mut(to_step)
        .zip(from.chunks_exact(from_step))
    {
        to_pixel[..kept].copy_from_slice(&from_pixel[..kept]);
        to_pixel[kept..].fill(0.0);
    }
}

/// Zeroes what lies outside a map of `size` in an interleaved row, and returns the columns that are
/// left.
pub fn clear_outside(ring: &mut Ring, y: isize, size: Size) -> Range<isize> {
    let columns = ring.columns();
    let within = |x: isize| x.clamp(columns.start, columns.end);
    let width = if (0..size.height as isize).contains(&y) {
        size.width as isize
    } else {
        0
    };
    let kept = within(0)..within(width);
    ring.span_mut(y, columns.start..kept.start).fill(0.0);
    ring.span_mut(y, kept.end..columns.end).fill(0.0);
    kept
}

/// The part of `cells` within a map's side. A layer's padding is less than its kernel, so there
/// always is one.
fn inside(cells: &Range<isize>, side: usize) -> Range<isize> {
    cells.start.max(0)..cells.end.min(side as isize)
}

fn union(a: &Range<isize>, b: &Range<isize>) -> Range<isize> {
    a.start.min(b.start)..a.end.max(b.end)
}
