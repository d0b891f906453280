//! Lists the people of a run, and gives each a number that they keep in later runs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};

use super::folders::Folders;
use crate::library::Library;

/// A folder that the user has not named yet is called this, and then its person's number.
const UNNAMED_PREFIX: &str = "person-";

/// A number in a folder's name has at least so many digits, so that names sort as numbers do.
const LEAST_DIGITS: usize = 4;

/// One person of a sorted library.
#[derive(Clone, Debug)]
pub struct Person {
    /// The number that rows have for them.
    pub number: u32,
    /// The name of their folder. Somebody new has one only once it is made.
    pub name: Option<OsString>,
    /// Whether they were known before this run.
    pub was_known: bool,
    /// In how many of the library's photos and videos they are.
    pub photos: usize,
    /// The places of their faces in the library.
    pub faces: Vec<usize>,
}

/// Whose a face is.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// The place of its person in the list of people.
    pub person: usize,
    /// The distance to the nearest of that person's known faces, if they were known.
    pub distance: Option<f64>,
}

/// The people, the most photographed first. The `members` give each face's person as a place among
/// the `known` names, or beyond them for somebody new, and are changed to places in the result.
pub fn take(
    known: &[OsString],
    members: &mut [Option<Member>],
    library: &Library,
    folders: &Folders,
) -> Vec<Person> {
    let mut people: Vec<Person> = known.iter().cloned().map(Some).map(person_called).collect();
    for (face, member) in members.iter().enumerate() {
        if let Some(Member { person, .. }) = *member {
            people.resize_with(people.len().max(person + 1), || person_called(None));
            people[person].faces.push(face);
        }
    }
    people.retain(|person| person.was_known || !person.faces.is_empty());
    for person in &mut people {
        let file_of = |&face: &usize| &library.shots()[library.faces[face].shot].file;
        person.photos = person
            .faces
            .iter()
            .map(file_of)
            .collect::<HashSet<_>>()
            .len();
    }
    people.sort_by_key(|it| {
        (
            Reverse((it.photos, it.faces.len())),
            it.faces.first().copied(),
        )
    });

    for (place, person) in people.iter().enumerate() {
        for &face in &person.faces {
            members[face] = members[face].map(|it| Member {
                person: place,
                ..it
            });
        }
    }
    give_numbers(&mut people, folders);
    people
}

fn person_called(name: Option<OsString>) -> Person {
    Person {
        number: 0,
        was_known: name.is_some(),
        name,
        photos: 0,
        faces: Vec::new(),
    }
}

/// Known people keep their numbers. The others get numbers that nobody has had, in their order.
fn give_numbers(people: &mut [Person], folders: &Folders) {
    let kept = kept_numbers(people, folders);
    let after_kept = kept.values().map(|number| number.saturating_add(1));
    let after_given = folders.contents().map(|contents| contents.next_number);
    let mut next = after_kept.chain(after_given).max().unwrap_or(0);
    for person in people {
        if let Some(&number) = person.name.as_ref().and_then(|name| kept.get(name)) {
            person.number = number;
            continue;
        }
        person.number = next;
        next = next.saturating_add(1);
    }
}

/// A person's number is the one in their folder's name, or else the one under which most of their
/// crops were saved. If two people claim a number, the one with more such crops gets it.
fn kept_numbers(people: &[Person], folders: &Folders) -> BTreeMap<OsString, u32> {
    let mut claims: BTreeMap<(&OsStr, u32), usize> = BTreeMap::new();
    for crop in folders.contents().flat_map(|contents| &contents.crops) {
        *claims.entry((&crop.name, crop.note.person)).or_default() += 1;
    }
    for name in people.iter().filter_map(|person| person.name.as_deref()) {
        if let Some(number) = number_in(name) {
            claims.insert((name, number), usize::MAX);
        }
    }
    let mut claims: Vec<_> = claims.into_iter().collect();
    claims.sort_by_key(|&((_, number), strength)| (Reverse(strength), number));

    let mut kept = BTreeMap::new();
    let mut taken = HashSet::new();
    for ((name, number), _) in claims {
        if !kept.contains_key(name) && taken.insert(number) {
            kept.insert(name.to_owned(), number);
        }
    }
    kept
}

/// The number in the name of a folder that the user has not named yet.
pub fn number_in(name: &OsStr) -> Option<u32> {
    let digits = name.to_str()?.strip_prefix(UNNAMED_PREFIX)?;
    // A number as long as a date is the user's own.
    if digits.len() >= 8 {
        return None;
    }
    digits.parse().ok()
}

/// Names the folder of each new person who is in at least so many photos.
pub fn name_new_people(people: &mut [Person], least_photos: usize) {
    let gets_a_name = |person: &Person| !person.was_known && person.photos >= least_photos;
    let numbers = people
        .iter()
        .filter(|it| gets_a_name(it))
        .map(|it| it.number);
    let digits = numbers
        .max()
        .unwrap_or(0)
        .to_string()
        .len()
        .max(LEAST_DIGITS);
    for person in people.iter_mut().filter(|it| gets_a_name(it)) {
        person.name = Some(format!("{UNNAMED_PREFIX}{:0digits$}", person.number).into());
    }
}
