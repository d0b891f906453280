//! One whole run: from a library and its folders to each face's person.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use faceloc_rows::{Label, RowText, labelled};
use faceloc_scan::Observer;

use super::census::{self, Member, Person};
use super::folders::{Folders, Target};
use super::matching::Matcher;
use super::page::Page;
use super::standing::{self, Standing};
use super::{planning, saving};
use crate::encoder::Recognition;
use crate::error::Error;
use crate::folder::unnamed;
use crate::known_people::KnownPeople;
use crate::known_photos::SearchedPhotos;
use crate::library::{Library, Shot};

/// How a library is sorted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SortOptions {
    /// The greatest distance at which two faces are neighbours. The default suits their number.
    pub tolerance: Option<f32>,
    /// The folder that gets a folder of crops for each person. Those that it has count as known.
    pub folders: Option<PathBuf>,
    /// A folder of known people. Without `folders`, it gets the crops if it has had crops before.
    pub known: Option<PathBuf>,
    /// Somebody new gets a folder only if they are in so many photos.
    pub min_photos: usize,
}

impl SortOptions {
    /// Options that sort into this folder of people.
    pub fn with_folders(folder: impl Into<PathBuf>) -> Self {
        Self {
            folders: Some(folder.into()),
            ..Self::default()
        }
    }
}

/// What sorting has come to.
#[derive(Debug, Default)]
pub struct Sorted {
    /// The people, the most photographed first.
    pub people: Vec<Person>,
    /// Whose each of the library's faces is, if it is in a group.
    pub members: Vec<Option<Member>>,
    /// How many faces are too small or too blurred to be in a group.
    pub untrusted: usize,
    /// How many faces are in none because the user has deleted their crops.
    pub deleted: usize,
    /// The page that shows the people, if they have folders.
    pub page: Option<PathBuf>,
    /// How many crops have been added.
    pub new_crops: usize,
    /// The photos whose crops could not be cut, each with the cause. The next run tries them again.
    pub failures: Vec<(PathBuf, String)>,
    /// Whether any known photo could not be read.
    pub lacks_known_photos: bool,
    /// Without a folder of people, nothing is known about names, and faces keep theirs.
    has_used_folders: bool,
}

impl Sorted {
    /// The label of each face of one of the library's pictures.
    pub fn labels_in(&self, shot: &Shot) -> Vec<Label> {
        let label = |member: &Option<Member>| {
            let person = member.map(|member| &self.people[member.person]);
            let known = person.filter(|person| person.was_known);
            Label {
                person: Some(person.map(|person| person.number)),
                name: known.and_then(|it| Some(it.name.as_ref()?.to_string_lossy().into())),
                distance: member.and_then(|member| member.distance),
                keeps_name: !self.has_used_folders,
            }
        };
        self.members[shot.faces.clone()].iter().map(label).collect()
    }

    /// Writes the rows that are all of the `library` again, with a label on each face.
    pub fn write_rows(
        &self,
        text: RowText,
        library: &Library,
        to: &mut dyn Write,
    ) -> io::Result<()> {
        let mut shots = library.shots().iter();
        text.for_each_line(|line| {
            let shot = shots.next().ok_or(io::Error::other(Error::RowsChanged))?;
            writeln!(to, "{}", labelled(line, &self.labels_in(shot))?)
        })
    }
}

