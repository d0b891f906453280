//! Lists the people of a run, and gives each a number that they keep in later runs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};

use faceloc::internal::Owner;

use super::folders::{Folders, Target};
use crate::error::Error;
use crate::folder::NO_HOME;
use crate::folder::unnamed::{is_chosen, name_for, number_in};
use crate::library::Library;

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

/// The people, the most photographed first, and whose each face is. The `owners` give a known
/// person as a place among the `known` names.
pub fn take(
    known: &[OsString],
    owners: &[Option<Owner>],
    library: &Library,
    folders: &Folders,
) -> (Vec<Person>, Vec<Option<Member>>) {
    let mut people: Vec<Person> = known.iter().cloned().map(Some).map(person_called).collect();
    for (face, owner) in owners.iter().enumerate() {
        let place = match *owner {
            Some(Owner::Known { person, .. }) => person,
            Some(Owner::New(group)) => known.len() + group,
            None => continue,
        };
        people.resize_with(people.len().max(place + 1), || person_called(None));
        people[place].faces.push(face);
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

    give_numbers(&mut people, folders);

    let mut members = vec![None; owners.len()];
    for (place, person) in people.iter().enumerate() {
        for &face in &person.faces {
            let distance = match owners[face] {
                Some(Owner::Known { distance, .. }) => Some(distance),
                _ => None,
            };
            members[face] = Some(Member {
                person: place,
                distance,
            });
        }
    }
    (people, members)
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

/// Why a person claims a number, from the weakest reason to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// So many of their crops were saved under it.
    Crops(usize),
    /// They had it in the last run.
    LastRun,
    /// It is in their folder's name.
    Name,
}

/// Gives each known person the number to which they have the strongest claim.
fn kept_numbers(people: &[Person], folders: &Folders) -> BTreeMap<OsString, u32> {
    let mut crops: BTreeMap<(&OsStr, u32), usize> = BTreeMap::new();
    let all_crops = folders.contents().flat_map(|contents| &contents.crops);
    for crop in all_crops.filter(|crop| crop.note.home != NO_HOME) {
        *crops.entry((&crop.name, crop.note.person)).or_default() += 1;
    }
    let numbers_of_crops: HashSet<u32> = crops.keys().map(|&(_, number)| number).collect();
    let mut claims: Vec<_> = crops
        .iter()
        .map(|(&of, &count)| (of, Claim::Crops(count)))
        .collect();
    for name in people.iter().filter_map(|person| person.name.as_deref()) {
        claims.extend(number_in(name).map(|number| ((name, number), Claim::Name)));
        let text = name.to_string_lossy();
        // If two folders have swapped their names, the numbers go with the crops.
        if let Some(&number) = folders.contents().find_map(|it| it.numbers.get(&*text))
            && (crops.contains_key(&(name, number)) || !numbers_of_crops.contains(&number))
        {
            claims.push(((name, number), Claim::LastRun));
        }
    }
    claims.sort_by_key(|&((_, number), claim)| (Reverse(claim), number));

    let mut kept = BTreeMap::new();
    let mut taken = HashSet::new();
    for ((name, number), _) in claims {
        if !kept.contains_key(name) && taken.insert(number) {
            kept.insert(name.to_owned(), number);
        }
    }
    kept
}

/// Names the folder of each new person who is in at least so many photos.
pub fn name_new_people(people: &mut [Person], least_photos: usize) {
    let gets_a_name = |person: &Person| !person.was_known && person.photos >= least_photos;
    let numbers = people
        .iter()
        .filter(|it| gets_a_name(it))
        .map(|it| it.number);
    let largest = numbers.max().unwrap_or(0);
    for person in people.iter_mut().filter(|it| gets_a_name(it)) {
        person.name = Some(name_for(person.number, largest));
    }
}

/// Notes the numbers of the people whom the user has named, so that they outlast a merge.
pub fn record_numbers(people: &[Person], target: &mut Target) -> Result<(), Error> {
    for person in people {
        let Some(name) = person.name.as_deref() else {
            continue;
        };
        if !is_chosen(name) {
            continue;
        }
        let name = name.to_string_lossy();
        if target.contents.numbers.get(&*name) != Some(&person.number) {
            target.record.add_number(&name, person.number)?;
        }
    }
    Ok(())
}
