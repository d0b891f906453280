//! Cuts a pass's result into tiles: narrow enough for their rings to stay in a core's cache, and
//! enough for the threads.

use std::ops::Range;

use faceloc_tensor::{Region, Size};

use crate::kernels::WindowLayer;

/// The floats that a tile writes for it to be worth another thread.
const LEAST_TILE_FLOATS: usize = 48 << 10;

/// What the rings of one tile may take. Only their latest rows have to be in the second-level
/// cache.
const MOST_RING_BYTES: usize = 1400 << 10;

/// Narrower strips would repeat more along their edges than the cache saves.
const LEAST_COLUMNS: usize = 24;

/// The tiles that `threads` threads finish soonest, band by band. `sizes` are those of each map.
pub fn cut(layers: &[WindowLayer], sizes: &[Size], threads: usize) -> Vec<Region> {
    let map = sizes[layers.len()];
    let fewest = ring_bytes(layers, sizes)
        .div_ceil(MOST_RING_BYTES)
        .clamp(1, map.width.div_ceil(LEAST_COLUMNS));
    let time = |&(strips, bands): &(usize, usize)| {
        let tile = Size::new(map.width.div_ceil(strips), map.height.div_ceil(bands));
        (strips * bands).div_ceil(threads) * (floats(layers, sizes, tile) + LEAST_TILE_FLOATS)
    };
    let shapes = (fewest..=map.width.min(fewest + threads - 1))
        .flat_map(|strips| (1..=threads.min(map.height)).map(move |bands| (strips, bands)));
    let (strips, bands) = shapes.min_by_key(time).unwrap_or((1, 1));

    let part = |index: usize, parts: usize, cells: usize| -> Range<isize> {
        (index * cells / parts) as isize..((index + 1) * cells / parts) as isize
    };
    let region = |(band, strip)| Region {
        rows: part(band, bands, map.height),
        columns: part(strip, strips, map.width),
    };
    ndarray::indices((bands, strips))
        .into_iter()
        .map(region)
        .collect()
}

/// The bytes of all rings, if they spanned their maps.
fn ring_bytes(layers: &[WindowLayer], sizes: &[Size]) -> usize {
    let ring = |(index, layer): (usize, &WindowLayer)| {
        let read = layers.get(index + 1).map_or(1, |next| {
            next.rows.reads(0..next.kernel.tile().height as isize).len()
        });
        (read + layer.kernel.tile().height - 1)
            * sizes[index + 1].width
            * layer.kernel.channels()
            * size_of::<f32>()
    };
    layers.iter().enumerate().map(ring).sum()
}

/// The floats that the layers write for a tile, with the margins that it repeats. They stand in for
/// its time.
fn floats(layers: &[WindowLayer], sizes: &[Size], mut tile: Size) -> usize {
    let mut floats = 0;
    for (layer, size) in layers.iter().zip(&sizes[1..]).rev() {
        floats +=
            tile.width.min(size.width) * tile.height.min(size.height) * layer.kernel.channels();
        tile.width = layer.columns.reads(0..tile.width as isize).len();
        tile.height = layer.rows.reads(0..tile.height as isize).len();
    }
    floats
}

/// How many rows of a tile take as long as the margins above and below it.
pub fn lead_rows(layers: &[WindowLayer], sizes: &[Size]) -> usize {
    let map = sizes[layers.len()];
    let whole = floats(layers, sizes, map);
    let of_one_row = floats(layers, sizes, Size::new(map.width, 1));
    of_one_row * map.height / whole.max(1)
}

/// A region of a pass's result, and its part of each row of the map that the pass stores.
pub struct Tile<'a> {
    pub region: Region,
    pub rows: Vec<&'a mut [f32]>,
}

impl Tile<'_> {
    /// A region that has no rows to write yet.
    pub fn unstored(region: Region) -> Self {
        Self {
            region,
            rows: Vec::new(),
        }
    }
}

/// Gives each region of [`cut`] its part of each row of a stored map, which has `step` floats in a
/// pixel. With a step of 0 nothing is stored, and the regions may be any.
pub fn share_out(regions: Vec<Region>, mut map: &mut [f32], step: usize) -> Vec<Tile<'_>> {
    let mut tiles: Vec<Tile<'_>> = regions.into_iter().map(Tile::unstored).collect();
    if step == 0 {
        return tiles;
    }
    for band in tiles.chunk_by_mut(|left, right| left.region.rows == right.region.rows) {
        for _ in band[0].region.rows.clone() {
            for tile in band.iter_mut() {
                let row = map.split_off_mut(..tile.region.columns.len() * step);
                tile.rows.push(row.expect("the tiles lie within the map"));
            }
        }
    }
    tiles
}
