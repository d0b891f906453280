//! The canvas, a row at a time.
//!
//! Each level comes from the one before, and all of them in `f32` would take 39 bytes for each
//! pixel of the image. So only the small levels are stored. A row of a large level is resized on
//! demand from the larger levels before it, each of which keeps its two latest rows in a `Relay`.
//! Of a stored level, only the parts that a search reads are made.

use std::ops::Range;

use faceloc_tensor::{Input, Pixels, Plan, Region};

use super::parts::{Area, PART_ROWS, Parts};
use super::planes;
use super::shrink::{Shrink, plane};
use crate::buffer::Buffer;
use crate::memory::Shortage;
use crate::rows::Ring;
use crate::simd::Simd;
use crate::team::Team;

/// The stored levels take at most this many bytes for each pixel of level 0, or [`STORE_ALWAYS`] if
/// that is more.
const STORE_PER_PIXEL: usize = 7;
const STORE_ALWAYS: usize = 48 << 20;

/// The least floats of a stored level that are worth a task of their own.
const LEAST_BAND_FLOATS: usize = 8 << 10;

pub struct Pyramid<'a, S: Simd> {
    simd: S,
    /// Level 0, already upsampled.
    image: Pixels<'a>,
    input: Input,
    plan: &'a Plan,
    /// The tables of each resize. Entry `n` makes level `n + 1`.
    shrinks: Vec<Shrink>,
    /// Each level, if it is stored. Only the last and smallest levels are.
    stored: Vec<Option<Stored<'a>>>,
}

struct Stored<'a> {
    rows: &'a mut [f32],
    parts: Parts,
}

impl<'a, S: Simd> Pyramid<'a, S> {
    /// Finds room for the small levels in `store`, and for the small needs of the `team`.
    pub fn new(
        simd: S,
        image: Pixels<'a>,
        input: Input,
        plan: &'a Plan,
        store: &'a mut Buffer,
        team: &mut Team<'_>,
    ) -> Result<Self, Shortage> {
        let pairs = plan.levels.windows(2);
        let shrinks = team.map(pairs, |pair| Shrink::new::<S>(pair[0].size, pair[1].size));
        let floats: Vec<usize> = plan
            .levels
            .iter()
            .map(|level| 3 * plane(level.size.width) * level.size.height)
            .collect();
        let from = |level: usize| floats[level..].iter().sum::<usize>();
        let budget = STORE_ALWAYS.max(STORE_PER_PIXEL * image.size().area()) / size_of::<f32>();
        let first = (1..floats.len())
            .find(|&level| from(level) <= budget)
            .unwrap_or(floats.len());
        store.make_room_for_run(from(first), team.seats())?;

        let mut free = &mut store[..];
        let place = |level: usize| {
            let rows = free
                .split_off_mut(..floats[level])
                .expect("the store has room for them all");
            Some(Stored {
                rows,
                parts: Parts::new(plan.levels[level].size),
            })
        };
        let stored = (0..first)
            .map(|_| None)
            .chain((first..floats.len()).map(place))
            .collect();
        Ok(Self {
            simd,
            image,
            input,
            plan,
            shrinks,
            stored,
        })
    }

