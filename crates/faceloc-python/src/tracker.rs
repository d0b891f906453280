//! A tracker.

use faceloc::internal::{Outline, follow_outlines};
use pyo3::prelude::*;

use crate::faces::{BoxTuple, Keypoints, widen_keypoints};

/// A face's track, its top, right, bottom and left edges, and its keypoints.
#[derive(IntoPyObject)]
struct TrackedTuple(u64, [i64; 4], Option<Keypoints>);

impl TrackedTuple {
    fn new(track: u64, outline: Outline) -> Self {
        let rect = outline.rect.map(|edge| edge as i64);
        let edges = [rect.top, rect.right, rect.bottom, rect.left];
        Self(track, edges, outline.keypoints.map(widen_keypoints))
    }
}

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

    fn follow(&mut self, faces: Vec<BoxTuple>, seconds: f64) -> Vec<TrackedTuple> {
        let mut outlines: Vec<Outline> = faces.iter().map(outline_of).collect();
        let tracks = follow_outlines(&mut self.0, &mut outlines, seconds);
        let followed = tracks.into_iter().zip(outlines);
        followed
            .map(|(track, outline)| TrackedTuple::new(track, outline))
            .collect()
    }
}

fn outline_of(face: &BoxTuple) -> Outline {
    Outline {
        rect: face.rect().map(|edge| edge as f64),
        keypoints: face.keypoints(),
    }
}
