//! Judges whether one face may be shown. When in doubt, it is hidden.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use faceloc::DescribedFace;
use faceloc::internal::{Comparison, Quality, Roster};
use faceloc::people::Match;
use faceloc_people::{Encoder, KnownPeople, Recognition};

use crate::deletions::Deletions;
use crate::error::Error;
use crate::marks::{Mark, Marks};
use crate::sighted::{Sighted, Verdict};

/// A face has to be this much nearer to be shown than to be named, which halves the strangers who
/// pass.
const CAUTION: f64 = 0.025;

/// A second face in one picture has to be this much nearer again, as it is in a mirror or a
/// collage.
const CAUTION_FOR_A_DOUBLE: f64 = 0.05;

/// From one frame to the next, a face changes by at most this share of the tolerance for grouping.
const LONGEST_LEAP: f64 = 0.8;

/// Within one shot, a face that turns stays within this share of that tolerance.
const WIDEST_TURN: f64 = 1.1;

/// What becomes of the known people.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// Everybody is hidden except them.
    Except,
    /// Only they are hidden.
    Only,
}

/// Some known people, and the rule for them.
#[derive(Clone, Debug)]
pub struct Selection {
    rule: Rule,
    roster: Roster<OsString>,
    deletions: Deletions,
    encoder: Encoder,
    comparison: Comparison,
    /// A face within this distance is surely a known person's.
    tolerance: f64,
    /// The user's distance beyond which a face is nobody's who is known.
    stranger_distance: Option<f64>,
}

impl Selection {
    /// Refuses known people with whom the rule would leave somebody to be seen by mistake. The
    /// `tolerance` replaces the distance within which a face counts as theirs.
    pub fn new(
        rule: Rule,
        mut known: KnownPeople,
        recognition: &Recognition,
        tolerance: Option<f64>,
    ) -> Result<Self, Error> {
        for name in known.guessed.iter().chain(&known.faceless) {
            let unsure = Error::NoSureFace(name.to_string_lossy().into());
            if rule == Rule::Only {
                return Err(unsure);
            }
            log::warn!("{unsure}; they are hidden too");
            known.roster.remove(name);
        }
        if known.roster.is_empty() {
            return Err(Error::NobodyKnown);
        }
        if rule == Rule::Only && !known.is_complete {
            return Err(Error::UnreadKnownPhotos);
        }
        let deletions = match rule {
            Rule::Except => Deletions {
                deleted: known.deleted,
                kept: known.kept,
            },
            // A deleted crop is no reason to show a face.
            Rule::Only => Deletions::default(),
        };
        let comparison = recognition.comparison;
        let for_naming = comparison.naming_tolerance_among(known.roster.face_count());
        let cautious = (for_naming - CAUTION).min(comparison.grouping_tolerance.into());
        Ok(Self {
            rule,
            roster: known.roster,
            deletions,
            encoder: recognition.encoder.clone(),
            comparison,
            tolerance: tolerance.unwrap_or(cautious),
            stranger_distance: if rule == Rule::Only { tolerance } else { None },
        })
    }

    /// A selection that knows one face, whose numbers are 1 and 0.
    #[cfg(test)]
    pub(crate) fn made_up(rule: Rule) -> Self {
        let comparison = Comparison::OF_EMBEDDINGS;
        let mut roster = Roster::new(comparison.metric);
        roster.add("Ada".into(), &[1.0, 0.0]);
        Self {
            rule,
            roster,
            deletions: Deletions::default(),
            encoder: Encoder::Dlib,
            comparison,
            tolerance: 0.55,
            stranger_distance: None,
        }
    }

    pub(crate) fn rule(&self) -> Rule {
        self.rule
    }

    pub(crate) fn deletions(&self) -> &Deletions {
        &self.deletions
    }

    pub(crate) fn comparison(&self) -> Comparison {
        self.comparison
    }

    pub(crate) fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// Whether two faces are too unlike to be one face in two consecutive frames.
    pub(crate) fn is_leap(&self, before: &Sighted, after: &Sighted) -> bool {
        self.in_tolerances(before, after) > LONGEST_LEAP
    }

    /// Whether two faces of one shot look like one person.
    pub(crate) fn are_alike(&self, first: &Sighted, second: &Sighted) -> bool {
        self.in_tolerances(first, second) <= WIDEST_TURN
    }

    /// The distance between two faces, as a share of the tolerance for grouping.
    fn in_tolerances(&self, first: &Sighted, second: &Sighted) -> f64 {
        let metric = self.comparison.metric;
        metric.distance(&first.numbers, &second.numbers)
            / f64::from(self.comparison.grouping_tolerance)
    }

