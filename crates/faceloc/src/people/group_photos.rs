//! Makes a gallery from each person's photos, some of which show other people too.
//!
//! The surest evidence is used first: a person's photos with one face, then a face that recurs in
//! their group photos, and last a face that fills the picture beside small ones. A face that is
//! known to be somebody else's is never picked.

use std::collections::BTreeMap;

use super::roster::Roster;
use crate::comparison::Comparison;

/// A face with this many times the area of any other is the photo's subject, and the others are
/// passers-by.
const DOMINANCE: f64 = 2.5;

/// A face in a [`KnownPhoto`].
#[derive(Clone)]
pub struct KnownFace {
    /// Its encoding or its embedding.
    pub numbers: Vec<f32>,
    /// The area of its box, in pixels.
    pub area: f64,
}

/// A photo that shows a known person, and perhaps others.
pub struct KnownPhoto {
    /// The caller's number for the photo.
    pub id: usize,
    /// All its faces, of which there is at least one.
    pub faces: Vec<KnownFace>,
}

impl KnownPhoto {
    fn shows(&self, face: &KnownFace, comparison: Comparison) -> bool {
        let distance = |own: &KnownFace| comparison.metric.distance(&own.numbers, &face.numbers);
        let mut distances = self.faces.iter().map(distance);
        distances.any(|distance| distance <= comparison.naming_tolerance)
    }
}

/// Why a face in a group photo is taken for the person's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// The face is like one that is known to be theirs.
    LikeKnownFace,
    /// All the other faces belong to other known people.
    OnlyStranger,
    /// The face is in more of their group photos than any other.
    Recurring,
    /// The face is much larger than the others.
    Largest,
}

const SUREST_FIRST: [Evidence; 4] = [
    Evidence::LikeKnownFace,
    Evidence::OnlyStranger,
    Evidence::Recurring,
    Evidence::Largest,
];

/// A gallery, and what became of the group photos that it was made from.
pub struct Enrolment<N> {
    /// The people who have a usable photo.
    pub gallery: Roster<N>,
    /// The id of each group photo in which a face was picked, and why that face.
    pub picks: Vec<(usize, Evidence)>,
    /// The group photos in which nothing tells which face is meant.
    pub left_out: Vec<KnownPhoto>,
}

/// A person, and those of their group photos in which no face is picked yet.
struct Person<N> {
    name: N,
    open_photos: Vec<KnownPhoto>,
}

impl<N: Ord + Clone> Enrolment<N> {
    /// Finds each person's face in each of their photos, and adds it to the `gallery`.
    ///
    /// Two faces count as one person within the encoder's own tolerance for naming. The one that a
    /// user gives is for the faces that are named later, and plays no part here.
    pub fn new(
        gallery: Roster<N>,
        photos_by_name: BTreeMap<N, Vec<KnownPhoto>>,
        comparison: Comparison,
    ) -> Self {
        let mut enrolment = Self {
            gallery,
            picks: Vec::new(),
            left_out: Vec::new(),
        };
        let mut people = Vec::new();
        for (name, photos) in photos_by_name {
            let (portraits, open_photos): (Vec<_>, Vec<_>) =
                photos.into_iter().partition(|photo| photo.faces.len() == 1);
            for face in portraits.into_iter().flat_map(|photo| photo.faces) {
                enrolment.gallery.add(name.clone(), &face.numbers);
            }
            people.push(Person { name, open_photos });
        }

        // Each face that is picked can settle others, so the surest evidence is then tried again.
        let mut has_picked = true;
        while has_picked {
            has_picked = SUREST_FIRST
                .into_iter()
                .any(|evidence| enrolment.pick_by(evidence, &mut people, comparison));
        }
        for person in people {
            enrolment.left_out.extend(person.open_photos);
        }
        enrolment
    }

    /// Settles all the photos that one kind of evidence can. Returns whether there were any.
    fn pick_by(
        &mut self,
        evidence: Evidence,
        people: &mut [Person<N>],
        comparison: Comparison,
    ) -> bool {
        let picks_before = self.picks.len();
        for person in 0..people.len() {
            // Going backwards keeps the indices of the photos that are still to come.
            for photo in (0..people[person].open_photos.len()).rev() {
                let question = Question {
                    gallery: &self.gallery,
                    comparison,
                    everybody: people,
                    person: &people[person],
                    photo: &people[person].open_photos[photo],
                };
                let Some(face) = question.answer_by(evidence) else {
                    continue;
                };
                let settled = people[person].open_photos.remove(photo);
                let numbers = &settled.faces[face].numbers;
                self.gallery.add(people[person].name.clone(), numbers);
                self.picks.push((settled.id, evidence));
            }
        }
        self.picks.len() > picks_before
    }
}

/// Asks which face in `photo` is that of `person`. An answer is the face's index in the photo.
struct Question<'a, N> {
    gallery: &'a Roster<N>,
    comparison: Comparison,
    everybody: &'a [Person<N>],
    person: &'a Person<N>,
    photo: &'a KnownPhoto,
}

