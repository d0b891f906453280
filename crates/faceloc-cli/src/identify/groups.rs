//! Picks a person's face in those of their photos that show several.
//!
//! The surest evidence is used first: their photos with one face, then a face that comes again in their group photos, and
//! last a face that fills the picture beside small ones. A face that is somebody else's is never picked.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use faceloc::Encoding;

use super::gallery::{Gallery, Person, distance, nearest_distance};

/// dlib's distance within which two faces are one person. A user's `--tolerance` is for the photos that are searched.
const SAME_PERSON: f64 = 0.6;

/// A face with this many times the pixels of any other is what the photo is of, and the others are passers-by.
const DOMINANCE: f64 = 2.5;

pub struct KnownFace {
    pub encoding: Encoding,
    pub pixels: f64,
}

/// It has at least one face.
pub struct KnownPhoto {
    pub path: PathBuf,
    pub faces: Vec<KnownFace>,
}

impl KnownPhoto {
    fn shows(&self, face: &KnownFace) -> bool {
        self.faces
            .iter()
            .any(|own| distance(&own.encoding, &face.encoding) <= SAME_PERSON)
    }
}

/// Finds a person's face in one of their group photos, given the gallery so far and their other group photos.
type Rule = fn(&Choice<'_>) -> Option<usize>;

struct Choice<'a> {
    gallery: &'a Gallery,
    /// Each person's unsettled photos.
    groups: &'a [Vec<KnownPhoto>],
    /// The places of the person and of their photo.
    person: usize,
    photo: usize,
}

/// The people who have a usable photo, and the photos in which the face that is meant cannot be told.
pub fn gallery_of(photos: BTreeMap<OsString, Vec<KnownPhoto>>) -> (Gallery, Vec<KnownPhoto>) {
    let mut gallery = Gallery { people: Vec::new() };
    let mut groups = Vec::new();
    for (name, photos) in photos {
        let (portraits, own_groups): (Vec<_>, Vec<_>) =
            photos.into_iter().partition(|photo| photo.faces.len() == 1);
        let encodings = portraits
            .into_iter()
            .flat_map(|photo| photo.faces)
            .map(|face| face.encoding)
            .collect();
        gallery.people.push(Person { name, encodings });
        groups.push(own_groups);
    }

    // Each face that is settled can settle others, so the surest rule gets the next turn again.
    let rules: [Rule; 4] = [
        like_their_portraits,
        only_stranger,
        in_their_other_groups,
        dominant,
    ];
    while rules
        .iter()
        .any(|&rule| apply(rule, &mut gallery, &mut groups))
    {}

    gallery.people.retain(|person| !person.encodings.is_empty());
    (gallery, groups.into_iter().flatten().collect())
}

/// `groups` has each person's unsettled photos. Returns whether the rule has settled any.
fn apply(rule: Rule, gallery: &mut Gallery, groups: &mut [Vec<KnownPhoto>]) -> bool {
    let mut has_settled_any = false;
    for person in 0..groups.len() {
        // Going backwards keeps the places of the photos that are still to come.
        for index in (0..groups[person].len()).rev() {
            let choice = Choice {
                gallery,
                groups,
                person,
                photo: index,
            };
            if let Some(face) = rule(&choice) {
                gallery.people[person].encodings.push(
                    groups[person]
                        .remove(index)
                        .faces
                        .swap_remove(face)
                        .encoding,
                );
                has_settled_any = true;
            }
        }
    }
    has_settled_any
}

impl Choice<'_> {
    fn person(&self) -> &Person {
        &self.gallery.people[self.person]
    }

    fn photo(&self) -> &KnownPhoto {
        &self.groups[self.person][self.photo]
    }

    /// The photo's faces that are no other known person's, with their places in it.
    fn candidates(&self) -> Vec<(usize, &KnownFace)> {
        let nearest_name = |face: &KnownFace| {
            self.gallery
                .nearest(&face.encoding, SAME_PERSON)
                .map(|found| found.name)
        };
        let is_free = |face: &KnownFace| {
            nearest_name(face).is_none_or(|name: &OsStr| name == self.person().name)
        };
        self.photo()
            .faces
            .iter()
            .enumerate()
            .filter(|(_, face)| is_free(face))
            .collect()
    }

    /// The candidates, for somebody of whom no face is settled yet.
    fn candidates_for_a_stranger(&self) -> Vec<(usize, &KnownFace)> {
        if self.person().encodings.is_empty() {
            self.candidates()
        } else {
            Vec::new()
        }
    }
}

