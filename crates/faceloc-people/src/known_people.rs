//! The people of a folder, with the numbers of their faces.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use faceloc::internal::Roster;
use faceloc_scan::Observer;

use crate::encoder::Recognition;
use crate::error::Error;
use crate::folder::{Contents, DeletedFaces, Purpose};
use crate::known_photos::{KnownPhotos, Unsearched};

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
    /// The faces whose crops the user has deleted.
    pub deleted: DeletedFaces,
}

impl KnownPeople {
    /// No people at all.
    pub fn nobody(recognition: &Recognition) -> Self {
        Self {
            roster: Roster::new(recognition.comparison.metric),
            is_complete: true,
            faceless: Vec::new(),
            guessed: Vec::new(),
            deleted: DeletedFaces::default(),
        }
    }

    /// Reads `known`, which is a folder of people or one person's photo.
    pub fn read(
        known: &Path,
        recognition: &Recognition,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let mut contents = Contents::read(known, Purpose::Know, observer)?;
        let mut people = Self::nobody(recognition);
        people.add(&mut contents, recognition, observer)?;
        people.deleted = contents.deleted.into_iter().collect();

        let mut faceless = contents.meant;
        faceless.extend(contents.photos.into_values());
        faceless.extend(contents.crops.into_iter().map(|crop| crop.name));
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

        let photos = KnownPhotos::scan(&unsearched, recognition.scanner()?, observer)?;
        self.is_complete &= !photos.has_failures;
        let comparison = recognition.comparison;
        let of_crops = std::mem::replace(&mut self.roster, Roster::new(comparison.metric));
        let (roster, guessed) = photos.added_to(of_crops, comparison);
        self.roster = roster;
        self.guessed.extend(guessed);
        Ok(())
    }
}
