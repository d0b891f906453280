//! Known people and the search among them, for the numbers of any one encoder.

use std::collections::{BTreeMap, BTreeSet};

use super::nearest;
use super::tiles::Faces;
use super::workers::Workers;
use crate::comparison::Metric;
use crate::error::Error;

/// So many people are enough to tell whether an encoder keeps them apart.
const PEOPLE_SAMPLED: usize = 20;

/// The known person that a face is taken for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Match<'a, N = String> {
    /// The person's name in the gallery.
    pub name: &'a N,
    /// The distance to the nearest of that person's known faces.
    pub distance: f64,
}

// Deriving these would ask the same of `N`.
impl<N> Clone for Match<'_, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<N> Copy for Match<'_, N> {}

/// The faces of known people, as bare numbers. The caller sees to it that they are all from one
/// encoder.
#[derive(Clone, Debug)]
pub struct Roster<N> {
    metric: Metric,
    people: BTreeMap<N, Vec<Box<[f32]>>>,
}

impl<N> Roster<N> {
    /// A roster that knows nobody.
    pub fn new(metric: Metric) -> Self {
        Self {
            metric,
            people: BTreeMap::new(),
        }
    }
}

impl<N: Ord> Roster<N> {
    /// Adds a face of the person called `name`, who may have others already.
    pub fn add(&mut self, name: N, face: &[f32]) {
        self.people.entry(name).or_default().push(face.into());
    }

    /// Whether it knows nobody.
    pub fn is_empty(&self) -> bool {
        self.people.is_empty()
    }

    /// How many faces its people have in all.
    pub fn face_count(&self) -> usize {
        self.people.values().map(Vec::len).sum()
    }

    /// How many faces one person has.
    pub fn face_count_of(&self, name: &N) -> usize {
        self.faces_of(name).len()
    }

    /// Forgets a person.
    pub fn remove(&mut self, name: &N) {
        self.people.remove(name);
    }

    /// The names of its people, in order.
    pub fn names(&self) -> impl Iterator<Item = &N> {
        self.people.keys()
    }

    /// Each person, with the distance from a face to them.
    pub fn distances(&self, face: &[f32]) -> impl Iterator<Item = Match<'_, N>> {
        self.people.iter().map(|(name, known)| Match {
            name,
            distance: self.nearest_distance(face, known),
        })
    }

    /// The person who is nearest to a face, if they are within `tolerance`.
    pub fn nearest(&self, face: &[f32], tolerance: f64) -> Option<Match<'_, N>> {
        self.distances(face)
            .filter(|person| person.distance <= tolerance)
            .min_by(|first, second| first.distance.total_cmp(&second.distance))
    }

    /// Whether most pairs of its first few people are within `tolerance` of each other. It takes
    /// three people to tell.
    pub fn confuses_people(&self, tolerance: f64) -> bool {
        let people: Vec<_> = self.people.values().take(PEOPLE_SAMPLED).collect();
        let mut pairs = 0;
        let mut confused = 0;
        for (index, known) in people.iter().enumerate() {
            for other in &people[..index] {
                pairs += 1;
                confused += usize::from(self.nearest_distance(&known[0], other) <= tolerance);
            }
        }
        people.len() >= 3 && 2 * confused > pairs
    }

    /// Names the faces of one photo. A name goes only to the nearest of the faces that match it.
    pub fn identify<'a>(
        &self,
        faces: impl IntoIterator<Item = &'a [f32]>,
        tolerance: f64,
    ) -> Vec<Option<Match<'_, N>>> {
        let nearest = faces.into_iter().map(|face| self.nearest(face, tolerance));
        each_name_once(nearest.collect())
    }

    /// What [`Self::nearest`] gives for each of many faces, in far less time.
    pub fn nearest_to_each(
        &self,
        faces: Faces<'_>,
        tolerance: f64,
        workers: &mut Workers<'_>,
    ) -> Result<Vec<Option<Match<'_, N>>>, Error> {
        let (names, known): (Vec<&N>, Vec<&[f32]>) = self.faces().unzip();
        let nearest = nearest::find(faces, &known, |_, _| true, workers)?;
        let as_match = |(face, nearest): (&&[f32], Option<usize>)| {
            let name = names[nearest?];
            let distance = self.metric.distance(face, known[nearest?]);
            (distance <= tolerance).then_some(Match { name, distance })
        };
        Ok(faces.iter().zip(nearest).map(as_match).collect())
    }

    /// Each known face, with its person's name.
    pub fn faces(&self) -> impl Iterator<Item = (&N, &[f32])> {
        let people = self.people.iter();
        people.flat_map(|(name, faces)| faces.iter().map(move |face| (name, &**face)))
    }

    /// A person's known faces. Somebody who is not known has none.
    pub fn faces_of(&self, name: &N) -> &[Box<[f32]>] {
        self.people.get(name).map_or(&[], Vec::as_slice)
    }

    /// The distance from a face to the nearest of some others, which is infinite if there are none.
    pub(super) fn nearest_distance(&self, face: &[f32], others: &[Box<[f32]>]) -> f64 {
        others
            .iter()
            .map(|other| self.metric.distance(face, other))
            .fold(f64::INFINITY, f64::min)
    }
}

/// Leaves each name only to the nearest of one photo's faces that match it.
pub fn each_name_once<N: Ord>(mut matches: Vec<Option<Match<'_, N>>>) -> Vec<Option<Match<'_, N>>> {
    let distance = |found: &Option<Match<'_, N>>| found.map_or(f64::INFINITY, |it| it.distance);
    let mut nearest_first: Vec<_> = matches.iter_mut().collect();
    nearest_first.sort_by(|first, second| distance(first).total_cmp(&distance(second)));

    let mut given_names = BTreeSet::new();
    for found in nearest_first {
        found.take_if(|found| !given_names.insert(found.name));
    }
    matches
}
