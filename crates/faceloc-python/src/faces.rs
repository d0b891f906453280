//! Faces and boxes, as the tuples in which they cross between Python and Rust.

use faceloc::{Face, FaceBox, Rect};
use pyo3::prelude::*;

use crate::embeddings::EmbeddingTuple;

type Point = (f64, f64);

/// Five points as Python gets them.
pub type Keypoints = (Point, Point, Point, Point, Point);

/// A face that was found, in the order of the fields of Python's `Face`.
#[derive(IntoPyObject)]
pub struct FaceTuple(
    u32,
    u32,
    u32,
    u32,
    f64,
    Option<String>,
    Option<Keypoints>,
    u8,
    Option<EmbeddingTuple>,
);

impl From<Face> for FaceTuple {
    fn from(face: Face) -> Self {
        Self(
            face.top,
            face.right,
            face.bottom,
            face.left,
            widen(face.score),
            face.label,
            face.keypoints.map(widen_keypoints),
            face.quarter_turns,
            face.embedding.map(EmbeddingTuple),
        )
    }
}

/// A face as InsightFace has it, which is not clipped: its left, top, right and bottom edges with
/// its score after them, and its keypoints.
#[derive(IntoPyObject)]
pub struct UnclippedTuple([f32; 5], Option<[[f32; 2]; 5]>);

impl From<Face> for UnclippedTuple {
    fn from(face: Face) -> Self {
        let rect = face.unclipped;
        let numbers = [rect.left, rect.top, rect.right, rect.bottom, face.score];
        Self(numbers, face.keypoints)
    }
}

/// A box that Python gives: its top, right, bottom and left edges, its keypoints, and its quarter
/// turns.
#[derive(FromPyObject)]
pub struct BoxTuple([i64; 4], Option<[[f32; 2]; 5]>, u8);

impl BoxTuple {
    pub fn rect(&self) -> Rect<i64> {
        let [top, right, bottom, left] = self.0;
        Rect {
            left,
            top,
            right,
            bottom,
        }
    }

    pub fn keypoints(&self) -> Option<[[f32; 2]; 5]> {
        self.1
    }
}

impl faceloc::AsBox for BoxTuple {
    fn as_box(&self) -> FaceBox {
        let Self(edges, keypoints, quarter_turns) = *self;
        let mut face = FaceBox::default();
        face.edges = edges;
        face.keypoints = keypoints;
        face.quarter_turns = quarter_turns;
        face
    }
}

/// The `f64` with the digits that the command prints for `value`. A plain cast would turn 0.9 into
/// 0.8999999761581421.
fn widen(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}

pub fn widen_keypoints(points: [[f32; 2]; 5]) -> Keypoints {
    points.map(|[x, y]| (widen(x), widen(y))).into()
}
