//! YuNet (Wu, Peng and Yu, 2023), the detector behind OpenCV's `FaceDetectorYN`.
//!
//! At one scale it loses faces over about 300 pixels, and reports parts of them as faces. So it
//! also runs at a quarter of the scale, a sixteenth and so on, and each level keeps the sizes of
//! face that it is good at.

mod boxes;
mod graph;
mod shape;

use std::collections::TryReserveError;

use faceloc_tensor::{Cells, Graph, Plan, Size, testing};

use shape::{LARGEST_FACE, MULTIPLE, STRIDES};

use super::interface::{FaceModel, ModelFamily, ModelOptions, ModelTraits, Scale};
use super::onnx::{self, Kind};
use super::suppress::suppress;
use crate::detection::Detection;
use crate::error::Cause;

pub static FAMILY: ModelFamily = ModelFamily {
    traits: ModelTraits {
        summary: "is faster, finds small faces and gives keypoints",
        smallest_face: SMALLEST_FACE as u32,
        shrinks_images: false,
        hiding_threshold: Some(0.25),
        // This searches at half the scale. The levels are four times apart, and some faces whose
        // sizes lie between two of them are missed.
        hiding_min_face: Some(2 * CLEAR_FACE as u32),
    },
    threshold: 0.8,
    is_exact: false,
    options: &["single_scale"],
    file_ending: "onnx",
    recognizes: |bytes| Kind::of_file(bytes) == Some(Kind::Yunet),
    read,
    stand_in: || testing::separable_graph(64, 0),
};

/// The smallest face that is found at all.
const SMALLEST_FACE: f64 = 10.0;

/// The smallest face that is found about as often as any larger one.
const CLEAR_FACE: f64 = 32.0;

struct Yunet {
    graph: Graph,
    /// Whether to compute exactly what OpenCV does.
    single_scale: bool,
}

fn read(bytes: &[u8], options: ModelOptions) -> Result<Box<dyn FaceModel>, Cause> {
    let (network, image) = onnx::detector_network(&onnx::open(bytes)?, Kind::Yunet)?;
    Ok(Box::new(Yunet {
        graph: graph::build(&network, image)?,
        single_scale: options.single_scale,
    }))
}

impl FaceModel for Yunet {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn plan(&self, image: Size, upsample: usize) -> Plan {
        let coarsest = if self.single_scale {
            usize::MAX
        } else {
            LARGEST_FACE
        };
        Plan::quartered(image, upsample, MULTIPLE, coarsest)
    }

    fn scale(&self, image: Size, min_face: u32) -> Scale {
        let face = f64::from(min_face);
        if face < SMALLEST_FACE {
            let upsample = (SMALLEST_FACE / face).log2().ceil() as usize;
            return Scale {
                size: image,
                upsample,
            };
        }
        let shrink = |side: usize| (side as f64 * (CLEAR_FACE / face).min(1.0)).round() as usize;
        Scale {
            size: Size::new(shrink(image.width), shrink(image.height)),
            upsample: 0,
        }
    }

    /// A score is the geometric mean of two sigmoids, so each of them is at least the score's
    /// square.
    fn cell_threshold(&self, threshold: f32) -> f32 {
        // The margin is for the rounding of the sigmoids.
        let least = f64::from(threshold.clamp(0.0, 1.0)).powi(2) * (1.0 - 1e-5);
        (least / (1.0 - least)).ln() as f32
    }

    fn detections(
        &self,
        plan: &Plan,
        cells: Cells,
        threshold: f32,
    ) -> Result<Vec<Detection>, TryReserveError> {
        let found = boxes::of_cells(plan, &cells, threshold, self.single_scale)?;
        let kept = self.suppress(found);
        Ok(kept
            .into_iter()
            .map(|found| boxes::before_upsampling(found, plan))
            .collect())
    }

    fn suppress(&self, detections: Vec<Detection>) -> Vec<Detection> {
        suppress(detections, boxes::truncated, boxes::overlaps)
    }

    fn bytes_per_pixel(&self) -> usize {
        7
    }

    fn has_keypoints(&self) -> bool {
        true
    }

    fn facts(&self) -> Vec<(String, String)> {
        vec![("strides".into(), format!("{STRIDES:?}"))]
    }
}
