//! The canvas, a row at a time.
//!
//! Each level comes from the one before, and all of them in `f32` would take 39 bytes for each pixel of the image. So
//! only the small levels are stored. A row of a large one is made when it is wanted, through a relay of the levels
//! before it that holds two rows of each.

use std::ops::Range;

use faceloc_tensor::{Input, Pixels, Plan};
use rayon::prelude::*;

use super::shrink::{Shrink, Window, plane};
use crate::buffer::{Buffer, Layout, Rows};
use crate::memory::{self, Shortage};
use crate::simd::Simd;
use crate::stream::Source;

/// The stored levels take at most this many bytes for each pixel of level 0, or [`STORE_ALWAYS`] if that is more.
const STORE_PER_PIXEL: usize = 7;
const STORE_ALWAYS: usize = 48 << 20;

/// The least floats of a stored level that are worth a task of their own.
const LEAST_BAND_FLOATS: usize = 24 << 10;

pub struct Pyramid<'a, S: Simd> {
    simd: S,
    /// Level 0, already upsampled.
    image: Pixels<'a>,
    input: Input,
    plan: &'a Plan,
    /// Entry `n` makes level `n + 1`.
    shrinks: Vec<Shrink>,
    /// The rows of each level, if it is stored.
    stored: Vec<Option<&'a [f32]>>,
}

impl<'a, S: Simd> Pyramid<'a, S> {
    /// Makes the small levels in `store`, on the current pool if `parallel`.
    pub fn new(
        simd: S,
        image: Pixels<'a>,
        input: Input,
        plan: &'a Plan,
        store: &'a mut Buffer,
        parallel: bool,
    ) -> Result<Self, Shortage> {
        let shrinks = plan.levels.windows(2).map(|pair| Shrink::new::<S>(pair[0].size, pair[1].size)).collect();
        let mut pyramid = Self { simd, image, input, plan, shrinks, stored: vec![None; plan.levels.len()] };
        let floats: Vec<usize> =
            plan.levels.iter().map(|level| 3 * plane(level.size.width) * level.size.height).collect();
        let from = |level: usize| floats[level..].iter().sum::<usize>();
        let budget = STORE_ALWAYS.max(STORE_PER_PIXEL * image.size().area()) / size_of::<f32>();
        let first = (1..floats.len()).find(|&level| from(level) <= budget).unwrap_or(floats.len());
        store.make_room(from(first))?;
        memory::check_headroom(parallel)?;

        let mut free = &mut store[..];
        for (level, &len) in floats.iter().enumerate().skip(first) {
            let rows;
            (rows, free) = free.split_at_mut(len);
            let width = plan.levels[level].size.width;
            let tasks = if parallel { 2 * rayon::current_num_threads() } else { 1 };
            let band_rows = (len / tasks).max(LEAST_BAND_FLOATS).div_ceil(3 * plane(width));
            let fill = |relay: &mut Relay, (band, rows): (usize, &mut [f32])| {
                relay.aim(&pyramid, level, 0..width);
                for (y, row) in (band * band_rows..).zip(rows.chunks_mut(3 * plane(width))) {
                    relay.make(&pyramid, level, y, row);
                }
            };
            let band = band_rows * 3 * plane(width);
            if parallel && len > 2 * band {
                rows.par_chunks_mut(band).enumerate().for_each_init(Relay::default, fill);
            } else {
                let relay = &mut Relay::default();
                rows.chunks_mut(band).enumerate().for_each(|band| fill(relay, band));
            }
            pyramid.stored[level] = Some(rows);
        }
        Ok(pyramid)
    }

    /// Writes row `y` of the canvas into the ring. `relays` belong to this pyramid: one for each side of the canvas.
    fn draw(&self, y: isize, ring: &mut Rows, relays: &mut [Relay; 2]) {
        let (columns, ring_plane) = (ring.columns(), ring.channel_step);
        let row = ring.row_mut(y);
        // Everything left of `drawn` has its value.
        let mut drawn = 0;
        let clear =
            |row: &mut [f32], gap: Range<usize>| row.chunks_mut(ring_plane).for_each(|to| to[gap.clone()].fill(0.0));
        let levels = self.plan.levels.iter().enumerate().filter(|(_, rect)| rect.rows().contains(&(y as usize)));
        for ((level, rect), relay) in levels.zip(relays) {
            let shown = columns.start.max(rect.x as isize)..columns.end.min(rect.columns().end as isize);
            if shown.is_empty() {
                continue;
            }
            let (start, own) = ((shown.start - columns.start) as usize, shown.start as usize - rect.x);
            relay.aim(self, level, own..own + shown.len());
            let source = relay.row(self, level, y as usize - rect.y);
            for (to, from) in row.chunks_mut(ring_plane).zip(source.chunks(plane(rect.size.width))) {
                to[start..][..shown.len()].copy_from_slice(&from[own..][..shown.len()]);
            }
            clear(row, drawn..start.max(drawn));
            drawn = drawn.max(start + shown.len());
        }
        clear(row, drawn..columns.len());
    }

