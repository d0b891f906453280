//! The steps from a photo's faces to its sidecar on the disk.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use faceloc::internal::stored_image;
use faceloc::{Detector, Face, ImageFile, Rect};
use faceloc_formats::sidecar;
use image::RgbImage;

use super::area::{Area, PhotoGeometry};
use super::earlier::{CurrentPhoto, EarlierSidecar};
use super::error::{Error, Problem};
use super::file::SidecarFile;
use super::fingerprint::Fingerprint;
use super::merge::{Findings, merge};
use super::new_packet::new_packet;
use super::packet::Packet;
use super::region::OurRegion;
use super::{rdf, seal};

/// Writes the sidecars of one run. Several threads may use it at once.
pub struct SidecarWriter {
    /// The model and the scale of the run's search, which each of its regions records.
    search: String,
    /// The folders from which the unfinished files of killed runs have been removed.
    cleared_folders: Mutex<HashSet<PathBuf>>,
}

/// A photo that gets a sidecar.
pub struct PhotoFile<'a> {
    /// The photo's path, beside which the sidecar goes.
    pub path: &'a Path,
    /// The opened photo.
    pub file: &'a ImageFile,
    /// The upright pixels, if they are decoded already. Otherwise they are put here when needed.
    pub decoded: &'a mut Option<RgbImage>,
}

/// A face that this run has found.
#[derive(Clone, Debug)]
pub struct FoundFace {
    rect: Rect<u32>,
    name: Option<String>,
    /// The people whose name the face does not get, but keeps if it has it.
    doubtful_names: Vec<String>,
}

/// What has become of a photo's sidecar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    /// The sidecar has the photo's faces.
    Yes,
    /// Nothing had to be written: the photo has no faces, or its own regions have them all.
    NoneNeeded,
}

/// The arguments of one call, beside its photo.
#[derive(Clone, Copy)]
struct Request<'a> {
    faces: &'a [FoundFace],
    known_people: Option<&'a HashSet<String>>,
    detector: &'a Detector,
}

impl FoundFace {
    /// A face in the upright photo, and the name of its person if the run knows that.
    pub fn new(face: &Face, name: Option<String>) -> Self {
        let rect = face.rect();
        Self {
            rect,
            name,
            doubtful_names: Vec::new(),
        }
    }

    /// Lets the face keep any of these names, if an earlier run has given it one.
    pub fn with_doubtful_names(self, doubtful_names: Vec<String>) -> Self {
        Self {
            doubtful_names,
            ..self
        }
    }
}

impl SidecarWriter {
    /// A writer for the faces that `detector` finds after `upsample` doublings of each photo.
    pub fn new(detector: &Detector, upsample: u32) -> Self {
        // Later runs compare this text with their own, so its form must not change.
        let settings = detector.settings();
        let mut search = format!("--model {}", settings.model.unwrap_or_default());
        search += &match settings.min_face {
            Some(pixels) => format!(" --min-face {pixels}"),
            None => format!(" --upsample {upsample}"),
        };
        if settings.rotations {
            search += " --rotations";
        }
        Self {
            search,
            cleared_folders: Mutex::default(),
        }
    }

    /// Puts a photo's `faces` into its sidecar, together with what earlier runs found and still
    /// holds.
    ///
    /// A run that names faces gives all its `known_people`, and can then also take a wrong name
    /// away. With `None`, faces keep the names that they have. The `detector` is used only to check
    /// regions that have no fingerprint.
    pub fn write(
        &self,
        photo: PhotoFile<'_>,
        faces: &[FoundFace],
        known_people: Option<&HashSet<String>>,
        detector: &Detector,
    ) -> Result<Written, Error> {
        let path = sidecar::path_of(photo.path);
        let request = Request {
            faces,
            known_people,
            detector,
        };
        self.write_to(&path, photo, request)
            .map_err(|problem| Error {
                exists: path.exists() || path.is_symlink(),
                sidecar: path,
                problem,
            })
    }

    fn write_to(
        &self,
        path: &Path,
        photo: PhotoFile<'_>,
        request: Request<'_>,
    ) -> Result<Written, Problem> {
        let file = SidecarFile::read(path)?;
        let mut earlier = EarlierSidecar::read(&file)?;
        // A sidecar that is wholly ours is renewed from the photo, even if it has no regions.
        let is_wholly_ours = file.has_packet() && !earlier.is_edited_by_others;
        if request.faces.is_empty() && earlier.regions.is_empty() && !is_wholly_ours {
            return Ok(Written::NoneNeeded);
        }

        let base = if earlier.is_edited_by_others {
            file.text.clone()
        } else {
            new_packet(photo.path, &stored_image(photo.file).metadata())?
        };
        let document = rdf::parse(&base)?;
        let packet = Packet::read(&document)?;
        if !file.has_packet() {
            // A photo manager may have copied regions of ours into the photo itself.
            earlier = EarlierSidecar::of(&packet);
        }

        let geometry = geometry_of(photo.file);
        let area_of = |face: &FoundFace| geometry.area_of(face.rect);
        let areas: Vec<Area> = request.faces.iter().map(area_of).collect();
        let current = CurrentPhoto {
            image: decode_once(photo.file, photo.decoded)?,
            geometry,
            faces: &areas,
            is_newer_than_sidecar: modified(photo.path) > modified(&file.real_path),
            detector: request.detector,
        };
        let valid_regions = earlier.valid_regions(&current)?;
        earlier.warn_of_doubtful_names(path, &valid_regions, &packet, &current);
        let theirs: Vec<_> = packet.their_regions().collect();
        let regions = merge(valid_regions, &theirs, self.findings(request, &current));

        let mut text = packet.with_regions(&regions, geometry.stored_size())?;
        if !file.has_packet() && text == base {
            return Ok(Written::NoneNeeded);
        }
        if !earlier.is_edited_by_others {
            text = seal::sealed(&text);
        }
        if text != file.text {
            self.clear_folder_once(&file.real_path);
            file.write(&text, photo.path)?;
        }
        Ok(Written::Yes)
    }

    fn findings<'a>(&'a self, request: Request<'a>, photo: &CurrentPhoto<'_>) -> Findings<'a> {
        let region = |(face, &area): (&FoundFace, &Area)| OurRegion {
            area,
            name: face.name.clone(),
            search: Some(self.search.clone()),
            fingerprint: Some(Fingerprint::of(area, photo.image, photo.geometry)),
        };
        let mut doubts = Vec::new();
        for (face, &area) in request.faces.iter().zip(photo.faces) {
            doubts.extend(face.doubtful_names.iter().map(|name| (area, name.as_str())));
        }
        Findings {
            doubts,
            faces: request.faces.iter().zip(photo.faces).map(region).collect(),
            search: &self.search,
            known_people: request.known_people,
        }
    }

    fn clear_folder_once(&self, sidecar: &Path) {
        let Some(folder) = sidecar.parent() else {
            return;
        };
        let cleared = self.cleared_folders.lock();
        let mut cleared = cleared.unwrap_or_else(PoisonError::into_inner);
        if cleared.insert(folder.into()) {
            faceloc_saving::clear_beside(sidecar);
        }
    }
}

fn geometry_of(file: &ImageFile) -> PhotoGeometry {
    PhotoGeometry {
        upright_size: [file.width(), file.height()],
        orientation: stored_image(file).orientation(),
    }
}

fn decode_once<'a>(
    file: &ImageFile,
    decoded: &'a mut Option<RgbImage>,
) -> Result<&'a RgbImage, faceloc::Error> {
    match decoded {
        Some(image) => Ok(image),
        None => Ok(decoded.insert(file.decode()?)),
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
