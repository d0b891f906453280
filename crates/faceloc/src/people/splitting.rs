//! Splits a group that is two people.
//!
//! A few faces that look like both can let one label spread over two people, early in a vote. Such
//! a group is longest along the line from one person to the other. So it is cut across its longest
//! axis, and the halves stay apart if their faces are far from each other.

use super::groups::Group;
use super::middle::{Middle, dot};
use super::tiles::Faces;

/// A half with fewer faces than this is no person of its own.
const LEAST_HALF: usize = 3;

/// The rounds in which the longest axis is found, and those in which faces then change sides.
const AXIS_ROUNDS: usize = 8;
const SIDE_ROUNDS: usize = 3;

/// Splits each group until no halves are further apart than `limit`. That is a Euclidean distance,
/// and is compared with the root mean square over all pairs.
pub fn split_all(faces: Faces<'_>, mut open: Vec<Group>, limit: f32) -> Vec<Group> {
    let mut whole = Vec::with_capacity(open.len());
    while let Some(group) = open.pop() {
        match halves(faces, &group) {
            Some(halves) if mean_square(faces, &halves) > f64::from(limit).powi(2) => {
                open.extend(halves)
            }
            _ => whole.push(group),
        }
    }
    whole
}

fn halves(faces: Faces<'_>, group: &[usize]) -> Option<[Group; 2]> {
    if group.len() < 2 * LEAST_HALF {
        return None;
    }
    let mean = Middle::of(faces, group).mean();
    let mut halves = cut(faces, group, &mean, &longest_axis(faces, group, &mean))?;
    for _ in 0..SIDE_ROUNDS {
        let [first, second] = halves.each_ref().map(|half| Middle::of(faces, half).mean());
        let pairs = first.iter().zip(&second);
        let (halfway, axis): (Vec<f32>, Vec<f32>) =
            pairs.map(|(a, b)| ((a + b) / 2.0, a - b)).unzip();
        halves = cut(faces, group, &halfway, &axis)?;
    }
    halves
        .iter()
        .all(|half| half.len() >= LEAST_HALF)
        .then_some(halves)
}

/// The faces on each side of the plane through `point` that is square to `axis`, if both have some.
fn cut(faces: Faces<'_>, group: &[usize], point: &[f32], axis: &[f32]) -> Option<[Group; 2]> {
    let border = dot(point, axis);
    let is_beyond = |&&face: &&usize| dot(faces[face], axis) > border;
    let halves: [Group; 2] = group.iter().partition(is_beyond).into();
    halves.iter().all(|half| !half.is_empty()).then_some(halves)
}

/// The first principal axis, by power iteration.
fn longest_axis(faces: Faces<'_>, group: &[usize], mean: &[f32]) -> Vec<f32> {
    let offset_of = |face: usize| {
        faces[face]
            .iter()
            .zip(mean)
            .map(|(value, mean)| value - mean)
    };
    let mut axis: Vec<f32> = offset_of(group[0]).collect();
    for _ in 0..AXIS_ROUNDS {
        let length = dot(&axis, &axis).sqrt().max(f64::MIN_POSITIVE);
        let of_mean = dot(mean, &axis);
        let mut next = vec![0.0; axis.len()];
        for &face in group {
            let along = ((dot(faces[face], &axis) - of_mean) / length) as f32;
            for (sum, offset) in next.iter_mut().zip(offset_of(face)) {
                *sum += along * offset;
            }
        }
        axis = next;
    }
    axis
}

/// The mean of the squared distances between the faces of one half and those of the other.
fn mean_square(faces: Faces<'_>, halves: &[Group; 2]) -> f64 {
    let squared_length = |half: &Group| {
        let squares = half.iter().map(|&face| dot(faces[face], faces[face]));
        squares.sum::<f64>() / half.len() as f64
    };
    let [first, second] = halves.each_ref().map(|half| Middle::of(faces, half).mean());
    halves.iter().map(squared_length).sum::<f64>() - 2.0 * dot(&first, &second)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes_after_splitting(places: &[f32]) -> Vec<usize> {
        let faces: Vec<&[f32]> = places.chunks(1).collect();
        let groups = split_all(&faces, vec![(0..faces.len()).collect()], 0.5);
        let mut sizes: Vec<usize> = groups.iter().map(Vec::len).collect();
        sizes.sort_unstable();
        sizes
    }

    #[test]
    fn people_who_are_far_apart_are_split_however_many_they_are() {
        let three = [vec![0.0; 9], vec![0.7; 3], vec![1.5; 4]].concat();
        assert_eq!(sizes_after_splitting(&three), [3, 4, 9]);
    }

    #[test]
    fn near_halves_and_equal_faces_stay_together() {
        assert_eq!(sizes_after_splitting(&[0.0, 0.0, 0.1, 0.4, 0.4, 0.5]), [6]);
        assert_eq!(sizes_after_splitting(&[0.3; 8]), [8]);
    }
}
