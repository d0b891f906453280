//! What earlier runs have left in a sidecar, and how much of it still holds.

use std::path::Path;

use anyhow::Result;
use faceloc::{Detector, Search};
use image::{GenericImageView, RgbImage, imageops};

use super::area::{Area, Layout};
use super::file::SidecarFile;
use super::fingerprint::Fingerprint;
use super::packet::Packet;
use super::region::OurRegion;
use super::{rdf, seal};

/// Scaling a photo changes the ratio of its sides by less than this.
const MOST_CHANGE_OF_SHAPE: f64 = 0.01;

/// The pixels that a region and its surroundings are scaled to, in which either model finds a face.
const CLOSE_SIDE: f64 = 240.0;

/// A photo as it is now.
pub struct Present<'a> {
    pub image: &'a RgbImage,
    pub layout: Layout,
    /// Where this run has found faces.
    pub faces: &'a [Area],
    /// It was changed after its sidecar.
    pub is_newer: bool,
    pub detector: &'a Detector,
}

#[derive(Default)]
pub struct Earlier {
    pub regions: Vec<OurRegion>,
    stated_size: Option<[u32; 2]>,
    /// The sidecar holds something that neither faceloc nor the photo has put there.
    pub is_the_users: bool,
}

impl Earlier {
    pub fn read(file: &SidecarFile) -> Result<Self> {
        if !file.has_packet() {
            return Ok(Self::default());
        }
        let document = rdf::parse(&file.text)?;
        let packet = Packet::read(&document)?;
        let is_of_format_2 = file.text.starts_with(seal::START) && packet.has_only_ours();
        Ok(Self::of(
            &packet,
            !is_of_format_2 && !seal::is_intact(&file.text),
        ))
    }

    pub fn of(packet: &Packet<'_>, is_the_users: bool) -> Self {
        Self {
            regions: packet.ours(),
            stated_size: packet.stated_size(),
            is_the_users,
        }
    }

    /// The regions that show what they showed when they were written. The others are of a photo that has been replaced.
    pub fn still_shown(&self, photo: &Present<'_>) -> Result<Vec<OurRegion>> {
        let mut regions = Vec::new();
        for region in &self.regions {
            let now = Fingerprint::of(region.area, photo.image, photo.layout);
            let holds = match region.fingerprint {
                Some(before) => before.is_like(now),
                None => self.holds_without_fingerprint(region, photo)?,
            };
            if holds {
                regions.push(OurRegion {
                    fingerprint: region.fingerprint.or(Some(now)),
                    ..region.clone()
                });
            }
        }
        Ok(regions)
    }

    /// Tells of the names that may be another photo's, and that faceloc can neither check nor take away.
    pub fn warn_of_doubtful_names(
        &self,
        sidecar: &Path,
        still_shown: &[OurRegion],
        packet: &Packet<'_>,
        is_newer: bool,
    ) {
        let is_unproven = is_newer
            && self
                .regions
                .iter()
                .any(|region| region.fingerprint.is_none());
        if is_unproven && still_shown.iter().any(|region| region.name.is_some()) {
            log::warn!(
                "{}: its photo has changed since it got its names, so check them",
                sidecar.display()
            );
        }
        let is_replaced = still_shown.is_empty() && !self.regions.is_empty();
        if is_replaced
            && self.is_the_users
            && packet.theirs().iter().any(|region| region.name.is_some())
        {
            log::warn!(
                "{}: its photo was replaced, so check the names that others gave",
                sidecar.display()
            );
        }
    }

    /// Format 2 has no fingerprints. So the photo's shape and time have to tell, and whether a face is there at all.
    fn holds_without_fingerprint(&self, region: &OurRegion, photo: &Present<'_>) -> Result<bool> {
        let shape = |[width, height]: [u32; 2]| f64::from(width) / f64::from(height);
        let change = self.stated_size.map_or(1.0, |stated| {
            shape(stated) / shape(photo.layout.stored_size())
        });
        if (change - 1.0).abs() > MOST_CHANGE_OF_SHAPE {
            return Ok(false);
        }
        Ok(!photo.is_newer
            || photo
                .faces
                .iter()
                .any(|face| face.is_same_face(region.area))
            || photo.has_face_in(region.area)?)
    }
}

impl Present<'_> {
    /// Searches one region closely, since the run's own scale may not suit a face of that size.
    fn has_face_in(&self, area: Area) -> Result<bool> {
        let corner = |reach: f64| {
            self.layout
                .upright_point([0, 1].map(|axis| area.middle[axis] + reach * area.size[axis]))
        };
        let [a, b] = [corner(-1.0), corner(1.0)];
        let [left, top] = [0, 1].map(|axis| a[axis].min(b[axis]) as u32);
        let [right, bottom] = [0, 1].map(|axis| a[axis].max(b[axis]) as u32);
        let part = imageops::crop_imm(self.image, left, top, right - left, bottom - top);
        let scale = CLOSE_SIDE / f64::from(part.width().max(part.height()).max(1));
        let [width, height] =
            [part.width(), part.height()].map(|side| (f64::from(side) * scale) as u32);
        let close = imageops::resize(&*part, width, height, imageops::Triangle);
        Ok(!self
            .detector
            .face_locations(&close, Search::upsample(0).rotations(true))?
            .is_empty())
    }
}
