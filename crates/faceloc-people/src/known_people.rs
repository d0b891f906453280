//! The people of a folder, with the numbers of their faces.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::Path;

use faceloc::internal::Roster;
use faceloc_scan::Observer;

use crate::encoder::Recognition;
use crate::error::Error;
use crate::folder::{Contents, FaceSet, Purpose};
use crate::known_photos::{KnownPhotos, SearchedPhotos, Unsearched};

/// The people of a folder.
#[derive(Clone)]
pub struct KnownPeople {
    /// The people who have a usable face.
    pub roster: Roster<OsString>,
    /// Whether all the photos could be read.
    pub is_complete: bool,
    /// The people who have photos, videos or a folder, but no usable face in any photo.
    pub faceless: Vec<OsString>,
    /// The people who have only photos with several faces, of which one has been guessed to be
    /// theirs.
    pub guessed: Vec<OsString>,
    /// The faces whose crops the user has deleted, or has given to somebody who is not among these.
    pub deleted: FaceSet,
    /// The faces that still have a crop, if any are deleted.
    pub kept: FaceSet,
}

impl KnownPeople {
    /// No people at all.
    pub fn nobody(recognition: &Recognition) -> Self {
        Self {
            roster: Roster::new(recognition.comparison.metric),
            is_complete: true,
            faceless: Vec::new(),
            guessed: Vec::new(),
            deleted: FaceSet::default(),
            kept: FaceSet::default(),
        }
    }

    /// Reads `known`, which is a folder of people or one person's photo.
    pub fn read(
        known: &Path,
        recognition: &Recognition,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        Self::read_all(&[known], recognition, observer)
    }

    /// Reads the people of several such folders or photos. People of one name are one person.
    pub fn read_all(
        known: &[impl AsRef<Path>],
        recognition: &Recognition,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let mut folders = Vec::new();
        for path in known {
            folders.push(Contents::read(path.as_ref(), Purpose::Know, observer)?);
        }
        Self::of_folders(
            folders,
            recognition,
            &mut SearchedPhotos::default(),
            observer,
        )
    }

    /// The people of some folders that have been listed. A photo that has been `searched` is not
    /// searched again.
    pub(crate) fn of_folders(
        folders: Vec<Contents>,
        recognition: &Recognition,
        searched: &mut SearchedPhotos,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let mut people = Self::nobody(recognition);
        let mut have_had_a_crop = Vec::new();
        let mut have_a_crop = HashSet::new();
        let mut faceless = BTreeSet::new();
        for mut contents in folders {
            people.add(&mut contents, recognition, searched, observer)?;
            have_had_a_crop.extend(contents.deleted.into_iter().chain(contents.assigned));
            have_a_crop.extend(contents.crops.iter().map(|crop| crop.note.key));
            faceless.extend(contents.meant);
            faceless.extend(contents.photos.into_values());
            faceless.extend(contents.crops.into_iter().map(|crop| crop.name));
        }
        have_had_a_crop.retain(|key| !have_a_crop.contains(key));
        if !have_had_a_crop.is_empty() {
            people.deleted = have_had_a_crop.into_iter().collect();
            people.kept = have_a_crop.into_iter().collect();
        }
        for name in people.roster.names() {
            faceless.remove(name);
        }
        people.faceless = faceless.into_iter().collect();
        Ok(people)
    }

    /// Adds the people of a folder, and takes the numbers out of its crops.
    pub(crate) fn add(
        &mut self,
        contents: &mut Contents,
        recognition: &Recognition,
        searched: &mut SearchedPhotos,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let mut unsearched = BTreeMap::new();
        for (path, name) in &contents.photos {
            let name = name.clone();
            unsearched.insert(
                path.clone(),
                Unsearched {
                    name,
                    is_crop: false,
                },
            );
        }
        for crop in &mut contents.crops {
            let name = crop.name.clone();
            let numbers = std::mem::take(&mut crop.note.numbers);
            if crop.note.encoder == recognition.encoder && !numbers.is_empty() {
                self.roster.add(name, &numbers);
            } else {
                unsearched.insert(
                    crop.path.clone(),
                    Unsearched {
                        name,
                        is_crop: true,
                    },
                );
            }
        }
        if unsearched.is_empty() {
            return Ok(());
        }

        let photos = KnownPhotos::scan(&unsearched, recognition.scanner()?, searched, observer)?;
        self.is_complete &= !photos.has_failures;
        let comparison = recognition.comparison;
        let of_crops = std::mem::replace(&mut self.roster, Roster::new(comparison.metric));
        let (roster, guessed) = photos.added_to(of_crops, comparison);
        self.roster = roster;
        self.guessed.extend(guessed);
        Ok(())
    }
}
