//! The savers for what a run keeps beside its rows: sidecars, and pictures.

use std::sync::Arc;

use faceloc::DescribedFace;
use faceloc::internal::Photo;
use faceloc_rows::SidecarState;
use faceloc_xmp::{FoundFace, PhotoFile, SidecarWriter, Written};

use crate::identify::Identifier;
use crate::pictures::Pictures;
use crate::saver::{SaveError, Saver, Searched};
use crate::search::Scanner;

/// Writes each photo's faces to its XMP sidecar. The frames of a video get none.
pub struct Sidecars {
    writer: SidecarWriter,
    identifier: Option<Arc<Identifier>>,
}

impl Sidecars {
    /// Sidecars for the faces that `scanner` finds. Faces keep the names that they have there.
    pub fn new(scanner: &Scanner) -> Self {
        Self {
            writer: SidecarWriter::new(scanner.detector(), scanner.options().upsample),
            identifier: None,
        }
    }

    /// Also writes the names that `identifier` gives the faces.
    #[must_use]
    pub fn with_names(mut self, identifier: Arc<Identifier>) -> Self {
        self.identifier = Some(identifier);
        self
    }

    fn write(&self, searched: &mut Searched<'_, '_>) -> Result<(), faceloc_xmp::Error> {
        let Photo::File { file, image } = searched.photo else {
            return Ok(());
        };
        let identifier = self.identifier.as_deref();
        let names = match identifier {
            Some(identifier) => identifier.names_of(searched.faces),
            None => vec![None; searched.faces.len()],
        };
        let found_face = |(described, name): (&DescribedFace, _)| {
            let doubtful = identifier.map(|own| own.doubtful_names(described));
            FoundFace::new(&described.face, name).with_doubtful_names(doubtful.unwrap_or_default())
        };
        let faces: Vec<FoundFace> = searched.faces.iter().zip(names).map(found_face).collect();
        let photo = PhotoFile {
            path: searched.path,
            file,
            decoded: image,
        };
        let known_people = identifier.map(Identifier::names_it_can_rule_out);
        let written = self
            .writer
            .write(photo, &faces, known_people.as_ref(), searched.detector)?;
        searched.saved.sidecar = Some(match written {
            Written::Yes => SidecarState::Written,
            Written::NoneNeeded => SidecarState::NotNeeded,
        });
        Ok(())
    }
}

/// Saves sidecars, pictures, or both.
#[derive(Default)]
pub struct Extras {
    /// The sidecars to write.
    pub sidecars: Option<Sidecars>,
    /// The pictures to save.
    pub pictures: Option<Arc<Pictures>>,
}

impl Saver for Extras {
    fn save(&self, mut searched: Searched<'_, '_>) -> Result<(), SaveError> {
        // The sidecar comes first, since the last picture is drawn on the image itself. If it
        // fails, the pictures are still saved.
        let sidecar_result = match &self.sidecars {
            Some(sidecars) => sidecars.write(&mut searched),
            None => Ok(()),
        };
        if let Some(pictures) = &self.pictures {
            pictures.save(searched)?;
        }
        Ok(sidecar_result?)
    }
}
