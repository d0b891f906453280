//! Groups of faces as wholes: which faces do not belong in theirs, and which groups are one.
//!
//! A vote looks only at neighbours. It lets a chain of strangers grow into a group, and leaves out
//! a face that is like a person on the whole but near none of their faces, as profiles often are.

use super::middle::{Middle, dot};
use super::nearest;
use super::tiles::{BLOCK_SIZE, Faces};
use super::workers::Workers;
use crate::comparison::Metric;
use crate::error::Error;

/// A group takes in others only if it has this many faces, and so many times as many as they have.
const LEAST_TAKING_SIZE: usize = 3;
const TAKING_RATIO: usize = 2;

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

/// Makes each face a group of its own that is further than `reach` from the typical face of the
/// rest of its group.
pub fn without_outliers(
    faces: Faces<'_>,
    groups: Vec<Group>,
    metric: Metric,
    reach: f64,
) -> Vec<Group> {
    let mut result = Vec::with_capacity(groups.len());
    for group in groups {
        let middle = Middle::of(faces, &group);
        let distance_to_the_rest =
            |face: &[f32]| metric.distance(face, &middle.without(face).typical_face(metric));
        let belongs =
            |&&face: &&usize| group.len() == 1 || distance_to_the_rest(faces[face]) <= reach;
        let (members, outliers): (Group, Group) = group.iter().partition(belongs);
        if !members.is_empty() {
            result.push(members);
        }
        result.extend(outliers.into_iter().map(|face| vec![face]));
    }
    result
}

/// A group that may take in much smaller ones.
pub struct Taker {
    /// What the caller knows the group by.
    id: usize,
    size: usize,
    typical_face: Vec<f32>,
}

impl Taker {
    /// Those of some groups of embeddings that are large enough.
    pub fn among<'a>(
        faces: Faces<'_>,
        groups: impl Iterator<Item = (usize, &'a Group)>,
    ) -> Vec<Self> {
        let taker = |(id, group): (usize, &Group)| Self {
            id,
            size: group.len(),
            typical_face: Middle::of(faces, group).typical_face(Metric::Cosine),
        };
        groups
            .filter(|(_, group)| group.len() >= LEAST_TAKING_SIZE)
            .map(taker)
            .collect()
    }
}

/// For each group of embeddings, the id of the taker that it belongs to, if there is one. Its faces
/// have to be within `reach` of the taker's typical face on average.
pub fn takers_of(
    faces: Faces<'_>,
    groups: &[Group],
    takers: &[Taker],
    reach: f64,
    workers: &mut Workers<'_>,
) -> Result<Vec<Option<usize>>, Error> {
    let typical_faces: Vec<&[f32]> = takers.iter().map(|it| &it.typical_face[..]).collect();
    let mut ids = Vec::with_capacity(groups.len());
    for part in groups.chunks(BLOCK_SIZE) {
        let means: Vec<Vec<f32>> = part.iter().map(|it| Middle::of(faces, it).mean()).collect();
        let means: Vec<&[f32]> = means.iter().map(Vec::as_slice).collect();
        let is_much_larger =
            |group: usize, taker: usize| TAKING_RATIO * part[group].len() <= takers[taker].size;
        let nearest = nearest::find(&means, &typical_faces, is_much_larger, workers)?;
        for (mean, taker) in means.iter().zip(nearest) {
            let is_within_reach = |&taker: &usize| 1.0 - dot(mean, typical_faces[taker]) <= reach;
            ids.push(taker.filter(is_within_reach).map(|taker| takers[taker].id));
        }
    }
    Ok(ids)
}

/// Adds each group of embeddings to the much larger one that it belongs to, if there is one.
pub fn with_small_ones_joined(
    faces: Faces<'_>,
    mut groups: Vec<Group>,
    reach: f64,
    workers: &mut Workers<'_>,
) -> Result<Vec<Group>, Error> {
    // The smallest come first, so a group has taken in others before it moves on with them.
    groups.sort_by_key(Vec::len);
    let takers = Taker::among(faces, groups.iter().enumerate());
    let targets = takers_of(faces, &groups, &takers, reach, workers)?;
    for (group, target) in targets.into_iter().enumerate() {
        if let Some(target) = target {
            let members = std::mem::take(&mut groups[group]);
            groups[target].extend(members);
        }
    }
    groups.retain(|group| !group.is_empty());
    Ok(groups)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_face_that_is_far_from_most_of_its_group_leaves_it() {
        let faces: [&[f32]; 5] = [&[0.0], &[0.1], &[0.0], &[0.2], &[1.2]];
        let groups = without_outliers(&faces, vec![vec![0, 1, 2, 3, 4]], Metric::Euclidean, 1.0);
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
