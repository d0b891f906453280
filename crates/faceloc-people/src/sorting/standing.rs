//! Tells which faces are still to be sorted, and what has been decided about the others.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use faceloc::internal::Comparison;

use super::folders::Folders;
use crate::folder::{Contents, Crop, KeyIndex};
use crate::library::{Library, LibraryFace};

/// Where a face stands before it is sorted.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// It is to be sorted.
    Open,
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

/// The standing of each of a library's faces.
pub fn of_faces(library: &Library, folders: &Folders, comparison: Comparison) -> Vec<Standing> {
    let mut standings = vec![Standing::Open; library.faces.len()];
    if let Some(target) = &folders.target {
        for (face, standing) in library.faces.iter().zip(&mut standings) {
            if library.shots()[face.shot].file.starts_with(&target.path) {
                *standing = Standing::WithinTheFolder;
            }
        }
        Decisions::of(&target.contents, true, library, comparison).apply(&mut standings);
    }
    if let Some(known) = &folders.known {
        Decisions::of(known, false, library, comparison).apply(&mut standings);
    }
    spread_deletions_over_tracks(library, &mut standings);
    for (face, standing) in library.faces.iter().zip(&mut standings) {
        if *standing == Standing::Open && !face.quality.is_enough_for(comparison) {
            *standing = Standing::Untrusted;
        }
    }
    standings
}

/// What one folder says about a library's faces.
struct Decisions<'a> {
    library: &'a Library,
    comparison: Comparison,
    crops: &'a [Crop],
    crop_index: KeyIndex<usize>,
    deleted: KeyIndex<()>,
    is_target: bool,
}

impl<'a> Decisions<'a> {
    fn of(
        contents: &'a Contents,
        is_target: bool,
        library: &'a Library,
        comparison: Comparison,
    ) -> Self {
        let keys = contents.crops.iter().map(|crop| crop.note.key);
        Self {
            library,
            comparison,
            crops: &contents.crops,
            crop_index: keys.zip(0..).collect(),
            deleted: contents.deleted.iter().map(|&key| (key, ())).collect(),
            is_target,
        }
    }

    fn apply(&self, standings: &mut [Standing]) {
        if self.crop_index.is_empty() && self.deleted.is_empty() {
            return;
        }
        let faces = &self.library.faces;
        let by_place: Vec<Option<usize>> = faces.iter().map(|it| self.crop_at(it)).collect();
        let claimed: HashSet<usize> = by_place.iter().flatten().copied().collect();
        for ((face, by_place), standing) in faces.iter().zip(by_place).zip(standings) {
            if *standing != Standing::Open {
                continue;
            }
            let key = self.library.key_of(face);
            let picture = self.library.shots()[face.shot].id;
            let is_deleted = self.deleted.has(picture, face.rect, key);
            // A crop with the same numbers is of this photo before it was moved. If that photo is
            // still there, this one is a copy of it, and gets a crop of its own once.
            let is_its_own = |crop: &usize| is_deleted || !claimed.contains(crop);
            let by_numbers = self.crop_index.with_numbers_of(key).filter(is_its_own);
            match by_place.or(by_numbers) {
                Some(crop) => *standing = self.placed_by(&self.crops[crop]),
                None if is_deleted => *standing = Standing::Deleted,
                None => {}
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

    fn placed_by(&self, crop: &Crop) -> Standing {
        Standing::Placed {
            name: crop.name.clone(),
            crop: self.is_target.then(|| crop.path.clone()),
        }
    }
}

/// One track of one video.
pub type TrackId<'a> = (&'a Path, usize, u64);

pub fn track_of<'a>(library: &'a Library, face: &LibraryFace) -> Option<TrackId<'a>> {
    let shot = &library.shots()[face.shot];
    let (stream, _) = shot.frame?;
    Some((&shot.file, stream, face.track?))
}

/// A track has one crop, which stands for all its faces.
fn spread_deletions_over_tracks(library: &Library, standings: &mut [Standing]) {
    let with_standing = library.faces.iter().zip(&*standings);
    let deleted = with_standing.filter(|(_, standing)| **standing == Standing::Deleted);
    let tracks: HashSet<TrackId<'_>> = deleted
        .filter_map(|(it, _)| track_of(library, it))
        .collect();
    for (face, standing) in library.faces.iter().zip(standings) {
        let is_deleted = track_of(library, face).is_some_and(|track| tracks.contains(&track));
        if is_deleted && *standing == Standing::Open {
            *standing = Standing::Deleted;
        }
    }
}
