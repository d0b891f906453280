//! The parts of each map that see only empty canvas. They hold one known value, so they are filled and not computed.

use std::ops::Range;

use faceloc_tensor::{Chain, Plan, Size};

use crate::kernels::Layer;

/// For each layer, the pixel that it gives over empty canvas.
pub fn values(network: &Chain, layers: &[Layer]) -> Vec<Vec<f32>> {
    let pixels = network
        .layers
        .iter()
        .zip(layers)
        .scan(vec![0.0f32; 3], |pixel, (conv, layer)| {
            let mut next = vec![0.0; layer.kernel.channels()];
            for ((value, filter), &bias) in next
                .iter_mut()
                .zip(conv.weights.outer_iter())
                .zip(&conv.bias)
            {
                let terms = filter
                    .indexed_iter()
                    .map(|((input, ..), &weight)| f64::from(weight) * f64::from(pixel[input]));
                *value = ((terms.sum::<f64>() + f64::from(bias)) as f32).max(conv.floor());
            }
            pixel.clone_from(&next);
            Some(next)
        });
    pixels.collect()
}

/// For each layer and each row of its map, a range of whole tiles that is blank. `sizes` are those of the canvas and
/// of each map.
pub fn columns(plan: &Plan, layers: &[Layer], sizes: &[Size]) -> Vec<Vec<Range<isize>>> {
    let mut maps = vec![canvas_gaps(plan)];
    for (layer, size) in layers.iter().zip(&sizes[1..]) {
        let below = &maps[maps.len() - 1];
        let tile = layer.kernel.tile();
        let rows = 0..size.height as isize;
        let mut map = Vec::with_capacity(size.height);
        for y in layer.whole_rows(rows.clone()).step_by(tile.height) {
            let tile_rows = y..y + tile.height as isize;
            // Padding is zero and not blank, so a tile that reads outside the map below has no blank part.
            let gaps = layer
                .rows
                .reads(tile_rows.clone())
                .map(|y| below.get(y as usize).cloned().unwrap_or(0..0));
            let gap = gaps
                .reduce(|a, b| a.start.max(b.start)..a.end.min(b.end))
                .unwrap_or(0..0);
            let origin = layer.first_column;
            let width = tile.width as isize;
            let first = layer.columns.reads(origin..origin + width);
            let step = width * layer.columns.stride as isize;
            let tiles = -(first.start - gap.start).div_euclid(step)
                ..(gap.end - first.end).div_euclid(step) + 1;
            let blank = origin + tiles.start * width..origin + tiles.end * width;
            map.extend(tile_rows.filter(|y| rows.contains(y)).map(|_| {
                if blank.is_empty() {
                    0..0
                } else {
                    blank.clone()
                }
            }));
        }
        maps.push(map);
    }
    maps.split_off(1)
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
