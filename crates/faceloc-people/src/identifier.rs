//! Names faces after known people.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;

use faceloc::DescribedFace;
use faceloc::internal::{Comparison, Workers, each_name_once};
use faceloc::people::Match;
use faceloc_scan::{Namer, Observer, Stage};

use crate::error::Error;
use crate::folder::PictureId;
use crate::known_people::KnownPeople;
use crate::library::{Library, Shot};
use crate::stage::watched;

/// The known person of each face of one picture.
type Matches<'a> = Vec<Option<Match<'a, OsString>>>;

/// Known people, with the tolerance at which faces get their names. The known faces and those to
/// be named have to be from one encoder.
pub struct Identifier {
    known: KnownPeople,
    comparison: Comparison,
    tolerance: f64,
    is_tolerance_chosen: bool,
    /// A face that is this near to a person keeps that name in its sidecar, if it has it already.
    keeping_tolerance: f64,
}

impl Identifier {
    /// It starts with the encoder's own tolerances for so many known faces.
    pub fn new(known: KnownPeople, comparison: Comparison) -> Self {
        Self {
            tolerance: comparison.naming_tolerance_among(known.roster.face_count()),
            is_tolerance_chosen: false,
            keeping_tolerance: comparison.keeping_tolerance,
            known,
            comparison,
        }
    }

    /// The known people.
    pub fn known(&self) -> &KnownPeople {
        &self.known
    }

    /// How faces are compared with theirs.
    pub fn comparison(&self) -> Comparison {
        self.comparison
    }

    /// Adds a face that is surely of the person with this name.
    pub fn add(&mut self, name: OsString, face: &[f32]) {
        self.known.faceless.retain(|faceless| *faceless != name);
        self.known.roster.add(name, face);
        if !self.is_tolerance_chosen {
            let known_faces = self.known.roster.face_count();
            self.tolerance = self.comparison.naming_tolerance_among(known_faces);
        }
    }

    /// Names only the faces within this distance.
    pub fn naming_within(self, tolerance: f64) -> Self {
        Self {
            tolerance,
            is_tolerance_chosen: true,
            ..self
        }
    }

    /// Lets only the faces within this distance keep a name.
    pub fn keeping_within(self, keeping_tolerance: f64) -> Self {
        Self {
            keeping_tolerance,
            ..self
        }
    }

    /// The greatest distance at which a face is named.
    pub fn tolerance(&self) -> f64 {
        self.tolerance
    }

    /// An entry for each face of a photo, which has this width and height. The faces must have
    /// embeddings or encodings.
    pub fn matches(&self, photo: &Path, size: [u32; 2], faces: &[DescribedFace]) -> Matches<'_> {
        let picture = PictureId::of_file(photo, size, None);
        let is_deleted = |described: &DescribedFace, numbers: &[f32]| {
            let rect = described.face.rect().map(|edge| edge as f32);
            self.known.deleted.has(picture, rect, numbers)
        };
        self.matches_unless(faces, self.tolerance, is_deleted)
    }

    /// Does the same for a photo that has no path, with a `tolerance` for this one call.
    pub fn matches_within(&self, tolerance: f64, faces: &[DescribedFace]) -> Matches<'_> {
        let is_deleted = |_: &_, numbers: &[f32]| self.known.deleted.has_numbers(numbers);
        self.matches_unless(faces, tolerance, is_deleted)
    }

    fn matches_unless(
        &self,
        faces: &[DescribedFace],
        tolerance: f64,
        is_deleted: impl Fn(&DescribedFace, &[f32]) -> bool,
    ) -> Matches<'_> {
        let match_of = |described: &DescribedFace| {
            let numbers = described.numbers()?;
            let nearest = self.known.roster.nearest(numbers, tolerance)?;
            (has_a_crop(nearest) || !is_deleted(described, numbers)).then_some(nearest)
        };
        each_name_once(faces.iter().map(match_of).collect())
    }

    /// The matches in each of a library's pictures.
    pub fn matches_in(
        &self,
        library: &Library,
        threads: usize,
        observer: &mut dyn Observer,
    ) -> Result<Vec<Matches<'_>>, Error> {
        library.check_lengths(&self.known.roster)?;
        let faces: Vec<&[f32]> = library.faces.iter().map(|it| &*it.numbers).collect();
        let pairs = faces.len() * self.known.roster.face_count();
        let nearest = watched(observer, Stage::Comparing, pairs, |advance| {
            let mut workers = Workers::new(threads, advance);
            self.known
                .roster
                .nearest_to_each(&faces, self.tolerance, &mut workers)
        })?;

        let has_own_crop = |index: usize| nearest[index].is_some_and(has_a_crop);
        let is_deleted = |index: usize| {
            let face = &library.faces[index];
            let picture = library.shots()[face.shot].id;
            !has_own_crop(index) && self.known.deleted.has(picture, face.rect, &face.numbers)
        };
        let deleted: Vec<bool> = (0..faces.len()).map(is_deleted).collect();
        let stand_ins =
            library.stand_ins(self.comparison.metric, |it| has_own_crop(it) || deleted[it]);
        let match_of = |index: usize| {
            let stand_in = stand_ins[index].unwrap_or(index);
            if deleted[stand_in] {
                return None;
            }
            let own = nearest[index]?;
            let of_the_crop = nearest[stand_in]?;
            let is_moved = of_the_crop.name != own.name
                && library.may_be_one_person(self.comparison, [index, stand_in]);
            if !is_moved {
                return Some(own);
            }
            let mut followed = of_the_crop;
            followed.distance = library.distance(self.comparison.metric, index, stand_in);
            Some(followed)
        };
        let in_shot = |shot: &Shot| each_name_once(shot.faces.clone().map(match_of).collect());
        Ok(library.shots().iter().map(in_shot).collect())
    }
}

