//! Hides the faces whose crops the user has deleted from a folder of people, or has given to
//! somebody who is not to be shown.

use std::path::Path;

use faceloc::internal::Comparison;
use faceloc_people::{FaceSet, PictureId};

use crate::sighted::{Sighted, Verdict};

/// What the user has done to the crops of some known people.
#[derive(Clone, Debug, Default)]
pub struct Deletions {
    pub deleted: FaceSet,
    /// The faces that still have a crop.
    pub kept: FaceSet,
}

impl Deletions {
    /// Hides a face that has the very numbers of a deleted one, wherever its file is now.
    pub fn heed_by_numbers(&self, face: &mut Sighted) {
        if self.deleted.has_numbers(&face.numbers) {
            take_as_deleted(face);
        }
    }

    /// Hides the faces in one picture of a file that are where deleted ones were, even if those
    /// were found with other numbers. `frame` is the number of a stream, and of a frame in it.
    pub fn heed_by_place(
        &self,
        faces: &mut [Sighted],
        file: &Path,
        size: [u32; 2],
        frame: Option<(usize, u64)>,
    ) {
        if self.deleted.is_empty() {
            return;
        }
        let picture = PictureId::of_file(file, size, frame);
        for face in faces {
            face.is_kept |= self.kept.has_place_of(picture, face.rect);
            if self.deleted.has_place_of(picture, face.rect) {
                take_as_deleted(face);
            }
        }
    }
}

/// A track's crop stands for all its faces, across gaps and cuts. So a face counts as deleted if it
/// may be the same person as one that is, unless it is more like one that has a crop.
pub fn spread_over_track(track: Vec<&mut Sighted>, comparison: Comparison) {
    let numbers_where = |is_wanted: fn(&Sighted) -> bool| {
        let wanted = track.iter().filter(|face| is_wanted(face));
        let mut numbers: Vec<Box<[f32]>> = wanted.map(|face| face.numbers.clone()).collect();
        numbers.dedup();
        numbers
    };
    let deleted = numbers_where(|face| face.verdict == Verdict::Deleted);
    if deleted.is_empty() {
        return;
    }
    let kept = numbers_where(|face| face.is_kept || is_a_known_face(face));
    let farthest = comparison.stranger_distance(1, false);
    let metric = comparison.metric;
    for face in track {
        let distance_to = |others: &[Box<[f32]>]| {
            let distances = others.iter().map(|it| metric.distance(it, &face.numbers));
            distances.fold(f64::INFINITY, f64::min)
        };
        if distance_to(&deleted) <= distance_to(&kept).min(farthest) {
            take_as_deleted(face);
        }
    }
}

/// A face that also has a crop which is still there, as in the copy of a photo, stays shown.
fn take_as_deleted(face: &mut Sighted) {
    if !is_a_known_face(face) {
        face.verdict = Verdict::Deleted;
        face.person = None;
    }
}

/// Whether a face has the very numbers of a known one.
fn is_a_known_face(face: &Sighted) -> bool {
    matches!(face.person, Some((_, 0.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deletion_spreads_to_the_faces_of_its_track_that_are_most_like_it() {
        use Verdict::{Deleted, Show};
        let face_at = |degrees: f32| {
            let (sin, cos) = degrees.to_radians().sin_cos();
            Sighted::made_up(Show, [cos, sin])
        };
        let mut track = [0.0, 20.0, 40.0, 60.0, -90.0].map(face_at);
        track[0].verdict = Deleted;
        track[3].is_kept = true;
        spread_over_track(track.iter_mut().collect(), Comparison::OF_EMBEDDINGS);
        let verdicts = track.map(|face| face.verdict);
        assert_eq!(verdicts, [Deleted, Deleted, Show, Show, Show]);
    }
}
