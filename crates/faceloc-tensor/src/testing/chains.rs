//! Seeded chains of convolutions over a pyramid.

use fastrand::Rng;

use super::random_conv;
use crate::{Axis, Chain, Graph};

/// Output channels, kernel, stride and padding of a square layer.
pub type Shape = (usize, usize, usize, usize);

/// The layers of the face network.
pub const FACE: [Shape; 7] = [
    (16, 5, 2, 0),
    (32, 5, 2, 0),
    (32, 5, 2, 0),
    (45, 5, 1, 2),
    (45, 5, 1, 2),
    (45, 5, 1, 2),
    (1, 9, 1, 4),
];

/// The layers of dlib's vehicle network.
pub const VEHICLE: [Shape; 7] = [
    (16, 5, 2, 0),
    (32, 5, 2, 0),
    (32, 5, 2, 0),
    (55, 5, 1, 2),
    (55, 5, 1, 2),
    (55, 5, 1, 2),
    (3, 9, 1, 4),
];

/// A network of square layers with random weights, and a ReLU after all but the last.
pub fn network(shapes: &[Shape], seed: u64) -> Graph {
    let layers = shapes
        .iter()
        .enumerate()
        .map(|(index, &(outputs, kernel, stride, pad))| {
            (
                outputs,
                [Axis {
                    kernel,
                    stride,
                    pad,
                }; 2],
                index + 1 < shapes.len(),
            )
        });
    with_weights(layers.collect(), &mut Rng::with_seed(seed))
}

/// One to four layers of any shape, half of them shapes that have a kernel of their own.
pub fn any_network(seed: u64) -> Graph {
    let rng = &mut Rng::with_seed(seed);
    let axis = |rng: &mut Rng| {
        let kernel = rng.usize(1..8);
        Axis {
            kernel,
            stride: rng.usize(1..4),
            pad: rng.usize(0..kernel),
        }
    };
    let layers = (0..rng.usize(1..5)).map(|_| {
        let (kernel, stride) = [(5, 2), (5, 1), (3, 1), (9, 1)][rng.usize(0..4)];
        let tuned = Axis {
            kernel,
            stride,
            pad: rng.usize(0..2) * (kernel / 2),
        };
        let axes = if rng.bool() {
            [tuned; 2]
        } else {
            [axis(rng), axis(rng)]
        };
        (
            if rng.bool() {
                rng.usize(1..5)
            } else {
                rng.usize(5..70)
            },
            axes,
            rng.bool(),
        )
    });
    with_weights(layers.collect(), rng)
}

fn with_weights(shapes: Vec<(usize, [Axis; 2], bool)>, rng: &mut Rng) -> Graph {
    let mut inputs = 3;
    let layers = shapes.into_iter().map(|(outputs, axes, relu)| {
        random_conv(
            std::mem::replace(&mut inputs, outputs),
            outputs,
            axes,
            relu,
            rng,
        )
    });
    Chain {
        mean: [122.782, 117.001, 104.298],
        scale: 1.0 / 256.0,
        layers: layers.collect(),
    }
    .into()
}
