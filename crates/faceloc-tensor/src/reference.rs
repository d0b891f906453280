//! The computation written as plainly as possible. It is the judge of every kernel and never serves a user.
//!
//! Tensors are indexed by channel, row and column.

use ndarray::{Array3, ArrayView3, s};

use crate::resize::{self, Sample};
use crate::{Conv, Job, Network, Size};

/// The score map of a job.
pub fn scores(network: &Network, job: Job<'_>) -> Array3<f32> {
    network.layers.iter().fold(canvas(network.mean, job), |input, layer| convolve(layer, input.view()))
}

/// The upsampled image's pyramid, laid out as the plan says.
pub fn canvas(mean: [f32; 3], job: Job<'_>) -> Array3<f32> {
    let Job { pixels, plan } = job;
    let mut image = Array3::zeros((3, pixels.size().height, pixels.size().width));
    for y in 0..pixels.size().height {
        for (at, &value) in pixels.rgb_row(y, &mut Vec::new()).iter().enumerate() {
            image[[at % 3, y, at / 3]] = f32::from(value);
        }
    }
    for &size in &plan.sizes[1..] {
        image = resized(image.view(), size, true);
    }
    let mut level = Array3::from_shape_fn(image.dim(), |(c, y, x)| (image[[c, y, x]] - mean[c]) / 256.0);
    let mut canvas = Array3::zeros((3, plan.canvas.height, plan.canvas.width));
    for (index, rect) in plan.levels.iter().enumerate() {
        if index > 0 {
            level = resized(level.view(), rect.size, false);
        }
        canvas.slice_mut(s![.., rect.rows(), rect.columns()]).assign(&level);
    }
    canvas
}

fn resized(source: ArrayView3<'_, f32>, size: Size, eight_bit: bool) -> Array3<f32> {
    let (channels, height, width) = source.dim();
    let (rows, columns) = (resize::rows(height, size.height), resize::columns(width, size.width));
    Array3::from_shape_fn((channels, size.height, size.width), |(c, row, column)| {
        let (y, x) = (Sample::at(rows[row], height), Sample::at(columns.positions[column], width));
        let corners =
            [[y.near, x.near], [y.near, x.far], [y.far, x.near], [y.far, x.far]].map(|[y, x]| source[[c, y, x]]);
        match (eight_bit, column >= columns.first_precise) {
            (false, _) => resize::blend(corners, x.fraction as f32, y.fraction),
            (true, false) => f32::from(resize::blend(corners, x.fraction as f32, y.fraction) as u8),
            (true, true) => f32::from(resize::blend_precisely(corners, x.fraction, y.fraction) as u8),
        }
    })
}

/// One layer, summed in `f64`.
pub fn convolve(layer: &Conv, input: ArrayView3<'_, f32>) -> Array3<f32> {
    let (_, height, width) = input.dim();
    let size = layer.output(Size::new(width, height));
    Array3::from_shape_fn((layer.outputs(), size.height, size.width), |(output, y, x)| {
        let mut sum = f64::from(layer.bias[output]);
        for row in 0..layer.rows.kernel {
            for column in 0..layer.columns.kernel {
                let y = (y * layer.rows.stride + row).wrapping_sub(layer.rows.pad);
                let x = (x * layer.columns.stride + column).wrapping_sub(layer.columns.pad);
                if y < height && x < width {
                    for c in 0..layer.inputs() {
                        sum += f64::from(layer.weights[[output, c, row, column]]) * f64::from(input[[c, y, x]]);
                    }
                }
            }
        }
        (sum as f32).max(layer.floor())
    })
}
