//! Reads a folder of people, and works out which faces the user has deleted from it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use faceloc_saving::paths::RealPath;
use faceloc_scan::Observer;

use super::face_key::FaceKey;
use super::listing::{Crop, Listing};
use super::note::home_of;
use super::page_file::PageFile;
use super::record::{Entry, Record, Recorded};
use super::unnamed::is_chosen;
use crate::error::{AtPath, Error};

/// Why a folder is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Its people are only to be known.
    Know,
    /// Faces are to be sorted into it.
    SortInto,
}

/// What is in a folder of people.
#[derive(Default)]
pub struct Contents {
    pub crops: Vec<Crop>,
    /// The other pictures, each with the name of its person. Some may be unreadable.
    pub photos: BTreeMap<PathBuf, OsString>,
    /// The people whom the user means to be known, by a folder or a video. They may have no
    /// picture.
    pub meant: BTreeSet<OsString>,
    /// Whether faceloc has sorted faces into this folder, or into the one that this is a whole copy
    /// of.
    pub is_sorted_into: bool,
    /// Whether all its pictures are one person's, whatever subfolders they lie in.
    pub is_one_person: bool,
    /// The faces that have had a crop here, and have none in any person's folder now.
    pub deleted: Vec<FaceKey>,
    /// If these are only some of a sorted folder's people: the faces that the user has assigned to
    /// anybody there. One that has no crop here is somebody else's.
    pub assigned: Vec<FaceKey>,
    /// What the record lacks, because it was lost or a run was killed.
    pub unrecorded: Vec<Entry>,
    /// The number that each named person had in the last run.
    pub numbers: BTreeMap<String, u32>,
    /// No number from this one on has been given to a person here.
    pub next_number: u32,
    /// A folder within it that cannot be listed, and why.
    pub unlisted: Option<(PathBuf, String)>,
}

impl Contents {
    /// Reads `root`, which is a folder of people, one person's folder, or one photo.
    pub fn read(root: &Path, purpose: Purpose, observer: &mut dyn Observer) -> Result<Self, Error> {
        let real = root.real().at(root)?;
        let own_name = real.file_name().unwrap_or_default();
        if purpose == Purpose::SortInto || !real.is_dir() || has_signs_of_sorting(&real) {
            return Self::of_people(root, purpose, observer);
        }
        if let Some(sorted) = sorted_folder_around(root) {
            return Ok(Self::of_people(&sorted, purpose, observer)?.of_only(own_name));
        }
        let mut contents = Self::of_people(root, purpose, observer)?;
        contents.heed_linked_folders(root, observer)?;
        if contents.crops.iter().any(Crop::is_loose) {
            contents.settle_loose_crops(root, own_name);
        }
        Ok(contents)
    }

    /// Takes over the corrections of each sorted folder that a person's folder is a link into.
    fn heed_linked_folders(
        &mut self,
        root: &Path,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let folders = self.meant.iter().map(|name| root.join(name));
        let linked: BTreeSet<PathBuf> =
            folders.filter_map(|it| sorted_folder_around(&it)).collect();
        for folder in linked {
            let sorted = Self::of_people(&folder, Purpose::Know, observer)?;
            self.assigned.extend(sorted.assigned_by_the_user());
            self.deleted.extend(sorted.deleted);
        }
        Ok(())
    }

    /// Crops that lie in no person's folder make this the copy of one, unless they lie beside the
    /// folders of named people.
    fn settle_loose_crops(&mut self, root: &Path, own_name: &OsStr) {
        let root = root.display();
        if self.meant.iter().any(|name| is_chosen(name)) {
            log::warn!(
                "{root}: some crops lie beside the folders of people, so each is taken for a \
                 person of its own; move them into their person's folder"
            );
            return;
        }
        let placed = self.crops.iter().filter(|crop| !crop.is_loose());
        let mut other_names = placed.map(|crop| &crop.name).chain(self.photos.values());
        if other_names.any(|name| is_chosen(name)) {
            log::warn!(
                "{root}: it has crops beside other pictures, and all are taken for {}; if they \
                 are of several people, give each a folder",
                own_name.display()
            );
        }
        self.give_all_to(own_name);
    }