    pub fn plan(&self) -> &'a Plan {
        self.plan
    }

    /// The share of the canvas that the levels cover.
    pub fn filled(&self) -> f64 {
        self.plan
            .levels
            .iter()
            .map(|level| level.size.area())
            .sum::<usize>() as f64
            / self.plan.canvas.area() as f64
    }

    /// Makes what is missing of the stored levels for these regions of the canvas to be drawn.
    pub fn prepare(&mut self, regions: impl Iterator<Item = Region>, team: &mut Team<'_>) {
        let within = |cells: &Range<isize>, own: Range<usize>| {
            let clamp = |at: isize| (at.max(0) as usize).clamp(own.start, own.end) - own.start;
            clamp(cells.start)..clamp(cells.end)
        };
        for region in regions {
            for (level, rect) in self.plan.levels.iter().enumerate() {
                self.want(
                    level,
                    [
                        within(&region.rows, rect.rows()),
                        within(&region.columns, rect.columns()),
                    ],
                );
            }
        }
        for level in 0..self.stored.len() {
            // While it is taken out, a relay makes its rows.
            let Some(mut stored) = self.stored[level].take() else {
                continue;
            };
            self.fill(level, &mut stored, team);
            self.stored[level] = Some(stored);
        }
    }

    /// Asks for an area of a level, and for what that is made from.
    fn want(&mut self, level: usize, area: Area) {
        let Some(stored) = &mut self.stored[level] else {
            return;
        };
        if area.iter().any(Range::is_empty) {
            return;
        }
        let Some([rows, columns]) = stored.parts.want(area) else {
            return;
        };
        let shrink = &self.shrinks[level - 1];
        self.want(
            level - 1,
            [
                shrink.row(rows.start).near..shrink.row(rows.end - 1).far + 1,
                shrink.reads::<S>(&columns),
            ],
        );
    }

    /// Makes the wanted parts of a stored level.
    fn fill(&self, level: usize, Stored { rows, parts }: &mut Stored<'_>, team: &mut Team<'_>) {
        if parts.wanted_pixels() == 0 {
            return;
        }
        let size = self.plan.levels[level].size;
        let most_tasks = match team.threads() {
            1 => 1,
            threads => 2 * threads,
        };
        let tasks = (3 * parts.wanted_pixels() / LEAST_BAND_FLOATS).clamp(1, most_tasks);
        let band_rows = size.height.div_ceil(tasks).next_multiple_of(PART_ROWS);
        let row_len = 3 * plane(size.width);
        let fill_band = |(band, band_floats): (usize, &mut [f32])| {
            let mut relay = Relay::default();
            let first_rows = (band * band_rows..).step_by(PART_ROWS);
            for (first_row, floats) in first_rows.zip(band_floats.chunks_mut(PART_ROWS * row_len)) {
                for columns in parts.wanted_in(first_row) {
                    relay.aim(self, level, columns);
                    for (y, row) in (first_row..).zip(floats.chunks_mut(row_len)) {
                        relay.make(self, level, y, row);
                    }
                }
            }
        };
        team.map(rows.chunks_mut(band_rows * row_len).enumerate(), fill_band);
        parts.mark_made();
    }

    /// Writes row `y` of the canvas into a planar ring.
    pub fn draw(&self, y: isize, ring: &mut Ring, relays: &mut Relays) {
        let columns = ring.columns();
        let ring_plane = ring.channel_step();
        let row = ring.row_mut(y);
        // Everything left of `drawn` has its value.
        let mut drawn = 0;
        let clear = |row: &mut [f32], gap: Range<usize>| {
            for plane in row.chunks_mut(ring_plane) {
                plane[gap.clone()].fill(0.0);
            }
        };
        let levels = self
            .plan
            .levels
            .iter()
            .enumerate()
            .filter(|(_, rect)| rect.rows().contains(&(y as usize)));
        for ((level, rect), relay) in levels.zip(&mut relays.0) {
            let shown =
                columns.start.max(rect.x as isize)..columns.end.min(rect.columns().end as isize);
            if shown.is_empty() {
                continue;
            }
            let start = (shown.start - columns.start) as usize;
            let own = shown.start as usize - rect.x;
            relay.aim(self, level, own..own + shown.len());
            let source = relay.row(self, level, y as usize - rect.y);
            for (to, from) in row
                .chunks_mut(ring_plane)
                .zip(source.chunks(plane(rect.size.width)))
            {
                to[start..][..shown.len()].copy_from_slice(&from[own..][..shown.len()]);
            }
            clear(row, drawn..start.max(drawn));
            drawn = drawn.max(start + shown.len());
        }
        clear(row, drawn..columns.len());
    }

    fn stored_row(&self, level: usize, y: usize) -> Option<&[f32]> {
        let len = 3 * plane(self.plan.levels[level].size.width);
        Some(&self.stored[level].as_ref()?.rows[y * len..][..len])
    }

    /// Makes `columns` of a row of level 0.
    fn normalize(&self, y: usize, columns: Range<usize>, spare: &mut Vec<u8>, to: &mut [f32]) {
        let part = self.image.columns(columns.clone());
        let plane = plane(self.image.size().width);
        planes::split(
            self.simd,
            part.rgb_row(y, spare),
            self.input,
            &mut to[columns.start..],
            plane,
        );
    }
}

