//! The faces of a 360° video that lie where the left and right edges of its frames meet.

use anyhow::Result;
use faceloc::Tracker;

use super::animation::followed;
use super::looking::Looking;
use faceloc::hide::Sightings;
use faceloc_video::{Flatten, FrameReader, VideoTrack};

/// Reads the track once, or twice if it has transparency.
pub fn sightings(pictures: &VideoTrack, looking: Looking<'_>) -> Result<Vec<Sightings>> {
    let mut passes = Vec::new();
    for look in [Flatten::FullStrength, Flatten::OnGray] {
        let mut frames = FrameReader::start(pictures, look)?;
        let mut tracker = Tracker::new();
        let mut sightings = Sightings::default();
        while let Some(frame) = frames.next_frame()? {
            let faces = looking.across_the_seam(&frame.image)?;
            sightings.add_frame(frame.time, followed(&mut tracker, faces, frame.time));
        }
        passes.push(sightings);
        if !frames.has_met_transparency() {
            break;
        }
    }
    Ok(passes)
}
