//! The computation written as plainly as possible. It is the judge of every kernel and never serves
//! a user. Each operation's own part is beside its definition.
//!
//! Tensors are indexed by channel, row and column.

use ndarray::{Array3, ArrayView3, Axis, s};

use crate::resize::{self, Sample};
use crate::{Graph, Input, Job, Layout, Op, QUARTER, Size};

/// What a graph gives for a job: for each first map in turn and each head, its scores and then its
/// details.
pub fn heads(graph: &Graph, job: Job<'_>) -> Vec<Array3<f32>> {
    let mut results = Vec::new();
    for first in first_maps(&graph.input(), job) {
        let mut maps = vec![first];
        for node in graph.nodes() {
            let inputs: Vec<_> = node
                .inputs
                .iter()
                .map(|input| maps[input.0].view())
                .collect();
            maps.push(node.op.reference(&inputs));
        }
        for head in graph.heads() {
            let apply = |ops: &[Op]| {
                ops.iter().fold(maps[head.from.0].clone(), |map, op| {
                    op.reference(&[map.view()])
                })
            };
            let mut channels = apply(&head.scores);
            if !head.details.is_empty() {
                channels
                    .append(Axis(0), apply(&head.details).view())
                    .expect("a head's two parts have one size");
            }
            results.push(channels);
        }
    }
    results
}

/// The maps that a graph is run on for a job.
pub fn first_maps(input: &Input, job: Job<'_>) -> Vec<Array3<f32>> {
    let mut image = upsampled(job);
    let normalized = |image: &Array3<f32>| {
        Array3::from_shape_fn(image.dim(), |(c, y, x)| {
            (image[[c, y, x]] - input.mean[c]) * input.scale
        })
    };
    let blank = |size: Size| Array3::zeros((3, size.height, size.width));
    let mut maps: Vec<Array3<f32>> = input.sizes(job.plan).into_iter().map(blank).collect();
    let mut level = normalized(&image);
    for (index, rect) in job.plan.levels.iter().enumerate() {
        match input.layout {
            _ if index == 0 => {}
            Layout::Pyramid => level = resized(level.view(), rect.size, false),
            Layout::Padded { .. } | Layout::Chip { .. } => {
                image = quartered(image.view());
                level = normalized(&image);
            }
        }
        let map = if input.layout == Layout::Pyramid {
            0
        } else {
            index
        };
        maps[map]
            .slice_mut(s![.., rect.rows(), rect.columns()])
            .assign(&level);
    }
    maps
}

/// The image after its upsamplings, in whole numbers from 0 to 255.
fn upsampled(Job { pixels, plan }: Job<'_>) -> Array3<f32> {
    let mut image = Array3::zeros((3, pixels.size().height, pixels.size().width));
    for y in 0..pixels.size().height {
        for (at, &value) in pixels.rgb_row(y, &mut Vec::new()).iter().enumerate() {
            image[[at % 3, y, at / 3]] = f32::from(value);
        }
    }
    plan.sizes[1..]
        .iter()
        .fold(image, |image, &size| resized(image.view(), size, true))
}

/// The mean of each whole block, rounded half up.
fn quartered(image: ArrayView3<'_, f32>) -> Array3<f32> {
    let (channels, height, width) = image.dim();
    Array3::from_shape_fn(
        (channels, height / QUARTER, width / QUARTER),
        |(c, y, x)| {
            let block = image.slice(s![
                c,
                y * QUARTER..(y + 1) * QUARTER,
                x * QUARTER..(x + 1) * QUARTER
            ]);
            (block.sum() / block.len() as f32).round()
        },
    )
}

fn resized(source: ArrayView3<'_, f32>, size: Size, eight_bit: bool) -> Array3<f32> {
    let (channels, height, width) = source.dim();
    let rows = resize::rows(height, size.height);
    let columns = resize::columns(width, size.width);
    Array3::from_shape_fn((channels, size.height, size.width), |(c, row, column)| {
        let y = Sample::at(rows[row], height);
        let x = Sample::at(columns.positions[column], width);
        let corners = [
            [y.near, x.near],
            [y.near, x.far],
            [y.far, x.near],
            [y.far, x.far],
        ]
        .map(|[y, x]| source[[c, y, x]]);
        match (eight_bit, column >= columns.first_precise) {
            (false, _) => resize::blend(corners, x.fraction as f32, y.fraction),
            (true, false) => f32::from(resize::blend(corners, x.fraction as f32, y.fraction) as u8),
            (true, true) => {
                f32::from(resize::blend_precisely(corners, x.fraction, y.fraction) as u8)
            }
        }
    })
}