/// Sorts a library into people. The `recognition` has to be that of its faces.
pub fn sort(
    library: &Library,
    recognition: &Recognition,
    options: &SortOptions,
    observer: &mut dyn Observer,
) -> Result<Sorted, Error> {
    if let Some(encoder) = library.encoder() {
        encoder.check_is(&recognition.encoder)?;
    }
    let known = options.known.as_deref();
    let mut folders = Folders::open(options.folders.as_deref(), known, observer)?;
    let standings = standing::of_faces(library, &folders, recognition.comparison);
    let count = |wanted: Standing| standings.iter().filter(|it| **it == wanted).count();

    let mut known = KnownPeople::nobody(recognition);
    if standings.iter().any(Standing::is_to_be_sorted) {
        use_numbers_of_placed_faces(&mut folders, library, &standings);
        for contents in folders.contents_mut() {
            known.add(
                contents,
                recognition,
                &mut SearchedPhotos::default(),
                observer,
            )?;
        }
        library.check_lengths(&known.roster)?;
    }
    let names = names_in(&folders);
    let matcher = Matcher {
        library,
        standings: &standings,
        names: &names,
        recognition,
    };
    let owners = matcher.owners(&known.roster, options.tolerance, observer)?;
    let (people, members) = census::take(&names, &owners, library, &folders);
    let mut sorted = Sorted {
        people,
        members,
        untrusted: count(Standing::Untrusted),
        deleted: count(Standing::Deleted),
        has_used_folders: folders.contents().next().is_some(),
        lacks_known_photos: !known.is_complete,
        ..Sorted::default()
    };
    drop(known);

    if let Some(target) = &mut folders.target {
        census::name_new_people(&mut sorted.people, options.min_photos);
        add_to_folder(
            target,
            &mut sorted,
            library,
            &standings,
            recognition,
            observer,
        )?;
    }
    Ok(sorted)
}

/// Gives a crop that has another encoder's numbers those of its face, so that it need not be
/// searched.
fn use_numbers_of_placed_faces(folders: &mut Folders, library: &Library, standings: &[Standing]) {
    let (Some(target), Some(encoder)) = (&mut folders.target, library.encoder()) else {
        return;
    };
    let faces = faces_by_crop(library, standings);
    for crop in &mut target.contents.crops {
        if crop.note.encoder != *encoder
            && let Some(&face) = faces.get(&*crop.path)
        {
            crop.note.encoder = encoder.clone();
            crop.note.numbers = library.faces[face].numbers.clone();
        }
    }
}

/// The place in the library of the face that each of the target's crops shows.
fn faces_by_crop<'a>(library: &Library, standings: &'a [Standing]) -> HashMap<&'a Path, usize> {
    let mut faces = HashMap::new();
    for (face, standing) in standings.iter().enumerate() {
        if let Standing::Placed {
            crop: Some(crop), ..
        } = standing
        {
            // A photo that was moved may have kept its old row too.
            let shown = faces.entry(crop.as_path()).or_insert(face);
            if library.face(*shown).0.is_gone {
                *shown = face;
            }
        }
    }
    faces
}

/// The names of all known people, in order.
fn names_in(folders: &Folders) -> Vec<OsString> {
    let mut names = BTreeSet::new();
    for contents in folders.contents() {
        names.extend(contents.crops.iter().map(|crop| &crop.name));
        names.extend(contents.photos.values());
    }
    names.into_iter().cloned().collect()
}

/// Saves the new crops, and writes the page anew.
fn add_to_folder(
    target: &mut Target,
    sorted: &mut Sorted,
    library: &Library,
    standings: &[Standing],
    recognition: &Recognition,
    observer: &mut dyn Observer,
) -> Result<(), Error> {
    let people = &sorted.people;
    census::record_numbers(people, target)?;
    let planned = planning::plan(library, standings, people, &target.path);
    let saved = saving::save(planned, target, people, library, recognition, observer)?;

    let photo_of = |face: usize| &*library.shots()[library.faces[face].shot].file;
    let faces = faces_by_crop(library, standings);
    let mut page = Page::new(&target.path);
    for person in people {
        if let Some(name) = &person.name {
            page.add_person(name, unnamed::is_chosen(name), person.photos);
        }
    }
    for (path, name) in &target.contents.photos {
        page.add(name, path, Some(path));
    }
    for crop in &target.contents.crops {
        let face = faces.get(&*crop.path);
        page.add(&crop.name, &crop.path, face.map(|&face| photo_of(face)));
    }
    for crop in &saved.crops {
        let name = people[crop.person].name.as_deref().unwrap_or_default();
        page.add(name, &crop.path, Some(photo_of(crop.face)));
    }
    sorted.page = Some(page.write()?);
    sorted.new_crops = saved.crops.len();
    sorted.failures = saved.failures;
    Ok(())
}
