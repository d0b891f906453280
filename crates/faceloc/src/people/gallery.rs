//! Known people, and which of them a face is.

use std::collections::{BTreeMap, BTreeSet};

use crate::encoding::Encoding;

/// People whose faces are known, each under a name of type `N`.
///
/// A name can be anything that has an order, such as a `String` or the key of a database.
#[derive(Clone, Debug)]
pub struct Gallery<N = String> {
    people: BTreeMap<N, Vec<Encoding>>,
}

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

impl<N> Default for Gallery<N> {
    fn default() -> Self {
        Self {
            people: BTreeMap::new(),
        }
    }
}

impl<N: Ord> Gallery<N> {
    /// A gallery that knows nobody.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a face of the person called `name`, who may have others already.
    pub fn add(&mut self, name: N, face: Encoding) {
        self.people.entry(name).or_default().push(face);
    }

    /// Whether the gallery knows nobody.
    pub fn is_empty(&self) -> bool {
        self.people.is_empty()
    }

    /// The names of its people, in order.
    pub fn names(&self) -> impl Iterator<Item = &N> {
        self.people.keys()
    }

    /// The person who is nearest to a face, if they are within `tolerance`.
    ///
    /// face_recognition's tolerance is 0.6, and a lower one is stricter.
    pub fn nearest(&self, face: &Encoding, tolerance: f64) -> Option<Match<'_, N>> {
        let all = self.people.iter().map(|(name, known)| Match {
            name,
            distance: nearest_distance(face, known),
        });
        all.filter(|person| person.distance <= tolerance)
            .min_by(|first, second| first.distance.total_cmp(&second.distance))
    }

    /// Names the faces of one photo, and returns an entry for each.
    ///
    /// Nobody is in a photo twice. So if one person is [nearest](Self::nearest) to several faces,
    /// only the nearest of those gets the name. The others stay unknown, since the person who is
    /// second nearest to them is an even worse match.
    pub fn identify<'a>(
        &self,
        faces: impl IntoIterator<Item = &'a Encoding>,
        tolerance: f64,
    ) -> Vec<Option<Match<'_, N>>> {
        let mut matches = Vec::new();
        let mut candidates = Vec::new();
        for (index, face) in faces.into_iter().enumerate() {
            matches.push(None);
            if let Some(nearest) = self.nearest(face, tolerance) {
                candidates.push((index, nearest));
            }
        }
        candidates.sort_by(|(_, first), (_, second)| first.distance.total_cmp(&second.distance));

        let mut given_names = BTreeSet::new();
        for (index, candidate) in candidates {
            if given_names.insert(candidate.name) {
                matches[index] = Some(candidate);
            }
        }
        matches
    }

    /// A person's known faces. Somebody who is not in the gallery has none.
    pub(super) fn faces_of(&self, name: &N) -> &[Encoding] {
        self.people.get(name).map_or(&[], Vec::as_slice)
    }
}

/// The distance between two faces, summed in f64 as face_recognition sums it.
pub(super) fn distance(first: &Encoding, second: &Encoding) -> f64 {
    let mut sum = 0.0;
    for (&ours, &theirs) in first.values().iter().zip(second.values()) {
        let difference = f64::from(ours) - f64::from(theirs);
        sum += difference * difference;
    }
    sum.sqrt()
}

/// The distance from a face to the nearest of some others, which is infinite if there are none.
pub(super) fn nearest_distance(face: &Encoding, others: &[Encoding]) -> f64 {
    others
        .iter()
        .map(|other| distance(face, other))
        .fold(f64::INFINITY, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn face_at(position: f32) -> Encoding {
        let mut values = [0.0; 128];
        values[0] = position;
        values.into()
    }

    fn gallery() -> Gallery<&'static str> {
        let mut gallery = Gallery::new();
        gallery.add("Ada", face_at(0.0));
        gallery.add("Ada", face_at(5.0));
        gallery.add("Bo", face_at(0.75));
        gallery
    }

    #[test]
    fn any_of_a_persons_faces_can_match_up_to_the_tolerance_itself() {
        let gallery = gallery();
        let found = gallery.nearest(&face_at(5.5), 0.5).unwrap();
        assert_eq!((*found.name, found.distance), ("Ada", 0.5));
        assert!(gallery.nearest(&face_at(5.5), 0.49).is_none());
    }

    #[test]
    fn a_name_goes_to_one_face_and_the_other_gets_no_second_choice() {
        let gallery = gallery();
        let matches = gallery.identify(&[face_at(0.25), face_at(0.125)], 0.6);
        assert!(matches[0].is_none());
        assert_eq!(*matches[1].unwrap().name, "Ada");
    }
}
