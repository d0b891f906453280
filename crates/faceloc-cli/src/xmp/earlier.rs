//! What earlier runs have left in a sidecar, and how much of it still holds.

use anyhow::Result;
use image::RgbImage;

use super::area::{Area, Layout};
use super::file::SidecarFile;
use super::fingerprint::Fingerprint;
use super::packet::Packet;
use super::region::OurRegion;
use super::{rdf, seal};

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
        Ok(Self::of(&packet, !is_of_format_2 && !seal::is_intact(&file.text)))
    }

    pub fn of(packet: &Packet<'_>, is_the_users: bool) -> Self {
        Self { regions: packet.ours(), stated_size: packet.stated_size(), is_the_users }
    }

    /// The regions that show what they showed when they were written. The others are of a photo that has been replaced.
    pub fn still_shown(
        &self,
        image: &RgbImage,
        layout: Layout,
        faces: &[Area],
        is_photo_newer: bool,
    ) -> Vec<OurRegion> {
        let mut regions = self.regions.clone();
        regions.retain_mut(|region| {
            let now = Fingerprint::of(region.area, image, layout);
            if let Some(before) = region.fingerprint {
                return before.is_like(now);
            }
            // Format 2 has no fingerprints, so the photo's size and time have to tell.
            region.fingerprint = Some(now);
            let has_face = faces.iter().any(|face| face.is_same_face(region.area));
            self.stated_size == Some(layout.stored_size()) && (has_face || !is_photo_newer)
        });
        regions
    }
}
