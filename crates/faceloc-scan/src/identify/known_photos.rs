//! Reads a folder of known people, which has a photo under each one's name, or a folder of photos.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use faceloc::DescribedFace;
use faceloc::internal::{Comparison, Enrolment, Evidence, KnownFace, KnownPhoto, Roster};
use faceloc_rows::Row;

use super::identifier::numbers_of;
use crate::error::Error;
use crate::observer::Observer;
use crate::search::Scanner;
use crate::summary::Summary;
use crate::walk::{Inputs, Videos};

/// The faces in the photos of each known person.
#[derive(Default)]
pub struct KnownPhotos {
    by_name: BTreeMap<OsString, Vec<KnownPhoto>>,
    /// The path of each photo, at the index of its id.
    paths: Vec<PathBuf>,
}

impl KnownPhotos {
    /// Searches `known`, which is a folder or one photo. The scanner has to give embeddings or
    /// encodings.
    pub fn scan(
        known: &Path,
        scanner: &Scanner,
        observer: &mut dyn Observer,
    ) -> Result<(Self, Summary), Error> {
        let mut photos = Self::default();
        let inputs = Inputs::new(vec![known.into()], Videos::None);
        let summary = scanner.scan(inputs, observer, |row| {
            photos.add(row, known);
            Ok::<(), Error>(())
        })?;
        Ok((photos, summary))
    }

    fn add(&mut self, row: &Row, known: &Path) {
        let Ok(found) = &row.result else {
            return;
        };
        let path = &row.origin.path;
        let faces: Vec<KnownFace> = found.faces.iter().filter_map(known_face).collect();
        if faces.is_empty() {
            log::warn!(
                "{}: no face is found in it, so it is left out",
                path.display()
            );
            return;
        }
        let id = self.paths.len();
        self.paths.push(path.clone());
        let own_photos = self.by_name.entry(name_of(path, known)).or_default();
        own_photos.push(KnownPhoto { id, faces });
    }

    /// Picks each person's face in their group photos. Logs the picks that are less than sure, and
    /// the photos that have to be left out.
    pub fn into_gallery(self, comparison: Comparison) -> Roster<OsString> {
        let enrolment = Enrolment::new(self.by_name, comparison);
        for (id, evidence) in enrolment.picks {
            let face = match evidence {
                Evidence::OnlyStranger => "the one face in it that is nobody else's",
                Evidence::Largest => "the largest face in it",
                Evidence::LikeKnownFace | Evidence::Recurring => continue,
            };
            log::info!("{}: {face} is taken", self.paths[id].display());
        }
        for photo in enrolment.left_out {
            log::warn!(
                "{}: it has {} faces, and no other photo tells which is meant, so it is left out; \
                 crop it to that face",
                self.paths[photo.id].display(),
                photo.faces.len()
            );
        }
        enrolment.gallery
    }
}

fn known_face(described: &DescribedFace) -> Option<KnownFace> {
    let rect = described.face.rect().map(f64::from);
    Some(KnownFace {
        numbers: numbers_of(described)?.to_vec(),
        area: rect.width().max(0.0) * rect.height().max(0.0),
    })
}

/// The name of the photo's topmost folder within `known`, or else its own name without the ending.
fn name_of(photo: &Path, known: &Path) -> OsString {
    let folders = photo.strip_prefix(known).ok().and_then(Path::parent);
    match folders.and_then(|folders| folders.components().next()) {
        Some(Component::Normal(folder)) => folder.into(),
        _ => photo.file_stem().unwrap_or_default().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_person_is_named_after_their_folder_or_else_their_photo() {
        for (photo, known) in [
            ("known/Ada/2020/a.jpg", "known"),
            ("known/Ada.jpg", "known"),
            ("known/Ada.jpg", "known/Ada.jpg"),
        ] {
            assert_eq!(name_of(photo.as_ref(), known.as_ref()), "Ada");
        }
    }
}
