//! The default tolerance for sorting so many faces.
//!
//! Each face is one more chance for a stranger to come within the tolerance of another. With SFace
//! and 30,000 faces, each would have four such neighbours, and they would join into large groups.
//! So the tolerance falls as the faces grow in number, unless their strangers are far enough apart.

use super::hash::hash_pair;
use super::tiles::Faces;
use crate::comparison::Comparison;

/// An encoder's own tolerance is for up to this many faces.
const USUAL_FACES: f64 = 1000.0;

/// The tolerance falls by at most this much each time that the faces double.
const STEP_FOR_A_DOUBLING: f64 = 0.02;

/// So many pairs are measured to see how far apart strangers are.
const PAIRS_SAMPLED: u32 = 20_000;

/// The shares of a normal distribution that lie below so many standard deviations.
const LOWER_QUANTILE: (f64, f64) = (0.9, 1.282);
const UPPER_QUANTILE: (f64, f64) = (0.99, 2.326);

/// Strangers come near each other more often than a normal distribution has it, by about this many
/// standard deviations.
const HEAVY_TAIL: f64 = 0.4;

pub fn for_sorting(faces: Faces<'_>, comparison: Comparison) -> f32 {
    let usual = f64::from(comparison.grouping_tolerance);
    let count = faces.len() as f64;
    if count <= USUAL_FACES {
        return comparison.grouping_tolerance;
    }
    let strictest = usual - STEP_FOR_A_DOUBLING * (count / USUAL_FACES).log2();
    nearest_stranger(faces, comparison).clamp(strictest, usual) as f32
}

/// About how near a face's nearest stranger can be expected. Only the furthest pairs are looked at,
/// since those are strangers even where most faces are of a few people.
fn nearest_stranger(faces: Faces<'_>, comparison: Comparison) -> f64 {
    let any_face = |pair, side| faces[hash_pair(pair, side) as usize % faces.len()];
    let measure = |pair| {
        let metric = comparison.metric;
        metric.distance(any_face(pair, 0), any_face(pair, 1))
    };
    let mut distances: Vec<f64> = (0..PAIRS_SAMPLED).map(measure).collect();
    distances.sort_by(f64::total_cmp);

    let below_share = |share: f64| distances[(share * distances.len() as f64) as usize];
    let (lower_share, lower_deviations) = LOWER_QUANTILE;
    let (upper_share, upper_deviations) = UPPER_QUANTILE;
    let gap = below_share(upper_share) - below_share(lower_share);
    let deviation = gap / (upper_deviations - lower_deviations);
    let mean = below_share(lower_share) - lower_deviations * deviation;

    let deviations_to_the_nearest = (2.0 * (faces.len() as f64).ln()).sqrt() + HEAVY_TAIL;
    mean - deviations_to_the_nearest * deviation
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tolerance_of_strangers(count: u32, numbers: u32) -> f32 {
        let face = |face| {
            let value = |place| hash_pair(face, place) as i32 as f32;
            let squares: f32 = (0..numbers).map(|place| value(place).powi(2)).sum();
            (0..numbers)
                .map(|place| value(place) / squares.sqrt())
                .collect()
        };
        let faces: Vec<Vec<f32>> = (0..count).map(face).collect();
        let faces: Vec<&[f32]> = faces.iter().map(Vec::as_slice).collect();
        for_sorting(&faces, Comparison::OF_EMBEDDINGS)
    }

    #[test]
    fn the_tolerance_falls_only_for_many_faces_whose_strangers_come_near() {
        assert_eq!(tolerance_of_strangers(1000, 32), 0.55);
        assert_eq!(tolerance_of_strangers(8000, 32), 0.49);
        assert_eq!(tolerance_of_strangers(8000, 512), 0.55);
    }
}
