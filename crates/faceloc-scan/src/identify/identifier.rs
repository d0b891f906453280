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
    /// Without a `tolerance`, it takes the encoder's own for so many known faces. `is_complete`
    /// tells whether all the known photos could be read.
    pub fn new(
        roster: Roster<OsString>,
        comparison: Comparison,
        tolerance: Option<f64>,
        is_complete: bool,
    ) -> Self {
        let default = comparison.naming_tolerance_among(roster.face_count());
        Self {
            roster,
            tolerance: tolerance.unwrap_or(default),
            keeping_tolerance: tolerance.unwrap_or(comparison.keeping_tolerance),
            is_complete,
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

    /// The names that the faces of one photo lose in its sidecar, unless they match that person
    /// now.
    pub(crate) fn names_it_can_rule_out(&self, faces: &[DescribedFace]) -> HashSet<String> {
        // An incomplete gallery may lack the very photo that a face has matched before.
        if !self.is_complete {
            return HashSet::new();
        }
        let mut names: HashSet<String> = self.roster.names().map(as_text).collect();
        for face in faces.iter().filter_map(numbers_of) {
            if let Some(nearest) = self.roster.nearest(face, self.keeping_tolerance)
                && nearest.distance > self.tolerance
            {
                names.remove(&as_text(nearest.name));
            }
        }
        names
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

    fn identifier(tolerance: Option<f64>) -> Identifier {
        let comparison = Comparison::OF_EMBEDDINGS;
        let mut roster = Roster::new(comparison.metric);
        roster.add("Ada".into(), &[1.0, 0.0]);
        Identifier::new(roster, comparison, tolerance, true)
    }

    fn face_at(distance: f32) -> [DescribedFace; 1] {
        let cosine = 1.0 - distance;
        let values = [cosine, (1.0 - cosine * cosine).sqrt()];
        let mut face = Face::new(Rect::default(), 1.0);
        face.embedding = Embedding::new("a:0123456789abcdef".parse().unwrap(), &values).ok();
        [face.into()]
    }

    #[test]
    fn a_doubtful_face_neither_gets_a_name_nor_loses_it_unless_a_tolerance_is_given() {
        let doubtful = face_at(0.62);
        let by_default = identifier(None);
        assert_eq!(by_default.names_of(&doubtful), [None]);
        assert!(by_default.names_it_can_rule_out(&doubtful).is_empty());
        assert!(
            by_default
                .names_it_can_rule_out(&face_at(0.75))
                .contains("Ada")
        );
        assert!(
            identifier(Some(0.5))
                .names_it_can_rule_out(&doubtful)
                .contains("Ada")
        );
    }
}
