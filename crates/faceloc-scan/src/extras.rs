//! The savers for what a run keeps beside its rows: sidecars, and pictures.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use faceloc::DescribedFace;
use faceloc::internal::Photo;
use faceloc_rows::SidecarState;
use faceloc_xmp::{FoundFace, PhotoFile, SidecarWriter, Written};

use crate::pictures::Pictures;
use crate::saver::{SaveError, Saver, Searched};
use crate::search::Scanner;

/// Knows the names of some people.
pub trait Namer: Send + Sync {
    /// The name of each face of a photo, which has this width and height.
    fn names_of(
        &self,
        photo: &Path,
        size: [u32; 2],
        faces: &[DescribedFace],
    ) -> Vec<Option<String>>;

    /// The names that a face loses in its sidecar, unless it matches that person or is doubtful.
    fn names_it_can_rule_out(&self) -> HashSet<String>;

    /// The people to whom a face is too far to get their name, and too near to lose it.
    fn doubtful_names(&self, face: &DescribedFace) -> Vec<String>;
}

/// Writes each photo's faces to its XMP sidecar. The frames of a video get none.
pub struct Sidecars {
    writer: SidecarWriter,
    namer: Option<Arc<dyn Namer>>,
}

impl Sidecars {
    /// Sidecars for the faces that `scanner` finds. Faces keep the names that they have there.
    pub fn new(scanner: &Scanner) -> Self {
        Self {
            writer: SidecarWriter::new(scanner.detector(), scanner.options().upsample),
            namer: None,
        }
    }

    /// Also writes the names that `namer` gives the faces.
    #[must_use]
    pub fn with_names(mut self, namer: Arc<dyn Namer>) -> Self {
        self.namer = Some(namer);
        self
    }

    fn write(&self, searched: &mut Searched<'_, '_>) -> Result<(), faceloc_xmp::Error> {
        let Photo::File { file, image } = searched.photo else {
            return Ok(());
        };
        let namer = self.namer.as_deref();
        let names = match namer {
            Some(namer) => {
                namer.names_of(searched.path, [file.width(), file.height()], searched.faces)
            }
            None => vec![None; searched.faces.len()],
        };
        let found_face = |(described, name): (&DescribedFace, _)| {
            let doubtful = namer.map(|own| own.doubtful_names(described));
            FoundFace::new(&described.face, name).with_doubtful_names(doubtful.unwrap_or_default())
        };
        let faces: Vec<FoundFace> = searched.faces.iter().zip(names).map(found_face).collect();
        let photo = PhotoFile {
            path: searched.path,
            file,
            decoded: image,
        };
        let known_people = namer.map(Namer::names_it_can_rule_out);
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
