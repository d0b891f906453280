//! A tracker.

use faceloc::track::Outline;
use pyo3::prelude::*;

use crate::detector::{Keypoints, widened};

/// Left, top, right and bottom, and the keypoints.
type Given = ([f64; 4], Option<[[f32; 2]; 5]>);
type Followed = (u64, [i64; 4], Option<Keypoints>);

#[pyclass(module = "faceloc._native")]
pub struct Tracker(faceloc::Tracker);

#[pymethods]
impl Tracker {
    #[new]
    fn new(smooth: bool) -> Self {
        Self(faceloc::Tracker::new().smooth(smooth))
    }

    fn cut(&mut self) {
        self.0.cut();
    }

    fn follow(&mut self, faces: Vec<Given>, seconds: f64) -> Vec<Followed> {
        let mut outlines: Vec<_> = faces
            .into_iter()
            .map(|(edges, keypoints)| Outline { edges, keypoints })
            .collect();
        let tracks = self.0.follow_outlines(&mut outlines, seconds);
        let followed = |(track, Outline { edges, keypoints })| {
            (track, edges.map(|edge| edge as i64), keypoints.map(widened))
        };
        tracks.into_iter().zip(outlines).map(followed).collect()
    }
}
