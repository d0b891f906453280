//! Cuts a map of a pyramid's canvas into regions of equal work, although parts of it are blank.

use std::ops::Range;

use faceloc_tensor::{Region, Size};

use crate::kernels::WindowLayer;

/// The widest canvas that one region streams. The rings for it take about 6 MB, so they stay in the
/// last cache.
const MOST_CANVAS_COLUMNS: usize = 2200;

/// A strip costs as much as so many more columns of cells. It resizes its own part of the pyramid,
/// and short rows use the weights less often. No part is cut smaller than this either.
const COST_OF_A_STRIP: usize = 20;

/// The regions of the last of some maps that `threads` threads finish soonest, each with an equal
/// share of the cells that are not `blank`. They come strip by strip.
pub fn cut(
    layers: &[WindowLayer],
    sizes: &[Size],
    blank: &[Range<isize>],
    threads: usize,
) -> Vec<Region> {
    let map = sizes[layers.len()];
    let overlap = overlap(layers);
    let fewest = sizes[0]
        .width
        .div_ceil(MOST_CANVAS_COLUMNS)
        .clamp(1, map.width);
    let time = |&(strips, bands): &(usize, usize)| {
        let side =
            |cells: usize, parts: usize| cells.div_ceil(parts) + overlap * (parts - 1).min(2) / 2;
        (strips * bands).div_ceil(threads)
            * (side(map.width, strips) + COST_OF_A_STRIP)
            * side(map.height, bands)
    };
    let most = |cells: usize| threads.min(cells.div_ceil(COST_OF_A_STRIP));
    let shapes = (fewest..fewest + most(map.width))
        .filter(|&strips| strips <= map.width)
        .flat_map(|strips| (1..=most(map.height)).map(move |bands| (strips, bands)));
    let (strips, bands) = shapes.min_by_key(time).unwrap_or((1, 1));

    let mut regions = Vec::with_capacity(strips * bands);
    for strip in 0..strips {
        let columns =
            (strip * map.width / strips) as isize..((strip + 1) * map.width / strips) as isize;
        // Blank cells count for a little: the early layers skip more of the canvas than the last.
        let work = |gap: &Range<isize>| {
            1 + columns.len() - (gap.start.max(columns.start)..gap.end.min(columns.end)).len()
        };
        let total: usize = blank.iter().map(work).sum();
        let mut start = 0;
        let mut done = 0;
        let mut band = 1;
        for (end, gap) in (1..).zip(blank) {
            done += work(gap);
            if done * bands >= total * band {
                regions.push(Region {
                    rows: start..end,
                    columns: columns.clone(),
                });
                start = end;
                band = done * bands / total + 1;
            }
        }
    }
    regions
}

/// About how many cells of the last map a cut repeats along its length.
fn overlap(layers: &[WindowLayer]) -> usize {
    let read = layers
        .iter()
        .rfold(0..1, |cells, layer| layer.columns.reads(cells));
    let stride: usize = layers.iter().map(|layer| layer.columns.stride).product();
    read.len() / stride
}
