//! Cuts a pass's result into tiles: narrow enough for their rings to stay in a core's cache, and
//! enough for the threads.

use std::collections::VecDeque;
use std::ops::Range;

use faceloc_tensor::{Region, Size};

use crate::kernels::WindowLayer;

/// Setting up a tile takes as long as computing so many floats.
const TIME_TO_START: usize = 16 << 10;

/// A kernel reads so many weights from the cache in the time that computing one float takes.
const WEIGHTS_IN_THE_TIME_OF_A_FLOAT: usize = 4;

/// What the rings of one tile may take. Only their latest rows have to be in the second-level
/// cache.
const MOST_RING_BYTES: usize = 1400 << 10;

/// Narrower strips would repeat more along their edges than the cache saves.
const LEAST_COLUMNS: usize = 24;

/// What it costs to store a float and to read it again, where computing one costs 1.
const COST_OF_STORING: usize = 2;

/// A larger map is not stored halfway through a pass, since it would not stay in any cache.
const MOST_HALFWAY_FLOATS: usize = 8 << 20;

/// The tiles that `threads` threads finish soonest, band by band. `sizes` are those of each map.
pub fn cut(layers: &[WindowLayer], sizes: &[Size], threads: usize) -> Vec<Region> {
    let map = sizes[layers.len()];
    let Grid { strips, bands, .. } =
        best_grid(layers, sizes, threads, fewest_strips(layers, sizes));
    let tile_height = layers.last().map_or(1, |layer| layer.kernel.tile().height);
    let edge = |band: usize| {
        let row = (band * map.height.div_ceil(tile_height) / bands * tile_height) as isize;
        let on_grid = layers
            .last()
            .map_or(row, |layer| layer.whole_rows(row..row).end);
        if band == 0 {
            0
        } else {
            on_grid.min(map.height as isize)
        }
    };
    let region = |(band, strip): (usize, usize)| Region {
        rows: edge(band)..edge(band + 1),
        columns: (strip * map.width / strips) as isize..((strip + 1) * map.width / strips) as isize,
    };
    ndarray::indices((bands, strips))
        .into_iter()
        .map(region)
        .filter(|region| !region.rows.is_empty())
        .collect()
}

/// After how many layers it pays to store a map and to cut new tiles, if it does anywhere. Tiles
/// repeat more along their edges with each layer, and most in the layers before a stride.
///
/// `has_narrow_strips` tells whether the pass's tiles have to keep their rings in the cache. Those
/// of a canvas do not.
pub fn best_halfway(
    layers: &[WindowLayer],
    sizes: &[Size],
    threads: usize,
    has_narrow_strips: bool,
) -> Option<usize> {
    if sizes[layers.len()].area() == 0 {
        return None;
    }
    let time_of = |part: Range<usize>| {
        let sizes = &sizes[part.start..=part.end];
        let layers = &layers[part];
        let fewest = if has_narrow_strips {
            fewest_strips(layers, sizes)
        } else {
            1
        };
        best_grid(layers, sizes, threads, fewest).time
    };
    let stored = |cut: usize| sizes[cut].area() * layers[cut - 1].pixel_step();
    let time = |cut: usize| {
        time_of(0..cut) + COST_OF_STORING * stored(cut) / threads + time_of(cut..layers.len())
    };
    let suits =
        |&cut: &usize| layers[cut - 1].rows.stride > 1 && stored(cut) <= MOST_HALFWAY_FLOATS;
    let best = (1..layers.len())
        .filter(suits)
        .min_by_key(|&cut| time(cut))?;
    (time(best) < time_of(0..layers.len())).then_some(best)
}

struct Grid {
    strips: usize,
    bands: usize,
    /// The time until all its tiles are done, in the unit of [`tile_time`].
    time: usize,
}

/// So many strips are narrow enough for their rings to stay in the cache.
fn fewest_strips(layers: &[WindowLayer], sizes: &[Size]) -> usize {
    let most = sizes[layers.len()].width.div_ceil(LEAST_COLUMNS);
    ring_bytes(layers, sizes)
        .div_ceil(MOST_RING_BYTES)
        .clamp(1, most)
}

/// So many bands give each thread at most one tile, or else equally many.
fn bands_for(strips: usize, threads: usize) -> usize {
    if strips <= threads {
        return threads / strips;
    }
    let is_even = |bands: &usize| (strips * bands).is_multiple_of(threads);
    (1..threads).find(is_even).unwrap_or(threads)
}

/// The grid with at least the `fewest` strips that `threads` threads finish soonest.
fn best_grid(layers: &[WindowLayer], sizes: &[Size], threads: usize, fewest: usize) -> Grid {
    let map = sizes[layers.len()];
    let grid = |strips: usize| {
        let bands = bands_for(strips, threads).min(map.height);
        let tile = Size::new(map.width.div_ceil(strips), map.height.div_ceil(bands));
        let of_one = tile_time(layers, sizes, tile) + TIME_TO_START;
        let time = (strips * bands).div_ceil(threads) * of_one;
        Grid {
            strips,
            bands,
            time,
        }
    };
    let grids = (fewest..=map.width.min(fewest + threads - 1)).map(grid);
    grids
        .min_by_key(|grid| grid.time)
        .expect("the map has a column")
}

/// The bytes of all rings, if they spanned their maps.
fn ring_bytes(layers: &[WindowLayer], sizes: &[Size]) -> usize {
    let ring = |(index, layer): (usize, &WindowLayer)| {
        let read = layers.get(index + 1).map_or(1, |next| {
            next.rows.reads(0..next.kernel.tile().height as isize).len()
        });
        (read + layer.kernel.tile().height - 1)
            * sizes[index + 1].width
            * layer.pixel_step()
            * size_of::<f32>()
    };
    layers.iter().enumerate().map(ring).sum()
}

/// The time that a tile takes, with the margins that it repeats. The unit is the time for computing
/// one float.
fn tile_time(layers: &[WindowLayer], sizes: &[Size], mut tile: Size) -> usize {
    let mut time = 0;
    for (
        WindowLayer {
            kernel,
            rows,
            columns,
            ..
        },
        size,
    ) in layers.iter().zip(&sizes[1..]).rev()
    {
        let tile_height = kernel.tile().height;
        let calls = tile.height.min(size.height).div_ceil(tile_height);
        let floats = tile.width.min(size.width) * tile_height * kernel.channels();
        time += calls * (floats + kernel.weights() / WEIGHTS_IN_THE_TIME_OF_A_FLOAT);
        tile.width = columns.reads(0..tile.width as isize).len();
        tile.height = rows.reads(0..tile.height as isize).len();
    }
    time
}

/// What it costs to start another tile, counted in rows of this `width`. The new tile would repeat
/// margins, and read the weights into another core's cache.
pub fn lead_rows(layers: &[WindowLayer], sizes: &[Size], width: usize) -> usize {
    let height = sizes[layers.len()].height;
    let weights: usize = layers.iter().map(|layer| layer.kernel.weights()).sum();
    let start = tile_time(layers, sizes, Size::new(width, 1)) + weights;
    start * height / tile_time(layers, sizes, Size::new(width, height)).max(1)
}

/// A region of a leg's result.
#[derive(Default)]
pub struct Tile<'a> {
    /// The number of that leg.
    pub leg: usize,
    pub region: Region,
    /// Starting in the middle of the region costs as much as so many rows.
    pub lead_rows: usize,
    /// Where each of its rows is stored. This is empty if the leg stores nothing.
    pub stored: VecDeque<&'a mut [f32]>,
}