fn like_their_portraits(choice: &Choice<'_>) -> Option<usize> {
    let to_person = |face: &KnownFace| nearest_distance(&face.encoding, &choice.person().encodings);
    let distances = choice
        .candidates()
        .into_iter()
        .map(|(index, face)| (index, to_person(face)));
    let (index, distance) = distances.min_by(|(_, a), (_, b)| a.total_cmp(b))?;
    (distance <= SAME_PERSON).then_some(index)
}

/// All the other faces are known.
fn only_stranger(choice: &Choice<'_>) -> Option<usize> {
    let [(index, _)] = choice.candidates_for_a_stranger()[..] else {
        return None;
    };
    log::info!(
        "{}: the one face in it that is nobody else's is taken",
        choice.photo().path.display()
    );
    Some(index)
}

/// One face is in more of their photos than any other.
fn in_their_other_groups(choice: &Choice<'_>) -> Option<usize> {
    let appearances = |face: &KnownFace| {
        choice.groups[choice.person]
            .iter()
            .filter(|photo| photo.shows(face))
            .count() as f64
    };
    clear_winner(choice, appearances, |first, second| first > second)
}

fn dominant(choice: &Choice<'_>) -> Option<usize> {
    let index = clear_winner(
        choice,
        |face| face.pixels,
        |first, second| first >= DOMINANCE * second,
    )?;
    // A couple's photo may be in the folders of both.
    let others = choice
        .groups
        .iter()
        .enumerate()
        .filter(|(person, _)| *person != choice.person);
    if others
        .flat_map(|(_, photos)| photos)
        .any(|photo| photo.shows(&choice.photo().faces[index]))
    {
        return None;
    }
    log::info!(
        "{}: the largest face in it is taken",
        choice.photo().path.display()
    );
    Some(index)
}

/// The candidate with the highest `score`, if that `is_clear` of the second highest.
fn clear_winner(
    choice: &Choice<'_>,
    score: impl Fn(&KnownFace) -> f64,
    is_clear: fn(f64, f64) -> bool,
) -> Option<usize> {
    let candidates = choice.candidates_for_a_stranger().into_iter();
    let mut scores: Vec<(usize, f64)> = candidates
        .map(|(index, face)| (index, score(face)))
        .collect();
    scores.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    match scores[..] {
        [(index, first), (_, second), ..] if is_clear(first, second) => Some(index),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a person's face, and a capital is a large one.
    fn face(letter: char) -> KnownFace {
        let mut values = [0.0; 128];
        values[letter.to_ascii_lowercase() as usize] = 1.0;
        KnownFace {
            encoding: values.into(),
            pixels: if letter.is_uppercase() { 9.0 } else { 1.0 },
        }
    }

    /// From `a: a ab; b: ab` to the faces that each person gets, and the photos that are left out.
    fn picked(known: &str) -> String {
        let mut photos = BTreeMap::new();
        for (name, own) in known
            .split("; ")
            .filter_map(|person| person.split_once(": "))
        {
            let photo = |faces: &str| KnownPhoto {
                path: faces.into(),
                faces: faces.chars().map(face).collect(),
            };
            photos.insert(name.into(), own.split(' ').map(photo).collect());
        }
        let (gallery, left_out) = gallery_of(photos);
        let letter = |encoding: &Encoding| {
            char::from(encoding.values().iter().position(|&v| v > 0.0).unwrap() as u8)
        };
        let faces = gallery
            .people
            .iter()
            .map(|person| person.encodings.iter().map(letter).collect::<String>());
        faces
            .chain(
                left_out
                    .iter()
                    .map(|photo| format!("-{}", photo.path.display())),
            )
            .collect::<Vec<_>>()
            .join(" ")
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
