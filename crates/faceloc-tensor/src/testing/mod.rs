//! Seeded graphs and images, and the element-by-element comparison of a program with the reference.

mod case;
mod chains;
mod graphs;
mod residual;

pub use case::Case;
pub use chains::{FACE, Shape, VEHICLE, any_network, network};
use fastrand::Rng;
pub use graphs::{any_graph, separable_graph};
use ndarray::{Array3, Array4};
pub use residual::{ENCODER, Stage, residual_graph};

use crate::{Axis, Cells, Conv, Graph, Job, Program, reference};

fn random_conv(
    inputs: usize,
    outputs: usize,
    [rows, columns]: [Axis; 2],
    relu: bool,
    rng: &mut Rng,
) -> Conv {
    // This scale keeps activations near 1 through ReLU layers, so that one absolute tolerance serves all.
    let scale =
        (if relu { 24.0 } else { 12.0 } / (inputs * rows.kernel * columns.kernel) as f32).sqrt();
    let dim = (outputs, inputs, rows.kernel, columns.kernel);
    let weights = Array4::from_shape_simple_fn(dim, || (rng.f32() - 0.5) * scale);
    let bias = (0..outputs).map(|_| (rng.f32() - 0.5) * 0.5).collect();
    Conv {
        weights,
        bias,
        rows,
        columns,
        relu,
    }
}

/// For each case, what [`reference::heads`] would give, from one batch. Panics unless every cell is reported once.
pub fn score_maps(program: &dyn Program, graph: &Graph, cases: &[Case]) -> Vec<Vec<Array3<f32>>> {
    let jobs: Vec<Job<'_>> = cases.iter().map(Case::job).collect();
    let results = program
        .run(&jobs, f32::NEG_INFINITY)
        .expect("the program runs");
    assert_eq!(results.len(), cases.len());
    jobs.into_iter()
        .zip(&results)
        .map(|(job, cells)| as_maps(graph, job, cells))
        .collect()
}

fn as_maps(graph: &Graph, job: Job<'_>, cells: &Cells) -> Vec<Array3<f32>> {
    let mut maps = Vec::new();
    let mut scores = 0;
    for first in graph.input.sizes(job.plan) {
        let sizes = graph.sizes(first);
        for head in graph.heads() {
            let size = sizes[head.from.0];
            let channels = graph.score_channels(head);
            maps.push(Array3::from_elem(
                (channels + head.detail_channels(), size.height, size.width),
                f32::NAN,
            ));
            scores += channels * size.area();
        }
    }
    assert_eq!(
        cells.len(),
        scores,
        "cells reported for {:?}",
        job.plan.sizes
    );
    for (cell, details) in cells.iter() {
        let map = &mut maps[usize::from(cell.level) * graph.heads().len() + usize::from(cell.head)];
        let y = cell.y as usize;
        let x = cell.x as usize;
        let first_detail = map.dim().0 - details.len();
        map[[cell.channel.into(), y, x]] = cell.score;
        details
            .iter()
            .enumerate()
            .for_each(|(channel, &value)| map[[first_detail + channel, y, x]] = value);
    }
    assert!(
        maps.iter().flatten().all(|value| value.is_finite()),
        "a cell of {:?} is missing",
        job.plan.sizes
    );
    maps
}

/// Panics unless each score and detail of each named program is within its tolerance of the reference's.
pub fn assert_agree(programs: &[(&str, &dyn Program, f32)], graph: &Graph, cases: &[Case]) {
    let expected: Vec<_> = cases
        .iter()
        .map(|case| reference::heads(graph, case.job()))
        .collect();
    for &(name, program, tolerance) in programs {
        for ((maps, expected), case) in score_maps(program, graph, cases)
            .iter()
            .zip(&expected)
            .zip(cases)
        {
            for (index, (map, expected)) in maps.iter().zip(expected).enumerate() {
                for ((at, want), got) in expected.indexed_iter().zip(map) {
                    let sizes = &case.job().plan.sizes;
                    assert!(
                        (got - want).abs() <= tolerance,
                        "{name}: {got}, not {want}, at {at:?} of head map {index} of {sizes:?}\n{graph}"
                    );
                }
            }
        }
    }
}

/// Panics unless a threshold that about one cell in `one_in` passes gives those very cells, with the same values.
pub fn assert_thresholds(program: &dyn Program, case: &Case, one_in: usize) {
    let listed = |threshold: f32| {
        let cells = program
            .run(&[case.job()], threshold)
            .expect("the program runs")
            .remove(0);
        let mut listed: Vec<_> = cells
            .iter()
            .map(|(cell, details)| (cell, details.to_vec()))
            .collect();
        listed.sort_by_key(|(cell, _)| cell.place());
        listed
    };
    let mut expected = listed(f32::NEG_INFINITY);
    let mut scores: Vec<f32> = expected.iter().map(|(cell, _)| cell.score).collect();
    scores.sort_by(|a, b| b.total_cmp(a));
    let threshold = scores[scores.len() / one_in];
    expected.retain(|(cell, _)| cell.score > threshold);
    assert!(!expected.is_empty() && listed(threshold) == expected);
}
