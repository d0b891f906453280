//! Seeded networks and images, and the element-by-element comparison of a backend with the reference.

use fastrand::Rng;
use ndarray::{Array3, Array4};

use crate::{Axis, Backend, Candidate, Conv, Job, Network, Pixels, Plan, Pyramid, Size, reference};

/// Output channels, kernel, stride and padding of a square layer.
pub type Shape = (usize, usize, usize, usize);

/// The layers of the face network.
pub const FACE: [Shape; 7] =
    [(16, 5, 2, 0), (32, 5, 2, 0), (32, 5, 2, 0), (45, 5, 1, 2), (45, 5, 1, 2), (45, 5, 1, 2), (1, 9, 1, 4)];

/// The layers of dlib's vehicle network.
pub const VEHICLE: [Shape; 7] =
    [(16, 5, 2, 0), (32, 5, 2, 0), (32, 5, 2, 0), (55, 5, 1, 2), (55, 5, 1, 2), (55, 5, 1, 2), (3, 9, 1, 4)];

/// A network of square layers with random weights, and a ReLU after all but the last.
pub fn network(shapes: &[Shape], seed: u64) -> Network {
    let layers = shapes.iter().enumerate().map(|(index, &(outputs, kernel, stride, pad))| {
        (outputs, [Axis { kernel, stride, pad }; 2], index + 1 < shapes.len())
    });
    with_weights(layers.collect(), &mut Rng::with_seed(seed))
}

/// One to four layers of any shape, half of them shapes that have a kernel of their own.
pub fn any_network(seed: u64) -> Network {
    let rng = &mut Rng::with_seed(seed);
    let axis = |rng: &mut Rng| {
        let kernel = rng.usize(1..8);
        Axis { kernel, stride: rng.usize(1..4), pad: rng.usize(0..kernel) }
    };
    let layers = (0..rng.usize(1..5)).map(|_| {
        let (kernel, stride) = [(5, 2), (5, 1), (3, 1), (9, 1)][rng.usize(0..4)];
        let tuned = Axis { kernel, stride, pad: rng.usize(0..2) * (kernel / 2) };
        let axes = if rng.bool() { [tuned; 2] } else { [axis(rng), axis(rng)] };
        (if rng.bool() { rng.usize(1..5) } else { rng.usize(5..70) }, axes, rng.bool())
    });
    with_weights(layers.collect(), rng)
}

fn with_weights(shapes: Vec<(usize, [Axis; 2], bool)>, rng: &mut Rng) -> Network {
    let mut inputs = 3;
    let layers = shapes.into_iter().map(|(outputs, [rows, columns], relu)| {
        // This scale keeps activations near 1 through ReLU layers, so that one absolute tolerance serves all.
        let scale = (if relu { 24.0 } else { 12.0 } / (inputs * rows.kernel * columns.kernel) as f32).sqrt();
        let dim = (outputs, std::mem::replace(&mut inputs, outputs), rows.kernel, columns.kernel);
        let weights = Array4::from_shape_simple_fn(dim, || (rng.f32() - 0.5) * scale);
        let bias = (0..outputs).map(|_| (rng.f32() - 0.5) * 0.5).collect();
        Conv { weights, bias, rows, columns, relu }
    });
    Network { mean: [122.782, 117.001, 104.298], layers: layers.collect() }
}

/// An image of noise with its plan.
pub struct Case {
    bytes: Vec<u8>,
    plan: Plan,
}

impl Case {
    /// The same arguments give the same pixels.
    pub fn new(width: usize, height: usize, upsample: usize) -> Self {
        Self::with_pyramid(Size::new(width, height), upsample, Pyramid::default())
    }

    /// As [`Case::new`], for another pyramid.
    pub fn with_pyramid(size: Size, upsample: usize, pyramid: Pyramid) -> Self {
        let mut bytes = vec![0; size.area() * 3];
        Rng::with_seed(size.area() as u64).fill(&mut bytes);
        // Flat patches put upsampled values on the edge of truncation, where the order of operations shows.
        bytes.chunks_mut(size.width * 3).for_each(|row| row[..size.width / 4 * 3].fill(201));
        Self { bytes, plan: Plan::new(size, upsample, pyramid) }
    }

    /// A small image of any size, upsampling and pyramid.
    pub fn any(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let upsample = rng.usize(0..3);
        let size = Size::new(rng.usize(1..100 >> upsample), rng.usize(1..60 >> upsample));
        let pyramid = Pyramid { steps: rng.usize(4..9), padding: rng.usize(0..12), outer_padding: rng.usize(0..14) };
        Self::with_pyramid(size, upsample, pyramid)
    }

    /// What a backend takes.
    pub fn job(&self) -> Job<'_> {
        Job { pixels: Pixels::rgb(&self.bytes, self.plan.sizes[0]).expect("made to fit"), plan: &self.plan }
    }
}

/// The whole score map of each case, run as one batch. Panics unless every cell is reported exactly once.
pub fn score_maps(backend: &dyn Backend, network: &Network, cases: &[Case]) -> Vec<Array3<f32>> {
    let jobs: Vec<Job<'_>> = cases.iter().map(Case::job).collect();
    let results = backend.run(&jobs, f32::NEG_INFINITY).expect("the backend runs");
    assert_eq!(results.len(), cases.len());
    let map = |(case, cells): (&Case, Vec<Candidate>)| {
        let size = network.output(case.plan.canvas);
        let mut map = Array3::from_elem((network.outputs(), size.height, size.width), f32::NAN);
        assert_eq!(cells.len(), map.len(), "cells reported for {:?}", case.plan.sizes);
        for cell in cells {
            map[[cell.channel as usize, cell.y as usize, cell.x as usize]] = cell.score;
        }
        assert!(map.iter().all(|score| score.is_finite()), "a cell of {:?} is missing", case.plan.sizes);
        map
    };
    cases.iter().zip(results).map(map).collect()
}

/// Panics unless each score of each named backend is within its tolerance of the reference's.
pub fn assert_agree(backends: &[(&str, &dyn Backend, f32)], network: &Network, cases: &[Case]) {
    let expected: Vec<_> = cases.iter().map(|case| reference::scores(network, case.job())).collect();
    let shapes: Vec<_> = network.layers.iter().map(|layer| (layer.outputs(), layer.rows, layer.columns)).collect();
    for &(name, backend, tolerance) in backends {
        for ((map, expected), case) in score_maps(backend, network, cases).iter().zip(&expected).zip(cases) {
            for ((at, want), got) in expected.indexed_iter().zip(map) {
                let sizes = &case.plan.sizes;
                assert!(
                    (got - want).abs() <= tolerance,
                    "{name}: {got}, not {want}, at {at:?} of {sizes:?}; {shapes:?}"
                );
            }
        }
    }
}