/// One thread's relays: one for the levels on the left of a canvas, and one for those on the right.
#[derive(Default)]
pub struct Relays([Relay; 2]);

impl Relays {
    /// Forgets the rows of the last pyramid. Call it before drawing another.
    pub fn reset(&mut self) {
        for relay in &mut self.0 {
            relay.aim = None;
        }
    }
}

/// The two latest rows of one level: an even one and an odd one.
#[derive(Default)]
struct Link {
    columns: Range<usize>,
    held: [Option<usize>; 2],
    rows: [Buffer; 2],
}

/// Makes the rows of one level, in order, from the nearest stored level or from the image.
#[derive(Default)]
struct Relay {
    /// The level and the columns that the relay is making.
    aim: Option<(usize, Range<usize>)>,
    links: Vec<Link>,
    rgb: Vec<u8>,
}

impl Relay {
    /// Prepares to make `columns` of a level, and works out which columns of the levels before it
    /// those need.
    fn aim<S: Simd>(&mut self, pyramid: &Pyramid<'_, S>, level: usize, mut columns: Range<usize>) {
        let aim = Some((level, columns.clone()));
        if self.aim == aim {
            return;
        }
        self.aim = aim;
        self.links
            .resize_with(self.links.len().max(level + 1), Link::default);
        for level in (0..=level)
            .rev()
            .take_while(|&level| pyramid.stored[level].is_none())
        {
            let reads = level
                .checked_sub(1)
                .map_or(0..0, |source| pyramid.shrinks[source].reads::<S>(&columns));
            let link = &mut self.links[level];
            link.columns = columns;
            link.held = [None; 2];
            columns = reads;
        }
    }

    fn row<'s, S: Simd>(
        &'s mut self,
        pyramid: &'s Pyramid<'_, S>,
        level: usize,
        y: usize,
    ) -> &'s [f32] {
        self.hold(pyramid, level, y);
        pyramid
            .stored_row(level, y)
            .unwrap_or_else(|| &self.links[level].rows[y % 2])
    }

    /// Makes row `y` of a level that is not stored, unless the relay holds it already.
    fn hold<S: Simd>(&mut self, pyramid: &Pyramid<'_, S>, level: usize, y: usize) {
        if pyramid.stored[level].is_none() && self.links[level].held[y % 2].replace(y) != Some(y) {
            let mut row = std::mem::take(&mut self.links[level].rows[y % 2]);
            row.grow(3 * plane(pyramid.plan.levels[level].size.width));
            self.make(pyramid, level, y, &mut row);
            self.links[level].rows[y % 2] = row;
        }
    }

    /// Computes row `y` of a level into `to`.
    fn make<S: Simd>(&mut self, pyramid: &Pyramid<'_, S>, level: usize, y: usize, to: &mut [f32]) {
        let Some(source) = level.checked_sub(1) else {
            return pyramid.normalize(y, self.links[0].columns.clone(), &mut self.rgb, to);
        };
        let shrink = &pyramid.shrinks[source];
        let rows = [shrink.row(y).near, shrink.row(y).far];
        for source_y in rows {
            self.hold(pyramid, source, source_y);
        }
        let sources = rows.map(|y| {
            pyramid
                .stored_row(source, y)
                .unwrap_or_else(|| &self.links[source].rows[y % 2])
        });
        shrink.run(pyramid.simd, y, sources, &self.links[level].columns, to);
    }
}
