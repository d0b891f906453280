//! From the photos that a client gives of a person to the crops of that person's face.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use faceloc::internal::pipeline::MemoryBudget;
use faceloc::internal::{Enrolment, KnownPhoto, stored_image};
use faceloc::{DescribedFace, ImageFile};
use faceloc_rows::{BoxedError, Found};
use faceloc_saving::Replacement;

use super::fingerprint::Fingerprint;
use super::name::NewName;
use crate::encoder::Encoder;
use crate::error::{AtPath, Error};
use crate::folder::{NO_HOME, Note, PictureId};
use crate::identifier::Identifier;
use crate::known_photos::known_faces;
use crate::library::{Portrait, crops_of};

/// The crop of a face that is to be registered.
pub struct NewFace {
    /// The JPEG, without its note.
    jpeg: Vec<u8>,
    note: Note,
}

impl NewFace {
    /// Cuts a face from its file.
    pub fn cut(
        file: &ImageFile,
        face: &DescribedFace,
        encoder: Encoder,
        budget: &MemoryBudget,
    ) -> Result<Self, BoxedError> {
        let numbers: Box<[f32]> = face.numbers().ok_or(Error::NoNumbers)?.into();
        let portrait = Portrait {
            rect: face.face.unclipped,
            keypoints: face.face.keypoints,
        };
        let _reservation = budget.take(stored_image(file).decoding_bytes());
        let jpeg = crops_of(file, &[portrait])?.remove(0);

        // An upload has no path, so only its numbers can ever lead to its key.
        let picture = PictureId::new(Path::new(""), [file.width(), file.height()], None);
        let note = Note {
            key: picture.key_of(portrait.rect, &numbers),
            person: 0,
            home: NO_HOME,
            encoder,
            numbers,
            witnessed: Vec::new(),
        };
        Ok(Self { jpeg, note })
    }

    pub(super) fn numbers(&self) -> &[f32] {
        &self.note.numbers
    }

    /// Saves the crop in a person's folder, unless it is there already. Returns whether it is new.
    pub(super) fn save_in(&self, folder: &Path) -> Result<bool, Error> {
        let person = folder.file_name().unwrap_or_default();
        let mut bytes = self.note.added_to(&self.jpeg).at(folder)?;
        loop {
            let fingerprint = Fingerprint::of(&bytes);
            let path = folder.join(fingerprint.name_when_registered(person));
            if fs::symlink_metadata(&path).is_err() {
                let file = Replacement::of(&path).at(&path)?;
                file.finish_with(&bytes).at(&path)?;
                return Ok(true);
            }
            if Fingerprint::of_file(&path).is_ok_and(|saved| saved == fingerprint) {
                return Ok(false);
            }
            // The user has edited that file. A byte after the JPEG's end gives ours another name.
            bytes.push(0);
        }
    }
}

/// The face of the person with this `name` in each of some photos, unless nothing tells which it
/// is. The evidence is the same as for the photos in a folder of people.
pub fn own_faces<'a>(
    name: &NewName,
    photos: &'a [Found],
    identifier: &Identifier,
) -> Vec<Option<&'a DescribedFace>> {
    let known = &identifier.known().roster;
    let name = name.as_in(known);
    let mut with_faces = Vec::new();
    for (id, photo) in photos.iter().enumerate() {
        let faces = known_faces(photo.faces.iter().collect());
        if !faces.is_empty() {
            with_faces.push(KnownPhoto { id, faces });
        }
    }
    let earlier_faces = known.face_count_of(&name);
    let photos_by_name = BTreeMap::from([(name.clone(), with_faces)]);
    let enrolment = Enrolment::new(known.clone(), photos_by_name, identifier.comparison());

    let picked = &enrolment.gallery.faces_of(&name)[earlier_faces..];
    let is_picked = |face: &&DescribedFace| picked.iter().any(|it| Some(&**it) == face.numbers());
    let own_face = |photo: &'a Found| photo.faces.iter().find(is_picked);
    photos.iter().map(own_face).collect()
}
