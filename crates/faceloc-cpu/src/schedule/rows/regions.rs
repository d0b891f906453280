//! Cuts the score map of a pyramid into regions of equal work, although parts of it are blank.

use std::ops::Range;

use faceloc_tensor::{Region, Size};

/// The widest canvas that one region streams. The rings for it take about 6 MB, so they stay in the
/// last cache.
const MOST_CANVAS_COLUMNS: usize = 2200;

/// About how many cells of work a cut repeats along its length, on the face network.
const OVERLAP: usize = 20;

/// The regions of a score map that `threads` threads finish soonest, each with an equal share of
/// the cells that are not `blank`.
pub fn cut(map: Size, canvas: Size, blank: &[Range<isize>], threads: usize) -> Vec<Region> {
    let fewest = canvas.width.div_ceil(MOST_CANVAS_COLUMNS).min(map.width);
    let time = |&(strips, bands): &(usize, usize)| {
        let side =
            |cells: usize, parts: usize| cells.div_ceil(parts) + OVERLAP * (parts - 1).min(2) / 2;
        // Each strip resizes its own part of the pyramid, and short rows use the weights less
        // often.
        (strips * bands).div_ceil(threads)
            * (side(map.width, strips) + OVERLAP)
            * side(map.height, bands)
    };
    let most = |cells: usize| threads.min(cells.div_ceil(OVERLAP));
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
