//! A tracker.

use faceloc::Rect;
use faceloc::internal::{Outline, follow_outlines};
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
        let outline = |([left, top, right, bottom], keypoints): Given| Outline {
            rect: Rect {
                left,
                top,
                right,
                bottom,
            },
            keypoints,
        };
        let mut outlines: Vec<Outline> = faces.into_iter().map(outline).collect();
        let tracks = follow_outlines(&mut self.0, &mut outlines, seconds);
        let followed = |(track, outline): (u64, Outline)| {
            let rect = outline.rect.map(|edge| edge as i64);
            let edges = [rect.left, rect.top, rect.right, rect.bottom];
            (track, edges, outline.keypoints.map(widened))
        };
        tracks.into_iter().zip(outlines).map(followed).collect()
    }
}
