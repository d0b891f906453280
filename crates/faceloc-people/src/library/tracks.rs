//! A track of a video gets one crop for each person in it, and that crop stands for their other
//! faces in the track.

use std::collections::HashMap;
use std::path::Path;

use faceloc::internal::{Comparison, Metric};

use super::faces::Library;

/// One track: its video, its stream, and its number.
pub type TrackId<'a> = (&'a Path, usize, u64);

impl Library {
    /// The track of the face that has this place among all.
    pub(crate) fn track_of(&self, face: usize) -> Option<TrackId<'_>> {
        let face = &self.faces[face];
        let shot = &self.shots()[face.shot];
        let (stream, _) = shot.frame?;
        Some((&shot.file, stream, face.track?))
    }

    /// For each face, the one in its track that stands for it: of those that `has_had_a_crop`, the
    /// one that it is most like.
    pub(crate) fn stand_ins(
        &self,
        metric: Metric,
        has_had_a_crop: impl Fn(usize) -> bool,
    ) -> Vec<Option<usize>> {
        let faces = 0..self.faces.len();
        let mut candidates: HashMap<TrackId<'_>, Vec<usize>> = HashMap::new();
        for face in faces.clone().filter(|&face| has_had_a_crop(face)) {
            if let Some(track) = self.track_of(face) {
                candidates.entry(track).or_default().push(face);
            }
        }
        let stand_in = |face: usize| {
            let distance = |other: usize| self.distance(metric, face, other);
            let of_track = candidates.get(&self.track_of(face)?)?.iter().copied();
            of_track.min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
        };
        faces.map(stand_in).collect()
    }

    /// Whether two faces of a track may be one person, since a track may also pass to somebody who
    /// has got no crop.
    pub(crate) fn may_be_one_person(&self, comparison: Comparison, faces: [usize; 2]) -> bool {
        let is_hard = |&face: &usize| self.faces[face].quality.is_hard_to_know();
        let farthest = comparison.stranger_distance(1, faces.iter().any(is_hard));
        self.distance(comparison.metric, faces[0], faces[1]) <= farthest
    }

    pub(crate) fn distance(&self, metric: Metric, first: usize, second: usize) -> f64 {
        metric.distance(&self.faces[first].numbers, &self.faces[second].numbers)
    }
}