/// A face that may be the answer.
struct Candidate {
    index: usize,
    score: f64,
}

impl<N: Ord> Question<'_, N> {
    fn answer_by(&self, evidence: Evidence) -> Option<usize> {
        let known_faces = self.gallery.faces_of(&self.person.name);
        match evidence {
            Evidence::LikeKnownFace => self.most_like(known_faces),
            // The weaker kinds of evidence are only for somebody who has no known face yet.
            _ if !known_faces.is_empty() => None,
            Evidence::OnlyStranger => self.only_stranger(),
            Evidence::Recurring => self.recurring(),
            Evidence::Largest => self.largest(),
        }
    }

    /// The faces that are no other known person's, with the highest score first.
    fn candidates(&self, score: impl Fn(&KnownFace) -> f64) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for (index, face) in self.photo.faces.iter().enumerate() {
            let nearest = self
                .gallery
                .nearest(&face.numbers, self.comparison.naming_tolerance);
            if nearest.is_none_or(|found| *found.name == self.person.name) {
                let score = score(face);
                candidates.push(Candidate { index, score });
            }
        }
        candidates.sort_by(|first, second| second.score.total_cmp(&first.score));
        candidates
    }

    fn most_like(&self, known_faces: &[Box<[f32]>]) -> Option<usize> {
        let candidates =
            self.candidates(|face| -self.gallery.nearest_distance(&face.numbers, known_faces));
        let nearest = candidates.first()?;
        let distance = -nearest.score;
        (distance <= self.comparison.naming_tolerance).then_some(nearest.index)
    }

    fn only_stranger(&self) -> Option<usize> {
        match &self.candidates(|_| 0.0)[..] {
            [only] => Some(only.index),
            _ => None,
        }
    }

    fn recurring(&self) -> Option<usize> {
        let appearances = |face: &KnownFace| {
            let photos = self.person.open_photos.iter();
            photos
                .filter(|photo| photo.shows(face, self.comparison))
                .count() as f64
        };
        match &self.candidates(appearances)[..] {
            [first, second, ..] if first.score > second.score => Some(first.index),
            _ => None,
        }
    }

    fn largest(&self) -> Option<usize> {
        let index = match &self.candidates(|face| face.area)[..] {
            [first, second, ..] if first.score >= DOMINANCE * second.score => first.index,
            _ => return None,
        };
        // A couple's photo may be among the photos of both.
        let may_be_another_person = self
            .everybody
            .iter()
            .filter(|other| other.name != self.person.name)
            .flat_map(|other| &other.open_photos)
            .any(|photo| photo.shows(&self.photo.faces[index], self.comparison));
        (!may_be_another_person).then_some(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter stands for a person's face, and a capital for a large one.
    fn face(letter: char) -> KnownFace {
        let mut values = [0.0; 128];
        values[letter.to_ascii_lowercase() as usize] = 1.0;
        KnownFace {
            numbers: values.into(),
            area: if letter.is_uppercase() { 9.0 } else { 1.0 },
        }
    }

    fn letter(numbers: &[f32]) -> char {
        let index = numbers.iter().position(|&value| value > 0.0);
        char::from(index.unwrap() as u8)
    }

    /// Takes people and their photos, as in `a: a ab; b: ab`. Returns a word of faces for each
    /// person in the gallery, and then each photo that is left out, after a dash.
    fn picked(known: &str) -> String {
        let mut photo_texts = Vec::new();
        let mut photos: BTreeMap<&str, Vec<KnownPhoto>> = BTreeMap::new();
        for person in known.split("; ") {
            let (name, own_photos) = person.split_once(": ").unwrap();
            for text in own_photos.split(' ') {
                photos.entry(name).or_default().push(KnownPhoto {
                    id: photo_texts.len(),
                    faces: text.chars().map(face).collect(),
                });
                photo_texts.push(text);
            }
        }
        let comparison = Comparison::OF_ENCODINGS;
        let enrolment = Enrolment::new(Roster::new(comparison.metric), photos, comparison);

        let mut words: Vec<String> = Vec::new();
        for name in enrolment.gallery.names() {
            let faces = enrolment.gallery.faces_of(name);
            words.push(faces.iter().map(|face| letter(face)).collect());
        }
        for photo in &enrolment.left_out {
            words.push(format!("-{}", photo_texts[photo.id]));
        }
        words.join(" ")
    }

    #[test]
    fn a_group_photo_gives_the_face_that_the_evidence_points_to() {
        assert_eq!(picked("a: a Ba; b: b Ba"), "aa bb");
        assert_eq!(picked("a: a; b: Ab"), "a b");
        assert_eq!(picked("a: Xa ya az"), "aaa");
        assert_eq!(picked("a: xAy"), "a");
    }

    #[test]
    fn a_photo_that_does_not_tell_is_left_out() {
        assert_eq!(picked("a: ab"), "-ab");
        assert_eq!(picked("a: ab ba"), "-ab -ba");
        assert_eq!(picked("a: Ab; b: Ab"), "-Ab -Ab");
        assert_eq!(picked("a: a Xy"), "a -Xy");
    }
}
