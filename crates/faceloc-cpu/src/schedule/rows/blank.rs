//! The parts of each map that see only empty canvas. They hold one known value, so they are filled
//! and not computed.

use std::ops::Range;

use faceloc_tensor::{Conv, Plan, Size};

use crate::bf16::as_words;
use crate::kernels::WindowLayer;

/// For each layer, the pixel that it gives over empty canvas.
pub fn values(convs: &[&Conv], layers: &[WindowLayer]) -> Vec<Vec<f32>> {
    let mut pixels = vec![vec![0.0; 3]];
    for (conv, layer) in convs.iter().zip(layers) {
        let mut pixel = on_flat_input(conv, &pixels[pixels.len() - 1]);
        pixel.resize(layer.kernel.channels(), 0.0);
        pixels.push(pixel);
    }
    let results = pixels.split_off(1).into_iter().zip(layers);
    let as_given = |(pixel, layer): (Vec<f32>, &WindowLayer)| {
        if layer.gives_words {
            return as_words(&pixel);
        }
        pixel
    };
    results.map(as_given).collect()
}

/// The pixel that a layer gives where every pixel that it reads is `input`.
fn on_flat_input(conv: &Conv, input: &[f32]) -> Vec<f32> {
    let mut output = Vec::new();
    for (filter, &bias) in conv.weights.outer_iter().zip(&conv.bias) {
        let products = filter
            .indexed_iter()
            .map(|((channel, ..), &weight)| f64::from(weight) * f64::from(input[channel]));
        let sum = products.sum::<f64>() + f64::from(bias);
        output.push(conv.activation.apply(sum as f32, output.len()));
    }
    output
}

/// For each layer and each row of its map, a range of whole tiles that is blank. `sizes` are those
/// of the canvas and of each map.
pub fn columns(plan: &Plan, layers: &[WindowLayer], sizes: &[Size]) -> Vec<Vec<Range<isize>>> {
    let mut maps = vec![canvas_gaps(plan)];
    for (layer, size) in layers.iter().zip(&sizes[1..]) {
        let below = &maps[maps.len() - 1];
        let tile_height = layer.kernel.tile().height;
        let rows = 0..size.height as isize;
        let mut map = Vec::with_capacity(size.height);
        for y in layer.whole_rows(rows.clone()).step_by(tile_height) {
            let tile_rows = y..y + tile_height as isize;
            let blank = blank_tiles(
                layer,
                common_gap(below, layer.rows.reads(tile_rows.clone())),
            );
            let rows_in_map = tile_rows.filter(|y| rows.contains(y)).count();
            map.extend(std::iter::repeat_n(blank, rows_in_map));
        }
        maps.push(map);
    }
    maps.split_off(1)
}

/// The columns that are blank in all of `rows`. Padding is zero and not blank, so there are none if
/// one of the rows is outside the map.
fn common_gap(gaps: &[Range<isize>], rows: Range<isize>) -> Range<isize> {
    let row_gaps = rows.map(|y| gaps.get(y as usize).cloned().unwrap_or(0..0));
    let common = row_gaps.reduce(|a, b| a.start.max(b.start)..a.end.min(b.end));
    common.unwrap_or(0..0)
}

/// The columns of those tiles of a layer that read nothing outside `gap`.
fn blank_tiles(layer: &WindowLayer, gap: Range<isize>) -> Range<isize> {
    let origin = layer.first_column;
    let width = layer.kernel.tile().width as isize;
    let read_by_tile_0 = layer.columns.reads(origin..origin + width);
    let read_step = width * layer.columns.stride as isize;
    let first_tile = -(read_by_tile_0.start - gap.start).div_euclid(read_step);
    let last_tile = (gap.end - read_by_tile_0.end).div_euclid(read_step);
    if first_tile > last_tile {
        return 0..0;
    }
    origin + first_tile * width..origin + (last_tile + 1) * width
}

/// For each canvas row, the empty columns between the levels on the left and those on the right.
fn canvas_gaps(plan: &Plan) -> Vec<Range<isize>> {
    let mut gaps = vec![0..plan.canvas.width as isize; plan.canvas.height];
    for level in &plan.levels {
        for gap in &mut gaps[level.rows()] {
            if level.x == plan.levels[0].x {
                gap.start = gap.start.max(level.columns().end as isize);
            } else {
                gap.end = gap.end.min(level.x as isize);
            }
        }
    }
    gaps
}
