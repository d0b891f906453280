//! Compares a program with the reference, element by element.

use ndarray::Array3;

use super::case::Case;
use crate::{Cells, Graph, Job, Program, RunOptions, reference};

/// For each case, what [`reference::heads`] would give, from one batch. Panics unless every cell is
/// reported once.
pub fn score_maps(program: &dyn Program, graph: &Graph, cases: &[Case]) -> Vec<Vec<Array3<f32>>> {
    let jobs: Vec<Job<'_>> = cases.iter().map(Case::job).collect();
    let results = program
        .run(&jobs, RunOptions::ALL_CELLS)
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
    for first in graph.input().sizes(job.plan) {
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
        for (channel, &value) in details.iter().enumerate() {
            map[[first_detail + channel, y, x]] = value;
        }
    }
    assert!(
        maps.iter().flatten().all(|value| value.is_finite()),
        "a cell of {:?} is missing",
        job.plan.sizes
    );
    maps
}

/// Panics unless each score and detail of each named program is within its tolerance of the
/// reference's.
pub fn assert_agree(programs: &[(&str, &dyn Program, f32)], graph: &Graph, cases: &[Case]) {
    let expected: Vec<_> = cases
        .iter()
        .map(|case| reference::heads(graph, case.job()))
        .collect();
    for &(name, program, tolerance) in programs {
        let results = score_maps(program, graph, cases);
        for ((maps, expected), case) in results.iter().zip(&expected).zip(cases) {
            if let Some(difference) = first_difference(maps, expected, tolerance) {
                panic!(
                    "{name}: {difference} of {:?}\n{graph}",
                    case.job().plan.sizes
                );
            }
        }
    }
}

/// Describes the first value that is further than `tolerance` from the expected one.
fn first_difference(
    maps: &[Array3<f32>],
    expected: &[Array3<f32>],
    tolerance: f32,
) -> Option<String> {
    for (index, (map, expected)) in maps.iter().zip(expected).enumerate() {
        for ((at, want), got) in expected.indexed_iter().zip(map) {
            let is_close = (got - want).abs() <= tolerance;
            if !is_close {
                return Some(format!("{got}, not {want}, at {at:?} of head map {index}"));
            }
        }
    }
    None
}

/// Panics unless a threshold that about one cell in `one_in` passes gives those very cells, with
/// the same values.
pub fn assert_thresholds(program: &dyn Program, case: &Case, one_in: usize) {
    let listed = |threshold: f32| {
        let cells = program
            .run(&[case.job()], RunOptions::above(threshold))
            .expect("the program runs")
            .remove(0);
        let sorted = cells.sorted().into_iter();
        sorted
            .map(|(cell, details)| (cell, details.to_vec()))
            .collect::<Vec<_>>()
    };
    let mut expected = listed(f32::NEG_INFINITY);
    let mut scores: Vec<f32> = expected.iter().map(|(cell, _)| cell.score).collect();
    scores.sort_by(|a, b| b.total_cmp(a));
    let threshold = scores[scores.len() / one_in];
    expected.retain(|(cell, _)| cell.score > threshold);
    assert!(!expected.is_empty() && listed(threshold) == expected);
}
