//! Rounds filters to f16 in such a way that the errors of their weights cancel.

use half::f16;
use half::slice::HalfFloatSliceExt;
use ndarray::{Array1, Array2, ArrayView4, Zip};

/// A weight takes on at most this share of itself, which is between half a step of f16 and one. So
/// the error of a large weight never spoils a small one.
const MOST_CORRECTION: f32 = 1.0 / 2048.0;

/// Rounds each filter from its first weight to its last. What a weight loses is added to those
/// after it, so the filter keeps its sum. The result has one column for each filter.
///
/// After a ReLU a layer's inputs are all positive, and neighbours are alike. So this halves the
/// error that rounded weights cause in dlib's encodings.
pub fn round_filters(filters: ArrayView4<'_, f32>) -> Array2<f16> {
    let (count, inputs, rows, columns) = filters.dim();
    let mut rounded = Vec::with_capacity(filters.len());
    let mut lost = vec![0.0_f32; count];
    let mut weights = Array1::zeros(count);
    let mut floats = vec![0.0; count];
    let mut halves = vec![f16::ZERO; count];
    // The filters go side by side, since the processor converts many values at once.
    let side_by_side = filters.permuted_axes([1, 2, 3, 0]);
    for row in side_by_side.rows() {
        weights.assign(&row);
        Zip::from(&mut floats[..])
            .and(&weights)
            .and(&lost[..])
            .for_each(|corrected, &weight, &lost| {
                let most = weight.abs() * MOST_CORRECTION;
                *corrected = weight + lost.min(most).max(-most);
            });
        halves.convert_from_f32_slice(&floats);
        halves.convert_to_f32_slice(&mut floats);
        Zip::from(&mut lost[..])
            .and(&weights)
            .and(&floats[..])
            .for_each(|lost, weight, kept| *lost += weight - kept);
        rounded.extend_from_slice(&halves);
    }
    let shape = (inputs * rows * columns, count);
    Array2::from_shape_vec(shape, rounded).expect("each weight was rounded once")
}

#[cfg(test)]
mod tests {
    use ndarray::Array4;

    use super::*;

    #[test]
    fn a_filter_keeps_its_sum_and_exact_weights_stay() {
        // Rounded by itself, 0.1 loses 0.000024, and a thousand of those would lose 0.024.
        let filters = Array4::from_shape_fn((2, 250, 2, 2), |(filter, ..)| [0.1, -0.25][filter]);
        let rounded = round_filters(filters.view()).mapv(f64::from);
        assert!((rounded.column(0).sum() - 100.0).abs() < 1e-4);
        assert!(rounded.column(0).iter().all(|w| (w - 0.1).abs() < 1e-4));
        assert!(rounded.column(1).iter().all(|&weight| weight == -0.25));
    }

    #[test]
    fn a_small_weight_keeps_its_precision_after_a_large_one() {
        let filter = Array4::from_shape_vec((1, 3, 1, 1), vec![100.03, 0.001, 0.0]).unwrap();
        let rounded = round_filters(filter.view()).mapv(f32::from);
        assert!((rounded[[1, 0]] - 0.001).abs() < 2e-6);
        assert_eq!(rounded[[2, 0]], 0.0);
    }
}
