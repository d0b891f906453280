//! The first steps of a schedule that can compute the top of a map before the rest of it is there.

use faceloc_gpu::{Geometry, Resize};
use faceloc_tensor::{Axis, Map};

use super::chooser::{Buffer, Step};
use crate::program::ops::Operation;

/// Maps that are smaller than the first by more than this factor hardly fill a card. A part of one
/// takes about as long as all of it.
const MOST_STRIDE: usize = 4;

/// For each of those steps, the windows that its layers slide down their maps.
pub struct HeadStart(Vec<Vec<Axis>>);

impl HeadStart {
    /// Takes the steps from the first on, for as long as each reads only the result of the last,
    /// and that is large.
    pub fn new(
        steps: &[Step<Box<dyn Operation>>],
        buffers: &[Buffer],
        geometry: &Geometry,
    ) -> Self {
        let mut latest = 0;
        let mut stride = 1;
        let windows_of_next = |step: &Step<Box<dyn Operation>>| {
            let Step::Compute(step) = step else {
                return None;
            };
            if step.inputs != [latest] || stride > MOST_STRIDE || !step.kernel.takes_any_rows() {
                return None;
            }
            let windows = windows(geometry, buffers[latest].map, buffers[step.output].map)?;
            latest = step.output;
            stride *= windows.iter().map(|axis| axis.stride).product::<usize>();
            Some(windows)
        };
        Self(steps.iter().map_while(windows_of_next).collect())
    }

    /// How many rows each of the steps can make from the `ready` first rows of the first map.
    pub fn rows(&self, mut ready: usize) -> Vec<usize> {
        let whole_windows = |rows: usize, axis: &Axis| {
            (rows + axis.pad + axis.stride).saturating_sub(axis.kernel) / axis.stride
        };
        let after_step = |windows: &Vec<Axis>| {
            ready = windows.iter().fold(ready, whole_windows);
            ready
        };
        self.0.iter().map(after_step).collect()
    }
}

/// The windows of the layers that lead from one map to another, unless one of them has none.
fn windows(geometry: &Geometry, from: Map, mut to: Map) -> Option<Vec<Axis>> {
    let mut windows = Vec::new();
    while to != from {
        let (Resize::Window { rows, .. }, inputs) = &geometry.layers()[to.0 - 1] else {
            return None;
        };
        windows.insert(0, *rows);
        to = inputs[0];
    }
    Some(windows)
}