    fn judge(&self, face: &DescribedFace) -> Sighted {
        let numbers = face.numbers().unwrap_or_default();
        let quality = Quality::of(face);
        let mut sighted = Sighted::of(face, Verdict::Unclear, numbers);
        if numbers.is_empty() || !quality.is_enough_for(self.comparison) {
            return sighted;
        }
        let people: Vec<_> = self.roster.distances(numbers).collect();
        let is_far = |person: &Match<'_, OsString>| {
            let known_faces = self.roster.face_count_of(person.name);
            let usual = self
                .comparison
                .stranger_distance(known_faces, quality.is_hard_to_know());
            person.distance > self.stranger_distance.unwrap_or(usual)
        };
        let nearest = people
            .iter()
            .min_by(|a, b| a.distance.total_cmp(&b.distance));
        let known = nearest.filter(|person| person.distance <= self.tolerance);
        sighted.person = known.map(|it| (it.name.to_string_lossy().into(), it.distance));
        sighted.verdict = match (known.is_some(), people.iter().all(is_far), self.rule) {
            (true, _, Rule::Except) | (false, true, Rule::Only) => Verdict::Show,
            (true, _, Rule::Only) | (false, true, Rule::Except) => Verdict::Hide,
            (false, false, _) => Verdict::Doubt,
        };
        self.deletions.heed_by_numbers(&mut sighted);
        sighted
    }

    /// Nobody is in a picture twice. So of several faces that match one person, only the nearest is
    /// shown, unless the others are very near too.
    fn doubt_doubles(&self, faces: &mut [Sighted]) {
        let mut nearest: BTreeMap<Arc<str>, f64> = BTreeMap::new();
        for (name, distance) in faces.iter().filter_map(|face| face.person.clone()) {
            let least = nearest.entry(name).or_insert(distance);
            *least = least.min(distance);
        }
        for face in faces.iter_mut().filter(|it| it.verdict == Verdict::Show) {
            let is_doubtful = |(name, distance): &mut (Arc<str>, f64)| {
                *distance > nearest[name].max(self.tolerance - CAUTION_FOR_A_DOUBLE)
            };
            if face.person.take_if(is_doubtful).is_some() {
                face.verdict = Verdict::Doubt;
            }
        }
    }
}

/// Judges the faces of one search. Without a selection, all are to be hidden.
pub fn judged(faces: &[DescribedFace], selection: Option<&Selection>) -> Vec<Sighted> {
    let Some(selection) = selection else {
        let hidden = |found| Sighted::of(found, Verdict::Hide, &[]);
        return faces.iter().map(hidden).collect();
    };
    let mut sighted: Vec<Sighted> = faces.iter().map(|face| selection.judge(face)).collect();
    selection.doubt_doubles(&mut sighted);
    sighted
}

/// The boxes of a still picture, in which each face stands for itself.
pub fn marks_of_a_still(faces: &[Sighted]) -> Marks {
    let mut marks = Marks::default();
    for face in faces {
        let mark = Mark {
            score: Some(face.score),
            name: face.name(),
            ..Mark::new(face.rect)
        };
        match face.verdict {
            Verdict::Show => marks.shown.push(mark),
            _ => marks.hidden.push(mark),
        }
    }
    marks
}

#[cfg(test)]
mod tests {
    use faceloc::{Embedding, Face, Rect};

    use super::*;

    /// The verdicts on faces of this size, which are at these distances from the one known face.
    fn verdicts(rule: Rule, side: u32, distances: &[f32]) -> Vec<Verdict> {
        let selection = Selection::made_up(rule);
        let face_at = |distance: &f32| {
            let (sin, cos) = (1.0 - distance).acos().sin_cos();
            let rect = Rect::<u32>::default().union(Rect::default().shifted(side, side));
            let mut face = Face::new(rect, 1.0);
            face.embedding =
                Embedding::new("a:0123456789abcdef".parse().unwrap(), &[cos, sin]).ok();
            face.into()
        };
        let faces: Vec<DescribedFace> = distances.iter().map(face_at).collect();
        let sighted = judged(&faces, Some(&selection));
        sighted.iter().map(|face| face.verdict).collect()
    }

    #[test]
    fn a_face_is_shown_only_on_its_own_side_of_the_doubt() {
        use Verdict::{Doubt, Hide, Show, Unclear};
        let distances = [0.54, 0.6, 0.76];
        assert_eq!(verdicts(Rule::Except, 99, &distances), [Show, Doubt, Hide]);
        assert_eq!(verdicts(Rule::Only, 99, &distances), [Hide, Doubt, Show]);
        for rule in [Rule::Except, Rule::Only] {
            assert_eq!(verdicts(rule, 20, &distances), [Unclear; 3]);
        }
    }

    #[test]
    fn a_second_face_of_one_person_is_shown_only_if_it_is_very_near() {
        use Verdict::{Doubt, Show};
        assert_eq!(
            verdicts(Rule::Except, 99, &[0.53, 0.2, 0.4]),
            [Doubt, Show, Show]
        );
    }
}
