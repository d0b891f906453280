//! Follows boxes through frames that the scan has not tracked.

use faceloc::hide::Sightings;
use faceloc::internal::{Outline, follow_outlines};
use faceloc::{Rect, Tracker};

/// Takes the faces of one frame after another, and gives each its track.
#[derive(Default)]
pub struct Follower {
    tracker: Tracker,
    pub sightings: Sightings,
}

impl Follower {
    pub fn add_frame(&mut self, seconds: f64, faces: Vec<Rect<f32>>) {
        let outline = |face: &Rect<f32>| Outline {
            rect: face.map(f64::from),
            keypoints: None,
        };
        let mut outlines: Vec<Outline> = faces.iter().map(outline).collect();
        let tracks = follow_outlines(&mut self.tracker, &mut outlines, seconds);
        let tracked_faces = tracks.into_iter().zip(faces);
        self.sightings.add_frame(seconds, tracked_faces);
    }
}
