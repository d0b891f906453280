//! YuNet (Wu, Peng and Yu, 2023), the detector behind OpenCV's `FaceDetectorYN`.
//!
//! At one scale it loses faces over about 300 pixels, and reports parts of them as faces. So it also runs at a quarter
//! of the scale, a sixteenth and so on, and each level keeps the sizes of face that it is good at.

mod boxes;
mod graph;

use std::collections::TryReserveError;

use faceloc_tensor::{Cells, Graph, Plan, Size, testing};

use crate::error::Cause;
use crate::face::Detection;
use crate::model::{FaceModel, Kind};
use crate::settings::Settings;
use crate::weights::onnx;

pub static KIND: Kind = Kind {
    threshold: 0.8,
    read,
    stand_in: || testing::separable_graph(64, 0),
};

/// Pixels from one cell to the next, for each head.
const STRIDES: [usize; 3] = [8, 16, 32];

/// The input's sides are padded to a multiple of this.
const MULTIPLE: usize = 32;

/// The longest side of a face that one level is trusted with.
const LARGEST_FACE: usize = 256;

/// The smallest face that is found at all, and the smallest that is found about as often as any larger one.
const SMALLEST_FACE: f64 = 10.0;
const CLEAR_FACE: f64 = 32.0;

struct Yunet {
    graph: Graph,
    /// Exactly what OpenCV computes.
    single_scale: bool,
}

fn read(bytes: &[u8], settings: &Settings) -> Result<Box<dyn FaceModel>, Cause> {
    Ok(Box::new(Yunet {
        graph: graph::build(&onnx::parse(bytes)?)?,
        single_scale: settings.single_scale,
    }))
}

impl FaceModel for Yunet {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn plan(&self, image: Size, upsample: usize) -> Plan {
        Plan::quartered(
            image,
            upsample,
            MULTIPLE,
            if self.single_scale {
                usize::MAX
            } else {
                LARGEST_FACE
            },
        )
    }

    fn scale(&self, image: Size, min_face: u32) -> (Size, usize) {
        let face = f64::from(min_face);
        if face < SMALLEST_FACE {
            return (image, (SMALLEST_FACE / face).log2().ceil() as usize);
        }
        let shrink = |side: usize| (side as f64 * (CLEAR_FACE / face).min(1.0)).round() as usize;
        (Size::new(shrink(image.width), shrink(image.height)), 0)
    }

    /// A score is the geometric mean of two sigmoids, so each of them is at least the score's square.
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
        let kept = self.suppress(self.boxes(plan, &cells, threshold)?);
        Ok(kept
            .into_iter()
            .map(|found| boxes::before_upsampling(found, plan))
            .collect())
    }

    fn suppress(&self, detections: Vec<Detection>) -> Vec<Detection> {
        crate::suppress::suppress(detections, boxes::truncated, boxes::overlaps)
    }

    fn bytes_per_pixel(&self) -> usize {
        7
    }

    fn facts(&self) -> Vec<(String, String)> {
        vec![("strides".into(), format!("{STRIDES:?}"))]
    }
}
