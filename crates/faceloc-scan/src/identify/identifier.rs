//! Names the faces of a photo.

use std::collections::HashSet;
use std::ffi::OsString;

use faceloc::DescribedFace;
use faceloc::internal::{Comparison, Roster};
use faceloc::people::Match;

/// Known people, with the tolerance at which faces get their names. The known faces and those to
/// be named have to come from one detector, so that they have one encoder.
pub struct Identifier {
    roster: Roster<OsString>,
    tolerance: f64,
    /// A face that is this near to a person keeps that name in its sidecar, if it has it already.
    keeping_tolerance: f64,
    /// Whether all the known photos could be read.
    is_complete: bool,
}

impl Identifier {
    /// It starts with the encoder's own tolerances for so many known faces. `is_complete` tells
    /// whether all the known photos could be read.
    pub fn new(roster: Roster<OsString>, comparison: Comparison, is_complete: bool) -> Self {
        Self {
            tolerance: comparison.naming_tolerance_among(roster.face_count()),
            keeping_tolerance: comparison.keeping_tolerance,
            roster,
            is_complete,
        }
    }

    /// Names only the faces within this distance.
    pub fn naming_within(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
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

    /// An entry for each face of one photo. The faces must have embeddings or encodings.
    pub fn matches(&self, faces: &[DescribedFace]) -> Vec<Option<Match<'_, OsString>>> {
        let numbers = faces.iter().filter_map(numbers_of);
        self.roster.identify(numbers, self.tolerance)
    }

    /// The name of each face of one photo, as text.
    pub(crate) fn names_of(&self, faces: &[DescribedFace]) -> Vec<Option<String>> {
        let matches = self.matches(faces).into_iter();
        matches.map(|found| Some(as_text(found?.name))).collect()
    }

    /// The names that a face loses in its sidecar, unless it matches that person or is doubtful.
    pub(crate) fn names_it_can_rule_out(&self) -> HashSet<String> {
        // An incomplete gallery may lack the very photo that a face has matched before.
        if !self.is_complete {
            return HashSet::new();
        }
        self.roster.names().map(as_text).collect()
    }

    /// The people to whom a face is too far to get their name, and too near to lose it.
    pub(crate) fn doubtful_names(&self, face: &DescribedFace) -> Vec<String> {
        let people = numbers_of(face)
            .into_iter()
            .flat_map(|face| self.roster.distances(face));
        let is_doubtful = |person: &Match<'_, OsString>| {
            self.tolerance < person.distance && person.distance <= self.keeping_tolerance
        };
        people
            .filter(is_doubtful)
            .map(|person| as_text(person.name))
            .collect()
    }
}

/// What a face is compared by: its embedding, or else its encoding.
pub fn numbers_of(described: &DescribedFace) -> Option<&[f32]> {
    match &described.face.embedding {
        Some(embedding) => Some(embedding.values()),
        None => Some(described.encoding.as_ref()?.values()),
    }
}

fn as_text(name: &OsString) -> String {
    name.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use faceloc::{Embedding, Face, Rect};

    use super::*;

    fn identifier() -> Identifier {
        let comparison = Comparison::OF_EMBEDDINGS;
        let mut roster = Roster::new(comparison.metric);
        roster.add("Ada".into(), &[1.0, 0.0]);
        roster.add("Bob".into(), &[1.0, 0.05]);
        Identifier::new(roster, comparison, true)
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
        assert_eq!(identifier().names_of(&doubtful), [None]);
        assert_eq!(identifier().doubtful_names(&doubtful[0]), ["Ada", "Bob"]);
        assert_eq!(identifier().doubtful_names(&face_at(0.72)[0]), ["Bob"]);
        let strict = identifier().naming_within(0.5).keeping_within(0.5);
        assert!(strict.doubtful_names(&doubtful[0]).is_empty());
    }
}
