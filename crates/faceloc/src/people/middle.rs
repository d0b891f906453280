//! The mean of a group's faces.

use super::tiles::Faces;
use crate::comparison::Metric;

/// The sum of some faces' numbers.
#[derive(Clone)]
pub struct Middle {
    sums: Vec<f64>,
    /// How many faces there are.
    pub size: usize,
}

impl Middle {
    /// `group` has the places of at least one of the faces.
    pub fn of(faces: Faces<'_>, group: &[usize]) -> Self {
        let mut sums = vec![0.0; faces[group[0]].len()];
        for &face in group {
            for (sum, &value) in sums.iter_mut().zip(faces[face]) {
                *sum += f64::from(value);
            }
        }
        let size = group.len();
        Self { sums, size }
    }

    /// The middle of the others, if `face` is one of several.
    pub fn without(&self, face: &[f32]) -> Self {
        let sums = self.sums.iter().zip(face);
        Self {
            sums: sums.map(|(sum, &value)| sum - f64::from(value)).collect(),
            size: self.size - 1,
        }
    }

    pub fn mean(&self) -> Vec<f32> {
        self.divided_by(self.size as f64)
    }

    /// The face that is typical of the group. That of embeddings has length 1, as they have.
    pub fn typical_face(&self, metric: Metric) -> Vec<f32> {
        if metric == Metric::Euclidean {
            return self.mean();
        }
        let squares: f64 = self.sums.iter().map(|sum| sum * sum).sum();
        self.divided_by(squares.sqrt().max(f64::MIN_POSITIVE))
    }

    fn divided_by(&self, divisor: f64) -> Vec<f32> {
        self.sums.iter().map(|sum| (sum / divisor) as f32).collect()
    }
}

pub fn dot(first: &[f32], second: &[f32]) -> f64 {
    let pairs = first.iter().zip(second);
    pairs.map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}
