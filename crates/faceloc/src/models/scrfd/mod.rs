//! SCRFD (Guo, Deng, Lattas and Zafeiriou, 2021), the detector of InsightFace.
//!
//! Whatever an image's size, it is shown to the network on canvases of a few fixed sizes.

mod boxes;
mod canvases;
mod graph;

use std::collections::TryReserveError;

use faceloc_tensor::{Cells, Graph, Plan, Size, testing};

use boxes::Anchors;
use canvases::{SMALLEST_FACE, Sizes};

use super::interface::{
    Canvas, CanvasModel, FaceModel, ModelFamily, ModelOptions, ModelTraits, Scale, Zoom,
};
use super::onnx::{self, Kind, Normalisation};
use super::suppress::suppress;
use crate::detection::Detection;
use crate::error::Cause;

pub static FAMILY: ModelFamily = ModelFamily {
    traits: ModelTraits {
        summary: "gives InsightFace's boxes and keypoints",
        smallest_face: SMALLEST_FACE,
        shrinks_images: true,
        hiding_threshold: Some(0.3),
        // At this the image is searched at its own scale, where its canvases would shrink it.
        hiding_min_face: Some(canvases::CLEAR_FACE),
    },
    threshold: 0.5,
    is_exact: false,
    options: &["det_size"],
    file_ending: "onnx",
    recognizes: |bytes| Kind::of_file(bytes) == Some(Kind::Scrfd),
    read,
    stand_in: || testing::scrfd_graph(0),
};

/// InsightFace gives the network each value less 127.5, and divided by this.
const HALF_RANGE: f32 = 128.0;

struct Scrfd {
    graph: Graph,
    anchors: Anchors,
    sizes: Sizes,
}

fn read(bytes: &[u8], options: ModelOptions) -> Result<Box<dyn FaceModel>, Cause> {
    let model = onnx::open(bytes)?;
    let (network, image) = onnx::detector_network(&model, Kind::Scrfd)?;
    let normalisation = Normalisation::of(&model, &network, HALF_RANGE)?;
    let (graph, anchors) = graph::build(&network, image, normalisation)?;
    let input = model.image_input()?;
    let fixed = input.width.and(input.height).map(|_| image);
    Ok(Box::new(Scrfd {
        sizes: Sizes::new(fixed, options.det_size, anchors.multiple()),
        graph,
        anchors,
    }))
}

impl FaceModel for Scrfd {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn plan(&self, canvas: Size, _upsample: usize) -> Plan {
        Plan::quartered(canvas, 0, self.anchors.multiple(), usize::MAX)
    }

    fn scale(&self, image: Size, _min_face: u32) -> Scale {
        Scale::as_it_is(image)
    }

    fn on_canvases(&self) -> Option<&dyn CanvasModel> {
        Some(self)
    }

    /// A score is the sigmoid of a cell's.
    fn cell_threshold(&self, threshold: f32) -> f32 {
        // The margin is for the rounding of the sigmoid.
        let least = f64::from(threshold.clamp(0.0, 1.0)) * (1.0 - 1e-5);
        (least / (1.0 - least)).ln() as f32
    }

    fn detections(
        &self,
        _plan: &Plan,
        cells: Cells,
        threshold: f32,
    ) -> Result<Vec<Detection>, TryReserveError> {
        Ok(self.suppress(self.candidates(&cells, threshold)?))
    }

    fn suppress(&self, detections: Vec<Detection>) -> Vec<Detection> {
        suppress(detections, boxes::with_far_edges, boxes::overlaps)
    }

    fn bytes_per_pixel(&self) -> usize {
        24
    }

    fn has_keypoints(&self) -> bool {
        self.anchors.has_keypoints
    }

    fn facts(&self) -> Vec<(String, String)> {
        let keypoints = if self.has_keypoints() { "yes" } else { "no" };
        vec![
            ("strides".into(), format!("{:?}", self.anchors.strides)),
            ("anchors".into(), format!("{} a cell", self.anchors.count)),
            ("keypoints".into(), keypoints.into()),
            ("canvases".into(), self.sizes.to_string()),
        ]
    }
}

impl CanvasModel for Scrfd {
    fn canvases(&self, image: Size, zoom: Zoom) -> Vec<Canvas> {
        self.sizes.canvases(image, zoom)
    }

    fn candidates(&self, cells: &Cells, threshold: f32) -> Result<Vec<Detection>, TryReserveError> {
        self.anchors.faces(cells, threshold)
    }
}