/// Whether a face has the very numbers of a known one. The copy of a photo then keeps its name,
/// even if its own crop was deleted.
fn has_a_crop(nearest: Match<'_, OsString>) -> bool {
    nearest.distance == 0.0
}

impl Namer for Identifier {
    fn names_of(
        &self,
        photo: &Path,
        size: [u32; 2],
        faces: &[DescribedFace],
    ) -> Vec<Option<String>> {
        let matches = self.matches(photo, size, faces).into_iter();
        matches.map(|found| Some(as_text(found?.name))).collect()
    }

    fn names_it_can_rule_out(&self) -> HashSet<String> {
        // An incomplete gallery may lack the very photo that a face has matched before.
        if !self.known.is_complete {
            return HashSet::new();
        }
        self.known.roster.names().map(as_text).collect()
    }

    fn doubtful_names(&self, face: &DescribedFace) -> Vec<String> {
        let people = face
            .numbers()
            .into_iter()
            .flat_map(|face| self.known.roster.distances(face));
        let is_doubtful = |person: &Match<'_, OsString>| {
            self.tolerance < person.distance && person.distance <= self.keeping_tolerance
        };
        people
            .filter(is_doubtful)
            .map(|person| as_text(person.name))
            .collect()
    }
}

fn as_text(name: &OsString) -> String {
    name.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use faceloc::internal::Roster;
    use faceloc::{Embedding, Face, Rect};

    use super::*;

    fn identifier() -> Identifier {
        let comparison = Comparison::OF_EMBEDDINGS;
        let mut roster = Roster::new(comparison.metric);
        roster.add("Ada".into(), &[1.0, 0.0]);
        roster.add("Bob".into(), &[1.0, 0.05]);
        let known = KnownPeople {
            roster,
            is_complete: true,
            faceless: Vec::new(),
            guessed: Vec::new(),
            deleted: Default::default(),
            kept: Default::default(),
        };
        Identifier::new(known, comparison)
    }

    fn face_at(distance: f32) -> [DescribedFace; 1] {
        let cosine = 1.0 - distance;
        let values = [cosine, (1.0 - cosine * cosine).sqrt()];
        let mut face = Face::new(Rect::default(), 1.0);
        face.embedding = Embedding::new("a:0123456789abcdef".parse().unwrap(), &values).ok();
        [face.into()]
    }

    #[test]
    fn a_face_is_doubtful_for_each_person_between_the_two_tolerances() {
        let doubtful = face_at(0.66);
        assert_eq!(
            identifier().names_of("a".as_ref(), [1, 1], &doubtful),
            [None]
        );
        assert_eq!(identifier().doubtful_names(&doubtful[0]), ["Ada", "Bob"]);
        assert_eq!(identifier().doubtful_names(&face_at(0.72)[0]), ["Bob"]);
        let strict = identifier().naming_within(0.5).keeping_within(0.5);
        assert!(strict.doubtful_names(&doubtful[0]).is_empty());
    }
}
