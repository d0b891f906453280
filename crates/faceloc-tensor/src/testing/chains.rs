//! Seeded chains of convolutions over a pyramid.

use fastrand::Rng;

use super::weights::random_conv;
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
    let mut layers = Vec::new();
    for (index, &(outputs, kernel, stride, pad)) in shapes.iter().enumerate() {
        layers.push(LayerShape {
            outputs,
            axes: [Axis::new(kernel, stride, pad); 2],
            relu: index + 1 < shapes.len(),
        });
    }
    with_weights(layers, &mut Rng::with_seed(seed))
}

/// One to four layers of any shape, half of them shapes that have a kernel of their own.
pub fn any_network(seed: u64) -> Graph {
    let rng = &mut Rng::with_seed(seed);
    let layers = (0..rng.usize(1..5)).map(|_| any_layer(rng)).collect();
    with_weights(layers, rng)
}

struct LayerShape {
    outputs: usize,
    axes: [Axis; 2],
    relu: bool,
}

fn any_layer(rng: &mut Rng) -> LayerShape {
    let (kernel, stride) = [(5, 2), (5, 1), (3, 1), (9, 1)][rng.usize(0..4)];
    let tuned = Axis::new(kernel, stride, rng.usize(0..2) * (kernel / 2));
    let axes = if rng.bool() {
        [tuned; 2]
    } else {
        [any_axis(rng), any_axis(rng)]
    };
    let outputs = if rng.bool() { 1..5 } else { 5..70 };
    LayerShape {
        outputs: rng.usize(outputs),
        axes,
        relu: rng.bool(),
    }
}

fn any_axis(rng: &mut Rng) -> Axis {
    let kernel = rng.usize(1..8);
    Axis::new(kernel, rng.usize(1..4), rng.usize(0..kernel))
}

fn with_weights(shapes: Vec<LayerShape>, rng: &mut Rng) -> Graph {
    let mut inputs = 3;
    let mut layers = Vec::new();
    for LayerShape {
        outputs,
        axes,
        relu,
    } in shapes
    {
        layers.push(random_conv(inputs, outputs, axes, relu, rng));
        inputs = outputs;
    }
    let chain = Chain {
        mean: [122.782, 117.001, 104.298],
        scale: 1.0 / 256.0,
        layers,
    };
    chain.to_graph().expect("the shapes were made to fit")
}
