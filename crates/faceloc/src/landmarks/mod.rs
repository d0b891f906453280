//! dlib's shape predictor, which finds a face's landmarks.
//!
//! A shape is a list of points. The predictor starts from the mean shape, and each of its stages
//! moves that closer to the face: the stage reads some pixels around the points (its probes), each
//! of its trees compares some of those and ends in a leaf, and the leaves are added to the shape.
//!
//! One rounding that differs from dlib's could send a tree down another branch, so each sum here
//! has dlib's precision and order.

mod forest;
mod probes;

use faceloc_cpu::Isa;
pub use forest::{Forest, Split};
use probes::ProbeReader;
pub use probes::{ImagePart, Probes};

use crate::face_box::Frame;
use crate::similarity::Similarity;

pub struct Stage {
    pub probes: Probes,
    pub forest: Forest,
}

pub struct Predictor {
    /// The points of an average face. In a shape, the top left corner of the face's box is (0, 0),
    /// and its bottom right corner (1, 1).
    pub mean_shape: Vec<[f32; 2]>,
    pub stages: Vec<Stage>,
    /// What each leaf adds to each coordinate of the shape, by stage, tree, leaf and coordinate.
    pub leaves: Vec<f32>,
}

impl Predictor {
    /// The 5 or 68 points of the face in a box, as `[x, y]`. The result is `None` if a probe falls
    /// on a part of the image that is not at hand.
    pub fn predict(&self, isa: Isa, image: ImagePart<'_>, frame: Frame) -> Option<Vec<[i32; 2]>> {
        let shape = isa.enable(
            #[inline(always)]
            || self.shape(image, frame),
        )?;
        let in_image = |point| frame.in_image(point).map(|value| value.floor() as i32);
        Some(shape.into_iter().map(in_image).collect())
    }

    #[inline(always)]
    fn shape(&self, image: ImagePart<'_>, frame: Frame) -> Option<Vec<[f32; 2]>> {
        let mut shape = self.mean_shape.clone();
        let mut reader = ProbeReader::new(image, frame);
        let mut chosen_leaves = Vec::new();
        let mut later_leaves = &self.leaves[..];
        for Stage { probes, forest } in &self.stages {
            let brightness = reader.read(probes, &shape, self.fit_to(&shape))?;
            forest.find_leaves(brightness, &mut chosen_leaves);

            let coordinates = shape.as_flattened_mut();
            let (leaves, rest) = later_leaves.split_at(forest.leaves() * coordinates.len());
            forest::add_leaves(leaves, &chosen_leaves, coordinates);
            later_leaves = rest;
        }
        Some(shape)
    }

    /// The similarity that best takes the mean shape to `shape`.
    #[inline(always)]
    fn fit_to(&self, shape: &[[f32; 2]]) -> Similarity {
        let widened = |point: &[f32; 2]| point.map(f64::from);
        let mean_points = self.mean_shape.iter().map(widened);
        Similarity::between(mean_points.zip(shape.iter().map(widened)))
    }

    /// The size of the model, as names and values for people to read.
    pub fn facts(&self) -> Vec<(String, String)> {
        let forests = || self.stages.iter().map(|stage| &stage.forest);
        let trees: usize = forests().map(Forest::trees).sum();
        let depth = forests().map(Forest::depth).max().unwrap_or(0);
        vec![
            ("points".into(), self.mean_shape.len().to_string()),
            ("stages".into(), self.stages.len().to_string()),
            ("trees".into(), format!("{trees}, of depth {depth}")),
        ]
    }
}
