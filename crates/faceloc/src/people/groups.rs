//! Groups of faces as wholes: which faces do not belong in theirs, and which groups are one.
//!
//! A vote looks only at neighbours. It lets a chain of strangers grow into a group, and leaves out
//! a face that is like a person on the whole but near none of their faces, as profiles often are.

use super::nearest;
use super::tiles::Faces;
use super::workers::Workers;
use crate::comparison::Metric;
use crate::error::Error;

/// A group takes in others only if it has this many faces, and so many times as many as they have.
const LEAST_TAKING_SIZE: usize = 3;
const TAKING_RATIO: usize = 2;

/// The middles of two groups may be this many times as far apart as two neighbours.
const REACH_OF_MIDDLES: f64 = 1.05;

/// The places of some faces in their list.
pub type Group = Vec<usize>;

/// The faces with each label, in the order of the labels.
pub fn by_label(labels: &[u32]) -> Vec<Group> {
    let mut groups = Vec::new();
    for (face, &label) in labels.iter().enumerate() {
        groups.resize_with(groups.len().max(label as usize + 1), Group::new);
        groups[label as usize].push(face);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

/// The label of each face, which is the place of its group.
pub fn labels_of(groups: &[Group]) -> Vec<u32> {
    let mut labels = vec![0; groups.iter().map(Vec::len).sum()];
    for (label, group) in (0..).zip(groups) {
        for &face in group {
            labels[face] = label;
        }
    }
    labels
}

/// Makes each face a group of its own that is, on average, further than `limit` from the rest of its
/// group. `limit` is a Euclidean distance, and the average is that of the squares.
pub fn without_outliers(faces: Faces<'_>, groups: Vec<Group>, limit: f32) -> Vec<Group> {
    let mut result = Vec::with_capacity(groups.len());
    for group in groups {
        let middle = mean_of(faces, &group);
        let squared_offset = |face: usize| Metric::Euclidean.distance(faces[face], &middle).powi(2);
        let spread: f64 = group.iter().map(|&face| squared_offset(face)).sum();
        let count = group.len() as f64;
        let belongs = |&&face: &&usize| {
            let squares_to_the_rest = count * squared_offset(face) + spread;
            group.len() == 1 || squares_to_the_rest <= (count - 1.0) * f64::from(limit).powi(2)
        };
        let (members, outliers): (Group, Group) = group.iter().partition(belongs);
        if !members.is_empty() {
            result.push(members);
        }
        result.extend(outliers.into_iter().map(|face| vec![face]));
    }
    result
}

/// The size of a group of embeddings, and the direction in which they point on average.
pub struct Middle {
    size: usize,
    direction: Vec<f32>,
}

impl Middle {
    pub fn of(faces: Faces<'_>, group: &[usize]) -> Self {
        let mut direction = mean_of(faces, group);
        let length = direction.iter().map(|value| value * value).sum::<f32>();
        for value in &mut direction {
            *value /= length.sqrt().max(f32::MIN_POSITIVE);
        }
        Self {
            size: group.len(),
            direction,
        }
    }
}

/// For each of some groups, the place of the much larger one among `others` that it belongs to, if
/// there is one. `tolerance` is that of neighbours, as 1 − cosine.
pub fn larger_groups_for(
    groups: &[Middle],
    others: &[Middle],
    tolerance: f32,
    workers: &mut Workers<'_>,
) -> Result<Vec<Option<usize>>, Error> {
    let is_large = |&other: &usize| others[other].size >= LEAST_TAKING_SIZE;
    let large: Vec<usize> = (0..others.len()).filter(is_large).collect();
    let ours: Vec<&[f32]> = groups.iter().map(|it| &it.direction[..]).collect();
    let theirs: Vec<&[f32]> = large.iter().map(|&it| &others[it].direction[..]).collect();

    let is_much_larger =
        |group: usize, other: usize| TAKING_RATIO * groups[group].size <= others[large[other]].size;
    let nearest = nearest::find(&ours, &theirs, is_much_larger, workers)?;
    let reach = REACH_OF_MIDDLES * f64::from(tolerance);
    let if_within_reach = |(direction, other): (&&[f32], Option<usize>)| {
        let other = other?;
        (Metric::Cosine.distance(direction, theirs[other]) <= reach).then_some(large[other])
    };
    Ok(ours.iter().zip(nearest).map(if_within_reach).collect())
}

/// Adds each group of embeddings to the much larger one that it belongs to, if there is one.
pub fn with_small_ones_joined(
    faces: Faces<'_>,
    mut groups: Vec<Group>,
    tolerance: f32,
    workers: &mut Workers<'_>,
) -> Result<Vec<Group>, Error> {
    // The smallest come first, so a group has taken in others before it moves on with them.
    groups.sort_by_key(Vec::len);
    let middles: Vec<Middle> = groups.iter().map(|it| Middle::of(faces, it)).collect();
    let targets = larger_groups_for(&middles, &middles, tolerance, workers)?;
    for (group, target) in targets.into_iter().enumerate() {
        if let Some(target) = target {
            let members = std::mem::take(&mut groups[group]);
            groups[target].extend(members);
        }
    }
    groups.retain(|group| !group.is_empty());
    Ok(groups)
}

fn mean_of(faces: Faces<'_>, group: &[usize]) -> Vec<f32> {
    let mut sums = vec![0.0; faces[group[0]].len()];
    for &face in group {
        for (sum, &value) in sums.iter_mut().zip(faces[face]) {
            *sum += f64::from(value);
        }
    }
    let mean = |sum: f64| (sum / group.len() as f64) as f32;
    sums.into_iter().map(mean).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_face_that_is_far_from_most_of_its_group_leaves_it() {
        let faces: [&[f32]; 5] = [&[0.0], &[0.1], &[0.0], &[0.2], &[1.2]];
        let groups = without_outliers(&faces, vec![vec![0, 1, 2, 3, 4]], 1.0);
        assert_eq!(groups, [vec![0, 1, 2, 3], vec![4]]);
    }

    #[test]
    fn a_small_group_joins_a_large_one_but_two_large_ones_stay_apart() {
        let faces: Vec<&[f32]> = vec![&[1.0, 0.0]; 8];
        let groups = vec![vec![0, 1, 2, 3], vec![4, 5, 6], vec![7]];
        let joined = with_small_ones_joined(&faces, groups, 0.1, &mut Workers::new(1, &mut |_| {}));
        assert_eq!(joined.unwrap(), [vec![4, 5, 6, 7], vec![0, 1, 2, 3]]);
    }
}
