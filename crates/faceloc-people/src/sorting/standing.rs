//! Tells which faces are still to be sorted, and what has been decided about the others.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

use faceloc::internal::Comparison;

use super::folders::Folders;
use crate::folder::{Contents, Crop, FaceSet, KeyIndex};
use crate::library::{Library, LibraryFace};

/// Where a face stands before it is sorted.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// It is to be sorted.
    Open,
    /// It is to be sorted, but the user has given its crop to somebody who is not among the known.
    SomebodyElses,
    /// It is too small or too blurred to trust.
    Untrusted,
    /// The user has deleted its crop.
    Deleted,
    /// Its picture lies in the folder that is written to, and so is no photo of the library's.
    WithinTheFolder,
    /// Its crop is in the folder of this person.
    Placed {
        name: OsString,
        /// The crop, if that is in the folder that is written to.
        crop: Option<PathBuf>,
    },
}

impl Standing {
    pub fn is_to_be_sorted(&self) -> bool {
        matches!(self, Self::Open | Self::SomebodyElses)
    }
}

/// The standing of each of a library's faces.
pub fn of_faces(library: &Library, folders: &Folders, comparison: Comparison) -> Vec<Standing> {
    let mut standings = vec![Standing::Open; library.faces.len()];
    if let Some(target) = &folders.target {
        for (face, standing) in library.faces.iter().zip(&mut standings) {
            if library.shots()[face.shot].file.starts_with(&target.path) {
                *standing = Standing::WithinTheFolder;
            }
        }
        Decisions::of(&target.contents, library, comparison).apply(&mut standings, Crops::AreOwn);
    }
    if let Some(known) = &folders.known {
        Decisions::of(known, library, comparison).apply(&mut standings, Crops::AreElsewhere);
    }
    for (face, standing) in library.faces.iter().zip(&mut standings) {
        if *standing == Standing::Open && !face.quality.is_enough_for(comparison) {
            *standing = Standing::Untrusted;
        }
    }
    spread_over_tracks(library, comparison, &mut standings);
    standings
}

/// Whether a folder's crops are in the folder that is written to.
#[derive(Clone, Copy, PartialEq)]
enum Crops {
    AreOwn,
    AreElsewhere,
}

/// What one folder says about a library's faces.
struct Decisions<'a> {
    library: &'a Library,
    comparison: Comparison,
    crops: &'a [Crop],
    crop_index: KeyIndex<usize>,
    deleted: FaceSet,
    assigned: FaceSet,
}

impl<'a> Decisions<'a> {
    fn of(contents: &'a Contents, library: &'a Library, comparison: Comparison) -> Self {
        let keys = contents.crops.iter().map(|crop| crop.note.key);
        Self {
            library,
            comparison,
            crops: &contents.crops,
            crop_index: keys.zip(0..).collect(),
            deleted: contents.deleted.iter().copied().collect(),
            assigned: contents.assigned.iter().copied().collect(),
        }
    }

    fn apply(&self, standings: &mut [Standing], crops: Crops) {
        if self.crop_index.is_empty() && self.deleted.is_empty() && self.assigned.is_empty() {
            return;
        }
        let faces = &self.library.faces;
        let shot_of = |face: &LibraryFace| &self.library.shots()[face.shot];
        let by_place: Vec<Option<usize>> = faces.iter().map(|it| self.crop_at(it)).collect();
        let still_there = faces
            .iter()
            .zip(&by_place)
            .filter(|(face, _)| !shot_of(face).is_gone);
        let of_unmoved_photos: HashSet<usize> = still_there.filter_map(|(_, crop)| *crop).collect();

        for ((face, by_place), standing) in faces.iter().zip(by_place).zip(standings) {
            if *standing != Standing::Open {
                continue;
            }
            let is_in = |set: &FaceSet| set.has(shot_of(face).id, face.rect, &face.numbers);
            let is_deleted = is_in(&self.deleted);
            // A crop with the same numbers is of this photo before it was moved. If that photo is
            // still there, this one is a copy of it, and gets a crop of its own once.
            let is_due_a_crop = |crop: &usize| of_unmoved_photos.contains(crop) && !is_deleted;
            let by_numbers = self.crop_index.with_numbers(&face.numbers);
            if let Some(crop) = by_place.or(by_numbers.filter(|crop| !is_due_a_crop(crop))) {
                let crop = &self.crops[crop];
                *standing = Standing::Placed {
                    name: crop.name.clone(),
                    crop: (crops == Crops::AreOwn).then(|| crop.path.clone()),
                };
            } else if is_deleted {
                *standing = Standing::Deleted;
            } else if by_numbers.is_none() && is_in(&self.assigned) {
                *standing = Standing::SomebodyElses;
            }
        }
    }

    /// The crop that was cut at a face's place, unless another photo has since taken that one's
    /// path.
    fn crop_at(&self, face: &LibraryFace) -> Option<usize> {
        let picture = self.library.shots()[face.shot].id;
        let crop = self.crop_index.at_place_of(picture, face.rect)?;
        let note = &self.crops[crop].note;
        let is_comparable = Some(&note.encoder) == self.library.encoder();
        let distance = self
            .comparison
            .metric
            .distance(&note.numbers, &face.numbers);
        let is_another = is_comparable && distance > self.comparison.grouping_tolerance.into();
        (!is_another).then_some(crop)
    }
}

/// What the user does to a track's crop holds for the faces that it stands for.
fn spread_over_tracks(library: &Library, comparison: Comparison, standings: &mut [Standing]) {
    let is_decided = |face: usize| {
        matches!(
            standings[face],
            Standing::Placed { .. } | Standing::Deleted | Standing::SomebodyElses
        )
    };
    let stand_ins = library.stand_ins(comparison.metric, is_decided);
    for (face, stand_in) in stand_ins.into_iter().enumerate() {
        let (Standing::Open, Some(stand_in)) = (&standings[face], stand_in) else {
            continue;
        };
        let Standing::Placed { name, .. } = &standings[stand_in] else {
            standings[face] = standings[stand_in].clone();
            continue;
        };
        if library.may_be_one_person(comparison, [face, stand_in]) {
            let name = name.clone();
            standings[face] = Standing::Placed { name, crop: None };
        }
    }
}
