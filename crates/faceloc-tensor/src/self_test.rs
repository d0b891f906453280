//! The small image on which kernels are tested before they are trusted, and the comparison of their
//! results.

use crate::{Cells, Graph, Layout, Plan, Pyramid, Size};

/// The test's image has this size, or the first of its doublings for which every map has a cell.
const SMALLEST_IMAGE: Size = Size::new(14, 8);
const MOST_DOUBLINGS: usize = 7;

/// Three bytes for each pixel of an image.
pub fn noise(size: Size) -> Vec<u8> {
    (0..3 * size.area())
        .map(|at| (at * at / 7 + at * 37) as u8)
        .collect()
}

/// The plan for the test's image, which is upsampled and has several levels so that every kernel
/// takes part. There is none for a graph that needs a very large image.
pub fn plan(graph: &Graph) -> Option<Plan> {
    let Size { width, height } = SMALLEST_IMAGE;
    let mut sizes = (0..=MOST_DOUBLINGS).map(|times| Size::new(width << times, height << times));
    sizes.find_map(|size| plan_with_cells(graph, size, 1))
}

/// The plan for an image, if every map of the graph has a cell in it.
pub fn plan_with_cells(graph: &Graph, size: Size, upsample: usize) -> Option<Plan> {
    let plan = match graph.input().layout {
        Layout::Pyramid => Plan::new(size, upsample, Pyramid::default()),
        Layout::Padded { multiple } => Plan::quartered(size, upsample, multiple, size.width),
        Layout::Chip { size: chip } => Plan::chip(chip),
    };
    let has_cells = graph.sizes(plan.canvas).iter().all(|map| map.area() > 0);
    has_cells.then_some(plan)
}

/// Each cell's score and details, in an order that does not depend on the runtime.
pub fn values(cells: &Cells) -> Vec<f32> {
    let mut values = Vec::new();
    for (cell, details) in cells.sorted() {
        values.push(cell.score);
        values.extend(details);
    }
    values
}

/// Says what is wrong, unless each value is near the expected one. The `tolerance` is a share of
/// the largest of those, or of 1 if that is more.
pub fn compare(found: &Cells, expected: &Cells, tolerance: f32) -> Result<(), String> {
    let found = values(found);
    let expected = values(expected);
    if found.len() != expected.len() {
        return Err(format!(
            "{} scores came back, not {}",
            found.len(),
            expected.len()
        ));
    }
    let largest = expected
        .iter()
        .fold(1.0f32, |largest, value| largest.max(value.abs()));
    for (got, want) in found.into_iter().zip(expected) {
        let is_close = (got - want).abs() <= largest * tolerance;
        if !is_close {
            return Err(format!("a score is {got}, not {want}"));
        }
    }
    Ok(())
}
