//! The people that `identify` knows, and who each face of a photo is.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};

use faceloc::Encoding;

pub struct Person {
    pub name: OsString,
    /// One for each of their photos.
    pub encodings: Vec<Encoding>,
}

/// The person that a face is taken for.
#[derive(Clone, Copy)]
pub struct Match<'a> {
    pub name: &'a OsStr,
    pub distance: f64,
}

/// No two of its people have one name.
pub struct Gallery {
    pub people: Vec<Person>,
}

/// It is summed in f64, as face_recognition sums it.
pub fn distance(a: &Encoding, b: &Encoding) -> f64 {
    let differences = a
        .values()
        .iter()
        .zip(b.values())
        .map(|(&a, &b)| f64::from(a) - f64::from(b));
    differences
        .map(|difference| difference * difference)
        .sum::<f64>()
        .sqrt()
}

/// The distance from a face to the nearest of some others, which is infinite if there are none.
pub fn nearest_distance(face: &Encoding, others: &[Encoding]) -> f64 {
    others
        .iter()
        .map(|other| distance(face, other))
        .fold(f64::INFINITY, f64::min)
}

impl Gallery {
    /// For each face of one photo, the nearest person within `tolerance`.
    ///
    /// Nobody is in a photo twice, so a name goes to the face that is nearest to it. Another face that is most like that
    /// person stays unknown, since any second choice would fit it less than somebody who it is not.
    pub fn identify(&self, faces: &[&Encoding], tolerance: f64) -> Vec<Option<Match<'_>>> {
        let mut candidates = Vec::new();
        for (index, face) in faces.iter().enumerate() {
            candidates.extend(
                self.nearest(face, tolerance)
                    .map(|nearest| (index, nearest)),
            );
        }
        candidates.sort_by(|(_, a), (_, b)| a.distance.total_cmp(&b.distance));

        let mut matches = vec![None; faces.len()];
        let mut given = HashSet::new();
        for (index, candidate) in candidates {
            if given.insert(candidate.name) {
                matches[index] = Some(candidate);
            }
        }
        matches
    }

    pub fn nearest(&self, face: &Encoding, tolerance: f64) -> Option<Match<'_>> {
        let to = |person: &'_ Person| nearest_distance(face, &person.encodings);
        let all = self.people.iter().map(|person| Match {
            name: &person.name,
            distance: to(person),
        });
        all.filter(|each| each.distance <= tolerance)
            .min_by(|a, b| a.distance.total_cmp(&b.distance))
    }
}
