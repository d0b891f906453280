//! Doubles both sides of a map, by repeating each cell.

use super::interface::{Kernel, MapKernel, WholeMap};

pub fn general() -> Kernel {
    Kernel::Map(Box::new(Doubling))
}

struct Doubling;

impl MapKernel for Doubling {
    fn run(
        &self,
        inputs: &[WholeMap<'_>],
        y: usize,
        first: usize,
        output: &mut [f32],
        step: usize,
    ) {
        let row = inputs[0].row(y / 2);
        for (x, pixel) in (first..).zip(output.chunks_exact_mut(step)) {
            pixel.copy_from_slice(&row[x / 2 * step..][..step]);
        }
    }
}
