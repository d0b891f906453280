//! The sum of two maps, whose shapes may differ as they do in dlib's residual networks.

use ndarray::{Array3, ArrayView3};

/// Where one map has fewer channels, rows or columns than the other, it counts as zero.
pub fn reference(
    first: ArrayView3<'_, f32>,
    second: ArrayView3<'_, f32>,
    relu: bool,
) -> Array3<f32> {
    let shape: [usize; 3] =
        std::array::from_fn(|axis| first.shape()[axis].max(second.shape()[axis]));
    Array3::from_shape_fn(shape, |at| {
        let sum = first.get(at).unwrap_or(&0.0) + second.get(at).unwrap_or(&0.0);
        if relu { sum.max(0.0) } else { sum }
    })
}
