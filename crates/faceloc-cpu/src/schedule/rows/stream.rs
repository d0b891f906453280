//! Pulls one region of a map through a row of layers. Each map on the way is a ring of a few rows.

use std::ops::Range;
use std::time::Duration;

use faceloc_tensor::{Region, Size};

use crate::buffer::Buffer;
use crate::kernels::WindowLayer;
use crate::memory::Shortage;
use crate::rows::{Ring, RowLayout};
use crate::schedule::timing::Clock;

/// Makes the rows of a stream's first map.
pub trait Source {
    fn layout(&self) -> RowLayout;

    /// Writes row `y` over all the ring's columns, with zeros outside the map.
    fn draw(&mut self, y: isize, ring: &mut Ring);
}

/// What all the regions of one image share. Map 0 is the source's, and map `n + 1` the output of
/// layer `n`.
pub struct Route<'a> {
    layers: &'a [WindowLayer],
    /// The size of each map.
    pub sizes: Vec<Size>,
    pub blank: Option<Blank<'a>>,
    pub fork: Option<Fork>,
    pub clock: Clock,
}

/// The parts of each layer's map that hold one known value.
pub struct Blank<'a> {
    /// For each layer, the value of a blank pixel.
    pub values: &'a [Vec<f32>],
    /// For each layer and each row, the columns that are blank.
    pub columns: Vec<Vec<Range<isize>>>,
}

/// A map that [`Run::around`] reads too. The layers after it keep its size.
#[derive(Clone, Copy)]
pub struct Fork {
    pub map: usize,
    /// The cells that are read on each side of a cell of the region.
    pub reach: usize,
}

impl<'a> Route<'a> {
    pub fn new(layers: &'a [WindowLayer], first: Size) -> Self {
        let mut sizes = vec![first];
        for layer in layers {
            sizes.push(layer.output(sizes[sizes.len() - 1]));
        }
        Self {
            layers,
            sizes,
            blank: None,
            fork: None,
            clock: Clock::default(),
        }
    }

    /// The size of the last map.
    pub fn output(&self) -> Size {
        self.sizes[self.layers.len()]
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
    columns: Range<isize>,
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
            let layout = RowLayout::Interleaved(layer.kernel.channels());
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
            columns: region.columns,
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
        (ring.span(y, self.columns.clone()), ring.pixel_step())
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
                self.pull(index, layer.rows.reads(rows.clone()).end);
                let start = self.route.clock.start();
                self.compute(index, &rows);
                self.stream.maps[map].time += start.elapsed();
            }
            let StreamedMap { ring, next, .. } = &mut self.stream.maps[map];
            *next = rows.end;
            for y in rows {
                clear_outside(ring, y, size);
            }
        }
    }

    /// Computes one row of a layer's tiles, around its blank part.
    fn compute(&mut self, index: usize, rows: &Range<isize>) {
        let Stream { maps, scratch, .. } = self.stream;
        let [input, output] = &mut maps[index..index + 2] else {
            unreachable!("a layer lies between two maps")
        };
        let layer = &self.route.layers[index];
        let all = output.computed.clone();
        let mut gap = all.end..all.end;
        if let Some(blank) = &self.route.blank
            && let columns = &blank.columns[index][rows.start.max(0) as usize]
            && !columns.is_empty()
        {
            gap = columns.start.clamp(all.start, all.end)..columns.end.clamp(all.start, all.end);
            for y in rows.clone() {
                repeat(&blank.values[index], output.ring.span_mut(y, gap.clone()));
            }
        }
        let input_rows = input.ring.as_input();
        let mut output_rows = output.ring.as_output();
        for columns in [all.start..gap.start, gap.end..all.end] {
            if !columns.is_empty() {
                layer.kernel.run(
                    &input_rows,
                    &mut output_rows,
                    &layer.span(rows.start, columns),
                    scratch,
                );
            }
        }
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
