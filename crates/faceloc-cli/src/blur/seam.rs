//! The faces of a 360° video that lie where the left and right edges of its frames meet.

use anyhow::{Context, Result};
use faceloc::Tracker;
use image::RgbImage;

use super::animation::followed;
use super::cover::Sightings;
use super::looking::Looking;
use crate::video::{Look, Pictures, ShownFrames};

/// Reads the track once, or twice if it has transparency.
pub fn sightings(pictures: &Pictures, looking: Looking<'_>) -> Result<Vec<Sightings>> {
    let mut passes = Vec::new();
    for look in [Look::FullStrength, Look::OnGray] {
        let mut frames = ShownFrames::start(pictures, look)?;
        let mut tracker = Tracker::new();
        let mut sightings = Sightings::default();
        while let Some(frame) = frames.next()? {
            let image = RgbImage::from_raw(frame.width, frame.height, frame.pixels)
                .context("a frame is cut short")?;
            let faces = looking.across_the_seam(&image)?;
            sightings.add_frame(frame.time, &followed(&mut tracker, faces, frame.time));
        }
        passes.push(sightings);
        if !frames.has_met_transparency {
            break;
        }
    }
    Ok(passes)
}