    fn stored_row(&self, level: usize, y: usize) -> Option<&'a [f32]> {
        let len = 3 * plane(self.plan.levels[level].size.width);
        Some(&self.stored[level]?[y * len..][..len])
    }

    /// Makes `columns` of a row of level 0.
    fn normalize(&self, y: usize, columns: Range<usize>, spare: &mut Vec<u8>, to: &mut [f32]) {
        let pixels = &self.image.rgb_row(y, spare).as_chunks::<3>().0[columns.clone()];
        let (red, rest) = to.split_at_mut(plane(self.image.size().width));
        let (green, blue) = rest.split_at_mut(red.len());
        let (red, green, blue) = (&mut red[columns.clone()], &mut green[columns.clone()], &mut blue[columns]);
        let Input { mean, scale, .. } = self.input;
        self.simd.enable(
            #[inline(always)]
            move || {
                for (((pixel, red), green), blue) in pixels.iter().zip(red).zip(green).zip(blue) {
                    *red = (f32::from(pixel[0]) - mean[0]) * scale;
                    *green = (f32::from(pixel[1]) - mean[1]) * scale;
                    *blue = (f32::from(pixel[2]) - mean[2]) * scale;
                }
            },
        );
    }
}

/// A pyramid, as one thread reads it.
pub struct Canvas<'a, S: Simd> {
    pyramid: &'a Pyramid<'a, S>,
    relays: &'a mut [Relay; 2],
}

impl<'a, S: Simd> Canvas<'a, S> {
    /// The relays forget the rows of any other pyramid.
    pub fn new(pyramid: &'a Pyramid<'a, S>, relays: &'a mut [Relay; 2]) -> Self {
        relays.iter_mut().for_each(|relay| relay.aim = None);
        Self { pyramid, relays }
    }
}

impl<S: Simd> Source for Canvas<'_, S> {
    fn layout(&self) -> Layout {
        Layout::Planar
    }

    fn draw(&mut self, y: isize, ring: &mut Rows) {
        self.pyramid.draw(y, ring, self.relays);
    }
}

/// The two latest rows of one level: an even one and an odd one.
#[derive(Default)]
struct Link {
    window: Window,
    held: [Option<usize>; 2],
    rows: [Buffer; 2],
}

/// Makes the rows of one level, in order, from the nearest stored level or from the image.
#[derive(Default)]
pub struct Relay {
    aim: Option<(usize, Range<usize>)>,
    links: Vec<Link>,
    blended: Buffer,
    rgb: Vec<u8>,
}

impl Relay {
    fn aim<S: Simd>(&mut self, pyramid: &Pyramid<'_, S>, level: usize, mut columns: Range<usize>) {
        let aim = Some((level, columns.clone()));
        if self.aim == aim {
            return;
        }
        self.aim = aim;
        self.links.resize_with(self.links.len().max(level + 1), Link::default);
        for level in (0..=level).rev().take_while(|&level| pyramid.stored[level].is_none()) {
            let reads = level.checked_sub(1).map_or(0..0, |source| pyramid.shrinks[source].reads::<S>(&columns));
            let link = &mut self.links[level];
            (link.window, link.held) = (Window { columns, reads: reads.clone() }, [None; 2]);
            columns = reads;
        }
    }

    fn row<'s, S: Simd>(&'s mut self, pyramid: &Pyramid<'s, S>, level: usize, y: usize) -> &'s [f32] {
        self.hold(pyramid, level, y);
        pyramid.stored_row(level, y).unwrap_or_else(|| &self.links[level].rows[y % 2])
    }

    fn hold<S: Simd>(&mut self, pyramid: &Pyramid<'_, S>, level: usize, y: usize) {
        if pyramid.stored[level].is_none() && self.links[level].held[y % 2].replace(y) != Some(y) {
            let mut row = std::mem::take(&mut self.links[level].rows[y % 2]);
            row.grow(3 * plane(pyramid.plan.levels[level].size.width));
            self.make(pyramid, level, y, &mut row);
            self.links[level].rows[y % 2] = row;
        }
    }

    fn make<S: Simd>(&mut self, pyramid: &Pyramid<'_, S>, level: usize, y: usize, to: &mut [f32]) {
        let Some(source) = level.checked_sub(1) else {
            return pyramid.normalize(y, self.links[0].window.columns.clone(), &mut self.rgb, to);
        };
        let shrink = &pyramid.shrinks[source];
        let rows = [shrink.row(y).near, shrink.row(y).far];
        rows.into_iter().for_each(|y| self.hold(pyramid, source, y));
        let sources = rows.map(|y| pyramid.stored_row(source, y).unwrap_or_else(|| &self.links[source].rows[y % 2]));
        shrink.run(pyramid.simd, y, sources, &self.links[level].window, &mut self.blended, to);
    }
}
