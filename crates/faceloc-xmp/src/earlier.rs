//! What earlier runs have left in a sidecar, and how much of it still holds.
//!
//! The first sidecars that faceloc wrote have no seal, and their regions have no fingerprints. They
//! are still read, and get both when they are next written.

use std::path::Path;

use faceloc::{Detector, Rect, Search};
use image::{GenericImageView, RgbImage, imageops};

use super::area::{Area, PhotoGeometry};
use super::error::Problem;
use super::file::SidecarFile;
use super::fingerprint::Fingerprint;
use super::packet::Packet;
use super::region::OurRegion;
use super::{rdf, seal};

/// Scaling a photo changes the ratio of its sides by less than this share.
const MOST_CHANGE_OF_SHAPE: f64 = 0.01;

/// A close look takes in a region and half of its size on each side.
const CLOSE_LOOK: Rect<f64> = Rect {
    left: -1.0,
    top: -1.0,
    right: 1.0,
    bottom: 1.0,
};

/// That part is scaled to this many pixels, at which every model finds its face.
const CLOSE_LOOK_SIDE: f64 = 240.0;

/// A photo as this run finds it.
pub struct CurrentPhoto<'a> {
    pub image: &'a RgbImage,
    pub geometry: PhotoGeometry,
    /// Where this run has found faces.
    pub faces: &'a [Area],
    pub is_newer_than_sidecar: bool,
    pub detector: &'a Detector,
}

/// What is known from a sidecar as it was before this run.
#[derive(Default)]
pub struct EarlierSidecar {
    pub regions: Vec<OurRegion>,
    /// The size of the stored image that the regions were made for.
    stated_size: Option<[u32; 2]>,
    /// The sidecar holds something that came neither from faceloc nor from the photo.
    pub is_edited_by_others: bool,
}

impl EarlierSidecar {
    pub fn read(file: &SidecarFile) -> Result<Self, Problem> {
        if !file.has_packet() {
            return Ok(Self::default());
        }
        let document = rdf::parse(&file.text)?;
        let packet = Packet::read(&document)?;
        let is_ours_without_seal =
            file.text.starts_with(seal::UNSEALED_START) && packet.has_only_our_regions();
        Ok(Self {
            is_edited_by_others: !is_ours_without_seal && !seal::is_intact(&file.text),
            ..Self::of(&packet)
        })
    }

    /// The regions of ours in a packet that nobody else has edited.
    pub fn of(packet: &Packet<'_>) -> Self {
        Self {
            regions: packet.our_regions().cloned().collect(),
            stated_size: packet.stated_size(),
            is_edited_by_others: false,
        }
    }

    /// The regions that still show what they showed when they were written. The others belong to a
    /// photo that has since been replaced.
    pub fn valid_regions(&self, photo: &CurrentPhoto<'_>) -> Result<Vec<OurRegion>, Problem> {
        let mut valid = Vec::new();
        for region in &self.regions {
            let current = Fingerprint::of(region.area, photo.image, photo.geometry);
            let is_valid = match region.fingerprint {
                Some(earlier) => earlier.is_like(current),
                None => self.is_valid_without_fingerprint(region.area, photo)?,
            };
            if is_valid {
                let mut region = region.clone();
                region.fingerprint.get_or_insert(current);
                valid.push(region);
            }
        }
        Ok(valid)
    }

    /// Warns of names that may be another photo's, and that faceloc can neither check nor take
    /// away.
    pub fn warn_of_doubtful_names(
        &self,
        sidecar: &Path,
        valid_regions: &[OurRegion],
        packet: &Packet<'_>,
        photo: &CurrentPhoto<'_>,
    ) {
        let sidecar = sidecar.display();
        let lacks_fingerprint = |region: &OurRegion| region.fingerprint.is_none();
        let is_unproven = photo.is_newer_than_sidecar && self.regions.iter().any(lacks_fingerprint);
        let keeps_our_names = valid_regions.iter().any(|region| region.name.is_some());
        if is_unproven && keeps_our_names {
            log::warn!("{sidecar}: its photo has changed since it got its names, so check them");
        }

        let is_replaced = valid_regions.is_empty() && !self.regions.is_empty();
        let has_their_names = packet.their_regions().any(|region| region.name.is_some());
        if is_replaced && self.is_edited_by_others && has_their_names {
            log::warn!("{sidecar}: its photo was replaced, so check the names that others gave");
        }
    }

    /// Without a fingerprint, the photo's shape and age have to tell, and whether any face is
    /// there.
    fn is_valid_without_fingerprint(
        &self,
        area: Area,
        photo: &CurrentPhoto<'_>,
    ) -> Result<bool, Problem> {
        if let Some(stated_size) = self.stated_size {
            let change = shape(stated_size) / shape(photo.geometry.stored_size());
            if (change - 1.0).abs() > MOST_CHANGE_OF_SHAPE {
                return Ok(false);
            }
        }
        let is_found_again = photo.faces.iter().any(|face| face.is_same_face(area));
        if !photo.is_newer_than_sidecar || is_found_again {
            return Ok(true);
        }
        photo.has_face_in(area)
    }
}

impl CurrentPhoto<'_> {
    /// Searches one region closely, since the run's own scale may not suit a face of that size.
    fn has_face_in(&self, area: Area) -> Result<bool, Problem> {
        let edges = self.geometry.upright_box(area.box_at(CLOSE_LOOK));
        let edges = edges.map(|edge| edge as u32);
        let part = imageops::crop_imm(
            self.image,
            edges.left,
            edges.top,
            edges.width(),
            edges.height(),
        );
        let scale = CLOSE_LOOK_SIDE / f64::from(part.width().max(part.height()).max(1));
        let scaled = |side: u32| (f64::from(side) * scale) as u32;
        let width = scaled(part.width());
        let height = scaled(part.height());
        let close_up = imageops::resize(&*part, width, height, imageops::Triangle);

        let search = Search::upsample(0).rotations(true);
        Ok(!self.detector.face_locations(&close_up, search)?.is_empty())
    }
}

fn shape([width, height]: [u32; 2]) -> f64 {
    f64::from(width) / f64::from(height)
}