    fn give_all_to(&mut self, name: &OsStr) {
        let of_crops = self.crops.iter_mut().map(|crop| &mut crop.name);
        for owner in of_crops.chain(self.photos.values_mut()) {
            *owner = name.into();
        }
        self.meant = [name.into()].into();
        self.is_one_person = true;
    }

    fn assigned_by_the_user(&self) -> Vec<FaceKey> {
        let assigned = self.crops.iter().filter(|it| it.is_assigned_by_the_user());
        assigned.map(|crop| crop.note.key).collect()
    }

    fn of_people(
        root: &Path,
        purpose: Purpose,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        let home = home_of(&root.real().at(root)?);
        let record = Record::read(root)?;
        let mut listing = Listing {
            witnessed: record.is_none().then(BTreeSet::new),
            ..Listing::default()
        };
        listing.read(root, observer)?;
        let is_home = listing.crops.iter().any(|crop| crop.note.home == home);
        let mut contents = Self {
            crops: listing.crops,
            photos: listing.photos,
            meant: listing.with_a_video,
            is_sorted_into: is_home || has_signs_of_sorting(root),
            unlisted: listing.unlisted,
            ..Self::default()
        };
        let mut witnessed = listing.witnessed.unwrap_or_default();
        if contents.is_sorted_into || purpose == Purpose::SortInto {
            // A crop that was taken out of its person's folder is nobody's.
            contents.crops.retain(|crop| !crop.is_loose());
            // A merge leaves empty folders behind. One means a person only if the user named it.
            listing.with_a_folder.retain(|name| is_chosen(name));
        } else {
            // A few crops that were copied elsewhere do not make all the others deleted.
            witnessed.clear();
        }
        contents.meant.extend(listing.with_a_folder);
        contents.compare_with(record.unwrap_or_default(), witnessed);
        Ok(contents)
    }

    /// One person's share of a folder that faces have been sorted into.
    fn of_only(mut self, name: &OsStr) -> Self {
        self.assigned = self.assigned_by_the_user();
        self.crops.retain(|crop| crop.name == name);
        self.photos.retain(|_, owner| owner == name);
        let is_theirs = |(path, _): &(PathBuf, String)| path.iter().any(|part| part == name);
        Self {
            meant: [name.into()].into(),
            is_sorted_into: false,
            is_one_person: true,
            unlisted: self.unlisted.filter(is_theirs),
            ..self
        }
    }

    /// Compares the crops that are there with those that there have been.
    fn compare_with(&mut self, record: Recorded, witnessed: BTreeSet<FaceKey>) {
        let recorded: HashSet<FaceKey> = record.faces.iter().map(|&(key, _)| key).collect();
        let present: HashSet<FaceKey> = self.crops.iter().map(|crop| crop.note.key).collect();
        let is_gone = |key: &FaceKey| !present.contains(key);

        let of_crops = self.crops.iter().map(|it| (it.note.key, it.note.person));
        self.unrecorded = of_crops.filter(|it| !recorded.contains(&it.0)).collect();
        let gone_unrecorded = witnessed.into_iter().filter(is_gone);
        self.unrecorded.extend(gone_unrecorded.map(|key| (key, 0)));

        let all = || record.faces.iter().chain(&self.unrecorded);
        self.deleted = all().map(|&(key, _)| key).filter(is_gone).collect();
        let given = all()
            .map(|(_, number)| number)
            .chain(record.numbers.values());
        self.next_number = given.max().map_or(0, |last| last.saturating_add(1));
        self.numbers = record.numbers;
    }
}

/// The sorted folder that a person's folder really lies in, if there is one.
fn sorted_folder_around(folder: &Path) -> Option<PathBuf> {
    let real = folder.real().ok()?;
    let parent = real.parent()?;
    has_signs_of_sorting(parent).then(|| parent.into())
}

/// A copy of a folder may lack its hidden record, but has its page.
fn has_signs_of_sorting(folder: &Path) -> bool {
    let has_record = Record::path_in(folder)
        .metadata()
        .is_ok_and(|it| it.len() > 0);
    has_record || PageFile::of(folder).is_ok_and(|page| page == PageFile::Ours)
}
