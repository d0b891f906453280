//! Doubles both sides of a map, by repeating each cell.

use ndarray::{Array3, ArrayView3};

use crate::size::Size;

pub fn output(input: Size) -> Size {
    Size::new(2 * input.width, 2 * input.height)
}

pub fn reference(input: ArrayView3<'_, f32>) -> Array3<f32> {
    let (channels, height, width) = input.dim();
    Array3::from_shape_fn((channels, 2 * height, 2 * width), |(channel, y, x)| {
        input[[channel, y / 2, x / 2]]
    })
}
