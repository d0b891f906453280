//! Sorts new faces into people, some of whom are known.
//!
//! The new faces are first grouped among themselves. A group then goes to the known person whom
//! most of its faces are near, so a face that matches nobody by itself can still get its name.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::groups::{self, Group, Taker};
use super::tiles::Faces;
use super::workers::Workers;
use super::{nearest, neighbours, splitting, tolerance, voting};
use crate::comparison::{Comparison, Metric};
use crate::error::Error;

/// A face may be this many times as far from its group's typical face as from a neighbour.
const REACH_OF_A_GROUP: f64 = 1.06;

/// Two halves of a group may be this many times as far apart as two neighbours, as a Euclidean
/// distance.
const WIDEST_GROUP: f32 = 1.085;

/// A face goes to the known person whom it is nearest, and not to its group's, if one in so many of
/// the group's faces agree with it. Two people whom a user has told apart then stay apart.
const FACES_FOR_A_DISSENTER: usize = 4;

/// Whose a new face is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    /// It is the known person's who has this number.
    Known {
        /// The number that the caller gave the person.
        person: usize,
        /// The distance to the nearest of their known faces.
        distance: f64,
    },
    /// It is of somebody new. All their faces have this number.
    New(usize),
}

/// The faces of known people.
#[derive(Default)]
pub struct KnownFaces<'a> {
    faces: Vec<&'a [f32]>,
    person_of_face: Vec<usize>,
    people: BTreeMap<usize, Group>,
}

impl<'a> KnownFaces<'a> {
    /// Adds a face of the person with this number.
    pub fn add(&mut self, person: usize, face: &'a [f32]) {
        self.people
            .entry(person)
            .or_default()
            .push(self.faces.len());
        self.faces.push(face);
        self.person_of_face.push(person);
    }

    /// How many faces there are.
    pub fn count(&self) -> usize {
        self.faces.len()
    }
}

/// How faces are sorted.
#[derive(Clone, Copy)]
pub struct Sorter {
    comparison: Comparison,
    tolerance: f32,
}

impl Sorter {
    /// A sorter that takes faces within `tolerance` of each other as neighbours.
    pub fn new(comparison: Comparison, tolerance: f32) -> Self {
        Self {
            comparison,
            tolerance,
        }
    }

    /// A sorter whose tolerance suits these faces.
    pub fn for_faces(comparison: Comparison, faces: Faces<'_>, known: &KnownFaces<'_>) -> Self {
        let all = [faces, &known.faces].concat();
        Self::new(comparison, tolerance::for_sorting(&all, comparison))
    }

    /// The greatest distance between two neighbours.
    pub fn tolerance(self) -> f32 {
        self.tolerance
    }

    /// Sorts faces into groups, without knowing anybody.
    pub(super) fn group(
        self,
        faces: Faces<'_>,
        workers: &mut Workers<'_>,
    ) -> Result<Vec<Group>, Error> {
        let metric = self.comparison.metric;
        let neighbours = neighbours::find(faces, metric.as_euclidean(self.tolerance), workers)?;
        let voted = groups::by_label(&voting::labels(&neighbours));
        drop(neighbours);

        // A strict tolerance keeps strangers out, and is no reason to send a person's own away.
        let loosest = self.tolerance.max(self.comparison.grouping_tolerance);
        let split = splitting::split_all(faces, voted, WIDEST_GROUP * metric.as_euclidean(loosest));
        let weeded =
            groups::without_outliers(faces, split, metric, REACH_OF_A_GROUP * f64::from(loosest));
        match metric {
            Metric::Cosine => groups::with_small_ones_joined(faces, weeded, self.reach(), workers),
            Metric::Euclidean => Ok(weeded),
        }
    }

    /// How near a small group has to be to a large one in order to join it.
    fn reach(self) -> f64 {
        REACH_OF_A_GROUP * f64::from(self.tolerance)
    }

    /// Tells whose each of the new `faces` is. All faces have to be from one encoder.
    pub fn sort(
        self,
        faces: Faces<'_>,
        known: &KnownFaces<'_>,
        workers: &mut Workers<'_>,
    ) -> Result<Vec<Owner>, Error> {
        let groups = self.group(faces, workers)?;
        let nearest = nearest::find(faces, &known.faces, |_, _| true, workers)?;
        let match_of = |face: usize| self.match_with(faces[face], nearest[face]?, known);
        let matches: Vec<Option<Match>> = (0..faces.len()).map(match_of).collect();
        let by_middles = self.people_by_middles(faces, &groups, known, workers)?;

        let mut owners = vec![Owner::New(0); faces.len()];
        for (number, (group, by_middle)) in groups.iter().zip(by_middles).enumerate() {
            let votes = Votes::among(group, &matches);
            let of_group = votes.majority().or(by_middle);
            for &face in group {
                owners[face] = match (matches[face], of_group) {
                    (Some(own), _) if votes.back(own.person) => own.into(),
                    (_, Some(person)) => self.nearest_of(person, faces[face], known).into(),
                    (_, None) => Owner::New(number),
                };
            }
        }
        Ok(owners)
    }

