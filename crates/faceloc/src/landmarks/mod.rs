//! dlib's shape predictor: stages of regression trees, each of which moves a mean shape closer to the face.
//!
//! A tree compares pixels, so one rounding that differs from dlib's would send it down another branch. Each sum here
//! has dlib's precision and order.

mod forest;
mod probes;

use faceloc_cpu::Isa;
use faceloc_tensor::Pixels;
use forest::Brightness;
pub use forest::{Forest, Split};
pub use probes::Probes;

use crate::face_box::Frame;
use crate::similarity::Similarity;

pub struct Stage {
    pub probes: Probes,
    pub forest: Forest,
}

/// In a shape, the box's top left corner is (0, 0) and its bottom right one (1, 1).
pub struct Predictor {
    pub mean_shape: Vec<[f32; 2]>,
    pub stages: Vec<Stage>,
    /// For each stage, tree and leaf, what it adds to each coordinate of the shape.
    pub leaves: Vec<f32>,
}

impl Predictor {
    /// The 5 or 68 points of the face in a box, as `[x, y]`.
    pub fn predict(&self, isa: Isa, image: Pixels<'_>, frame: Frame) -> Vec<[i32; 2]> {
        let shape = isa.enable(
            #[inline(always)]
            || self.shape(image, frame),
        );
        shape
            .into_iter()
            .map(|point| frame.in_image(point).map(|value| value.floor() as i32))
            .collect()
    }

    #[inline(always)]
    fn shape(&self, image: Pixels<'_>, frame: Frame) -> Vec<[f32; 2]> {
        let mut shape = self.mean_shape.clone();
        let mut later_leaves = &self.leaves[..];
        let mut scratch = probes::Scratch::default();
        let mut chosen = Vec::new();
        // Its 64 KB would be half of a small thread's stack.
        let mut brightness: Box<Brightness> = vec![0; size_of::<Brightness>()]
            .try_into()
            .expect("the length is its type's");
        for Stage { probes, forest } in &self.stages {
            let widened = |point: &[f32; 2]| point.map(f64::from);
            let fit = Similarity::between(
                self.mean_shape
                    .iter()
                    .map(widened)
                    .zip(shape.iter().map(widened)),
            );
            probes.read((image, frame), (&shape, fit), &mut scratch, &mut brightness);
            forest.find_leaves(&brightness, &mut chosen);
            let leaves;
            (leaves, later_leaves) = later_leaves.split_at(forest.leaves() * 2 * shape.len());
            forest::add_leaves(leaves, &chosen, shape.as_flattened_mut());
        }
        shape
    }

    /// What the file says, by name, for people to read.
    pub fn facts(&self) -> Vec<(String, String)> {
        let trees: usize = self.stages.iter().map(|stage| stage.forest.trees()).sum();
        let depth = self
            .stages
            .iter()
            .map(|stage| stage.forest.depth())
            .max()
            .unwrap_or(0);
        vec![
            ("points".into(), self.mean_shape.len().to_string()),
            ("stages".into(), self.stages.len().to_string()),
            ("trees".into(), format!("{trees}, of depth {depth}")),
        ]
    }
}
