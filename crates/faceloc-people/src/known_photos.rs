//! Finds each known person's face in the photos that users have given of them.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use faceloc::DescribedFace;
use faceloc::internal::{
    Comparison, Enrolment, Evidence, KnownFace, KnownPhoto, Roster, check_cancelled,
};
use faceloc_rows::Stamp;
use faceloc_scan::{Found, Inputs, Observer, Scanner, Videos};

use crate::error::Error;

/// A detector with keypoints that is set to miss nothing also finds much below this score that is
/// no face.
const LEAST_SCORE: f32 = 0.6;

/// A picture that has to be searched.
pub struct Unsearched {
    pub name: OsString,
    /// It is a crop, whose own face is the one in its middle.
    pub is_crop: bool,
}

/// The faces that earlier readings of a folder have found in its pictures.
#[derive(Default)]
pub struct SearchedPhotos {
    by_path: HashMap<PathBuf, SearchedPhoto>,
    /// Whether a search has lacked memory or open files, so that another try may find more.
    pub has_run_short: bool,
}

struct SearchedPhoto {
    /// The file's stamp from before its search.
    stamp: Option<Stamp>,
    faces: Vec<KnownFace>,
    is_in_use: bool,
}

impl SearchedPhotos {
    /// Forgets the pictures that no reading has used since the last call.
    pub fn forget_unused(&mut self) {
        self.by_path
            .retain(|_, photo| std::mem::take(&mut photo.is_in_use));
    }

    fn is_current(&self, path: &Path) -> bool {
        let photo = self.by_path.get(path);
        photo.is_some_and(|photo| photo.stamp == Stamp::of(path))
    }

    /// Searches those of some pictures that are new or have changed.
    fn update(
        &mut self,
        pictures: &BTreeMap<PathBuf, Unsearched>,
        scanner: &Scanner,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let paths = pictures.keys().filter(|path| !self.is_current(path));
        let paths: Vec<PathBuf> = paths.cloned().collect();
        if paths.is_empty() {
            return Ok(());
        }
        for path in &paths {
            self.by_path.remove(path);
        }
        scanner.scan(Inputs::new(paths, Videos::None), observer, |row| {
            let path = &row.origin.path;
            self.has_run_short |= row.ran_short();
            if let (Ok(found), Some(picture)) = (&row.result, pictures.get(path)) {
                let photo = SearchedPhoto {
                    stamp: row.origin.stamp,
                    faces: faces_of(path, picture, found),
                    is_in_use: true,
                };
                self.by_path.insert(path.clone(), photo);
            }
            check_cancelled().map_err(Error::from)
        })?;
        Ok(())
    }
}

/// The faces in the photos of each known person.
#[derive(Default)]
pub struct KnownPhotos {
    by_name: BTreeMap<OsString, Vec<KnownPhoto>>,
    /// The path of each photo and the name of its person, at the index of its id.
    photos: Vec<(PathBuf, OsString)>,
    /// Whether any photo could not be searched.
    pub has_failures: bool,
}

impl KnownPhotos {
    /// Searches some pictures, but for those that have been `searched`. The scanner has to give
    /// embeddings or encodings.
    pub fn scan(
        pictures: &BTreeMap<PathBuf, Unsearched>,
        scanner: &Scanner,
        searched: &mut SearchedPhotos,
        observer: &mut dyn Observer,
    ) -> Result<Self, Error> {
        searched.update(pictures, scanner, observer)?;
        let mut photos = Self::default();
        for (path, picture) in pictures {
            let Some(photo) = searched.by_path.get_mut(path) else {
                photos.has_failures = true;
                continue;
            };
            photo.is_in_use = true;
            if !photo.faces.is_empty() {
                photos.add(path, &picture.name, photo.faces.clone());
            }
        }
        Ok(photos)
    }

    fn add(&mut self, path: &Path, name: &OsString, faces: Vec<KnownFace>) {
        let id = self.photos.len();
        self.photos.push((path.into(), name.clone()));
        let own_photos = self.by_name.entry(name.clone()).or_default();
        own_photos.push(KnownPhoto { id, faces });
    }

    /// Picks each person's face in their group photos, and adds all to the `gallery`. Logs the
    /// picks that are guesses, and the photos that have to be left out. Also returns whose face is
    /// a guess.
    pub fn added_to(
        self,
        gallery: Roster<OsString>,
        comparison: Comparison,
    ) -> (Roster<OsString>, Vec<OsString>) {
        let enrolment = Enrolment::new(gallery, self.by_name, comparison);
        let mut guessed = Vec::new();
        for (id, evidence) in enrolment.picks {
            let face = match evidence {
                Evidence::OnlyStranger => "the one face in it that is nobody else's",
                Evidence::Largest => "the largest face in it",
                Evidence::LikeKnownFace | Evidence::Recurring => continue,
            };
            let (path, name) = &self.photos[id];
            log::info!("{}: {face} is taken", path.display());
            guessed.push(name.clone());
        }
        for photo in enrolment.left_out {
            log::warn!(
                "{}: it has {} faces, and no other photo tells which is meant, so it is left out; \
                 crop it to that face",
                self.photos[photo.id].0.display(),
                photo.faces.len()
            );
        }
        (enrolment.gallery, guessed)
    }
}

/// The faces of a picture of which one may be its person's.
fn faces_of(path: &Path, picture: &Unsearched, found: &Found) -> Vec<KnownFace> {
    let mut faces: Vec<&DescribedFace> = found.faces.iter().collect();
    if picture.is_crop {
        faces.retain(|face| is_in_the_middle(face, found));
        faces.truncate(1);
    }
    let faces = known_faces(faces);
    if faces.is_empty() {
        let path = path.display();
        log::warn!("{path}: no face is found in it, so it is left out");
    }
    faces
}

/// The numbers of some faces. What may be no face is dropped, unless that is all there is.
pub fn known_faces(mut faces: Vec<&DescribedFace>) -> Vec<KnownFace> {
    let is_sure = |it: &&DescribedFace| it.face.keypoints.is_none() || it.face.score >= LEAST_SCORE;
    if faces.iter().any(is_sure) {
        faces.retain(is_sure);
    }
    faces.into_iter().filter_map(known_face).collect()
}

fn is_in_the_middle(described: &DescribedFace, found: &Found) -> bool {
    let face = &described.face;
    (face.left..face.right).contains(&(found.width / 2))
        && (face.top..face.bottom).contains(&(found.height / 2))
}

fn known_face(described: &DescribedFace) -> Option<KnownFace> {
    let rect = described.face.rect().map(f64::from);
    Some(KnownFace {
        numbers: described.numbers()?.to_vec(),
        area: rect.width().max(0.0) * rect.height().max(0.0),
    })
}