    /// A face's match with one known face, if they are neighbours.
    fn match_with(self, face: &[f32], other: usize, known: &KnownFaces<'_>) -> Option<Match> {
        let distance = self.comparison.metric.distance(face, known.faces[other]);
        let person = known.person_of_face[other];
        (distance <= self.tolerance.into()).then_some(Match { person, distance })
    }

    fn nearest_of(self, person: usize, face: &[f32], known: &KnownFaces<'_>) -> Match {
        let distance_to =
            |&other: &usize| self.comparison.metric.distance(face, known.faces[other]);
        let distances = known.people[&person].iter().map(distance_to);
        let distance = distances.fold(f64::INFINITY, f64::min);
        Match { person, distance }
    }

    /// For each group, the known person with many more faces whom it is like on the whole.
    fn people_by_middles(
        self,
        faces: Faces<'_>,
        groups: &[Group],
        known: &KnownFaces<'_>,
        workers: &mut Workers<'_>,
    ) -> Result<Vec<Option<usize>>, Error> {
        if self.comparison.metric != Metric::Cosine || known.faces.is_empty() {
            return Ok(vec![None; groups.len()]);
        }
        let people = known.people.iter().map(|(&person, group)| (person, group));
        let takers = Taker::among(&known.faces, people);
        groups::takers_of(faces, groups, &takers, self.reach(), workers)
    }
}

/// A known person, and a face's distance to them.
#[derive(Clone, Copy)]
struct Match {
    person: usize,
    distance: f64,
}

impl From<Match> for Owner {
    fn from(Match { person, distance }: Match) -> Self {
        Self::Known { person, distance }
    }
}

/// How many of a group's faces match each known person.
struct Votes {
    by_person: BTreeMap<usize, usize>,
    voters: usize,
}

impl Votes {
    fn among(group: &[usize], matches: &[Option<Match>]) -> Self {
        let mut by_person = BTreeMap::new();
        for found in group.iter().filter_map(|&face| matches[face]) {
            *by_person.entry(found.person).or_default() += 1;
        }
        Self {
            by_person,
            voters: group.len(),
        }
    }

    /// The person with the most votes, if at least half of the faces match somebody.
    fn majority(&self) -> Option<usize> {
        if 2 * self.by_person.values().sum::<usize>() < self.voters {
            return None;
        }
        let people = self.by_person.iter();
        let best = people.max_by_key(|&(&person, &votes)| (votes, Reverse(person)));
        best.map(|(&person, _)| person)
    }

    /// Whether enough of the group agrees with a face that matches this person.
    fn back(&self, person: usize) -> bool {
        FACES_FOR_A_DISSENTER * self.by_person[&person] >= self.voters
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The known person of each face on a line, where each known person has one face.
    fn people_of(places: &[f32], known_places: &[f32]) -> Vec<Option<usize>> {
        let faces: Vec<&[f32]> = places.chunks(1).collect();
        let mut known = KnownFaces::default();
        for (person, face) in known_places.chunks(1).enumerate() {
            known.add(person, face);
        }
        let sorter = Sorter::new(Comparison::OF_ENCODINGS, 0.5);
        let owners = sorter.sort(&faces, &known, &mut Workers::new(1, &mut |_| {}));
        let person_of = |owner| match owner {
            Owner::Known { person, .. } => Some(person),
            Owner::New(_) => None,
        };
        owners.unwrap().into_iter().map(person_of).collect()
    }

    #[test]
    fn a_face_that_matches_nobody_goes_with_its_group() {
        let people = people_of(&[0.3, 0.4, 0.7, 5.0], &[0.0]);
        assert_eq!(people, [Some(0), Some(0), Some(0), None]);
    }

    #[test]
    fn one_face_that_matches_does_not_name_a_group_of_strangers() {
        assert_eq!(people_of(&[0.45, 0.8, 0.8, 0.8, 0.8], &[0.0]), [None; 5]);
    }

    #[test]
    fn known_people_who_look_alike_stay_apart() {
        let people = people_of(&[0.0, 0.05, 0.1, 0.3, 0.35], &[0.0, 0.3]);
        assert_eq!(people, [0, 0, 0, 1, 1].map(Some));
    }
}
