//! `--xmp`: a photo's faces as regions of the Metadata Working Group, in a sidecar beside it.

mod area;
mod captions;
mod earlier;
mod file;
mod fingerprint;
mod merge;
mod packet;
mod rdf;
mod region;
mod seal;
mod start;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use area::{Area, Layout};
use earlier::{Earlier, Present};
use faceloc::internal::Photo;
use faceloc::internal::stored_image;
use faceloc::{Detector, ImageFile};
use faceloc_formats::sidecar;
use faceloc_saving as saving;
use file::SidecarFile;
use fingerprint::Fingerprint;
use image::RgbImage;
use merge::Findings;
use packet::Packet;
use region::OurRegion;

use crate::detect::Searched;

pub struct Sidecars {
    /// What this run's regions say of the search that found them.
    finder: String,
    /// The folders that are clear of what a killed run has left.
    cleared: Mutex<HashSet<PathBuf>>,
}

/// What `identify` knows of a photo.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// An entry for each face.
    pub of_faces: &'a [Option<String>],
    /// The people that it can tell a face is not.
    pub people: &'a HashSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Written {
    /// The sidecar has the photo's faces.
    Yes,
    /// There is no sidecar, since the photo's own regions have all its faces.
    NoneNeeded,
}

impl Sidecars {
    pub fn new(detector: &Detector, upsample: u32) -> Self {
        let settings = detector.settings();
        let scale = match settings.min_face {
            Some(pixels) => format!("--min-face {pixels}"),
            None => format!("--upsample {upsample}"),
        };
        let rotations = if settings.rotations {
            " --rotations"
        } else {
            ""
        };
        let finder = format!(
            "--model {} {scale}{rotations}",
            settings.model.unwrap_or_default()
        );
        Self {
            finder,
            cleared: Mutex::default(),
        }
    }

    /// Without `names`, faces keep those that an earlier run gave them. A video's frame gets no sidecar.
    pub fn write(&self, searched: &mut Searched<'_, '_>, names: Option<Names<'_>>) -> Result<()> {
        let &mut Photo::File { file: photo, .. } = searched.photo else {
            return Ok(());
        };
        let path = sidecar::path_of(searched.path);
        let written = self.write_to(&path, photo, searched, names);
        let outcome = if path.exists() || path.is_symlink() {
            "is left as it is"
        } else {
            "is not made"
        };
        searched.saved.sidecar =
            Some(written.with_context(|| format!("{} {outcome}", path.display()))?);
        Ok(())
    }

    fn write_to(
        &self,
        path: &Path,
        photo: &ImageFile,
        searched: &mut Searched<'_, '_>,
        names: Option<Names<'_>>,
    ) -> Result<Written> {
        let file = SidecarFile::read(path)?;
        let earlier = Earlier::read(&file)?;
        if searched.faces.is_empty()
            && earlier.regions.is_empty()
            && (earlier.is_the_users || !file.has_packet())
        {
            return Ok(Written::NoneNeeded);
        }
        let base = if earlier.is_the_users {
            file.text.clone()
        } else {
            start::from_photo(searched.path, &stored_image(photo).metadata())?
        };
        let document = rdf::parse(&base)?;
        let packet = Packet::read(&document)?;
        // A photo manager may have copied regions of ours into the photo itself.
        let earlier = if file.has_packet() {
            earlier
        } else {
            Earlier::of(&packet, false)
        };

        let layout = Layout {
            upright_size: [photo.width(), photo.height()],
            orientation: stored_image(photo).orientation(),
        };
        let areas: Vec<Area> = searched
            .faces
            .iter()
            .map(|described| layout.area_of(&described.face))
            .collect();
        let image = searched.photo.image()?;
        let is_newer = is_newer(searched.path, &file.place);
        let still_shown = earlier.still_shown(&Present {
            image,
            layout,
            faces: &areas,
            is_newer,
            detector: searched.detector,
        })?;
        earlier.warn_of_doubtful_names(path, &still_shown, &packet, is_newer);
        let findings = self.findings(&areas, image, layout, names);
        let regions = merge::merge(still_shown, &packet.theirs(), findings);

        let text = packet.with_regions(&regions, layout.stored_size())?;
        if !file.has_packet() && text == base {
            return Ok(Written::NoneNeeded);
        }
        let text = if earlier.is_the_users {
            text
        } else {
            seal::sealed(&text)
        };
        if text != file.text {
            self.clear_beside(&file.place);
            file.write(&text, searched.path)?;
        }
        Ok(Written::Yes)
    }

    fn findings<'a>(
        &'a self,
        areas: &[Area],
        image: &RgbImage,
        layout: Layout,
        names: Option<Names<'a>>,
    ) -> Findings<'a> {
        let region = |(index, &area): (usize, &Area)| OurRegion {
            area,
            name: names.and_then(|names| names.of_faces[index].clone()),
            finder: Some(self.finder.clone()),
            fingerprint: Some(Fingerprint::of(area, image, layout)),
        };
        let faces = areas.iter().enumerate().map(region).collect();
        Findings {
            faces,
            finder: &self.finder,
            people: names.map(|names| names.people),
        }
    }

    fn clear_beside(&self, sidecar: &Path) {
        let mut cleared = self.cleared.lock().unwrap_or_else(PoisonError::into_inner);
        if sidecar
            .parent()
            .is_some_and(|folder| cleared.insert(folder.into()))
        {
            saving::clear_beside(sidecar);
        }
    }
}

fn is_newer(photo: &Path, sidecar: &Path) -> bool {
    let modified = |path: &Path| {
        path.metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
    };
    modified(photo) > modified(sidecar)
}
