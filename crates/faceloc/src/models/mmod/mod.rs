//! dlib's MMOD detectors: a chain of convolutions over a pyramid, with a window for each channel of
//! scores.

mod boxes;
mod guide;

use std::collections::TryReserveError;

use faceloc_tensor::{Cells, Graph, Guide, Plan, Size, testing};
pub use guide::LEAD;

use super::interface::{FaceModel, ModelFamily, ModelOptions, ModelTraits, Scale};
use super::onnx;
use super::suppress::suppress;
use crate::detection::Detection;
use crate::error::Cause;
use crate::weights::dat::{self, MmodFile};

pub static FAMILY: ModelFamily = ModelFamily {
    traits: ModelTraits {
        summary: "gives dlib's boxes",
        smallest_face: 80,
        shrinks_images: false,
        hiding_threshold: None,
        hiding_min_face: None,
    },
    threshold: 0.0,
    is_exact: true,
    options: &["pyramid", "screen"],
    file_ending: "dat",
    recognizes: dat::is_dat,
    read,
    stand_in: || testing::network(&testing::FACE, 0),
};

/// Added before rounding down, so that a quotient which should be whole does not fall just short.
const ROUNDING_MARGIN: f64 = 1e-9;

struct Mmod {
    file: MmodFile,
    graph: Graph,
}

fn read(bytes: &[u8], options: ModelOptions) -> Result<Box<dyn FaceModel>, Cause> {
    // A file that no model recognises comes here, since this model is the default.
    if faceloc_onnx::is_onnx(bytes) {
        return Err(onnx::not_a_detector(&onnx::open(bytes)?).into());
    }
    let mut file = dat::parse(bytes)?;
    if let Some(steps) = options.pyramid {
        file.pyramid.steps = steps as usize;
    }
    let graph = file.network.to_graph()?;
    Ok(Box::new(Mmod { file, graph }))
}

impl FaceModel for Mmod {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn plan(&self, image: Size, upsample: usize) -> Plan {
        Plan::new(image, upsample, self.file.pyramid)
    }

    fn scale(&self, image: Size, min_face: u32) -> Scale {
        let windows = self.file.windows.iter();
        let short_sides = windows.map(|window| window.size.width.min(window.size.height));
        let factor = f64::from(min_face) / short_sides.min().unwrap_or(1) as f64;
        if factor < 1.0 {
            return Scale {
                size: image,
                upsample: (-factor.log2()).ceil() as usize,
            };
        }
        // Shrinking by whole levels keeps the sizes of box that a full search gives.
        let ratio = boxes::level_ratio(&self.file);
        let levels = (factor.log(ratio) + ROUNDING_MARGIN) as u32;
        let shrink_once = |side: usize, _| (side as f64 / ratio + ROUNDING_MARGIN) as usize;
        let shrink = |side: usize| (0..levels).fold(side, shrink_once);
        Scale {
            size: Size::new(shrink(image.width), shrink(image.height)),
            upsample: 0,
        }
    }

    /// Box regression needs the other channels of a cell, so it takes them all.
    fn cell_threshold(&self, threshold: f32) -> f32 {
        if self.file.regression {
            f32::NEG_INFINITY
        } else {
            threshold
        }
    }

    fn detections(
        &self,
        plan: &Plan,
        cells: Cells,
        threshold: f32,
    ) -> Result<Vec<Detection>, TryReserveError> {
        let found = boxes::of_cells(&self.file, plan, cells.into_candidates(), threshold)?;
        let kept = self.suppress(found).into_iter();
        Ok(kept
            .map(|found| boxes::before_upsampling(found, plan.upsample()))
            .collect())
    }

    fn suppress(&self, detections: Vec<Detection>) -> Vec<Detection> {
        suppress(detections, boxes::covered_pixels, |first, second| {
            boxes::overlaps(&self.file, first, second)
        })
    }

    fn guide<'a>(&'a self, plan: &'a Plan, proposals: &[Detection]) -> Option<Box<dyn Guide + 'a>> {
        Some(Box::new(guide::Leads::new(&self.file, plan, proposals)))
    }

    fn bytes_per_pixel(&self) -> usize {
        10
    }

    fn has_labels(&self) -> bool {
        self.file
            .windows
            .iter()
            .any(|window| window.label.is_some())
    }

    fn facts(&self) -> Vec<(String, String)> {
        let file = &self.file;
        let padding = format!(
            "{} between levels, {} around them",
            file.pyramid.padding, file.pyramid.outer_padding
        );
        let suppression = format!("overlap {:.5}, covered {:.5}", file.overlap, file.covered);
        let regression = if file.regression { "yes" } else { "no" };
        let mut facts = vec![
            ("means".into(), format!("{:?}", file.network.mean)),
            ("padding".into(), padding),
            ("suppression".into(), suppression),
            ("regression".into(), regression.into()),
        ];
        for (number, window) in (1..).zip(&file.windows) {
            let mut fact = format!("{}x{}", window.size.width, window.size.height);
            if let Some(label) = &window.label {
                fact += &format!(", label {label:?}");
            }
            facts.push((format!("window {number}"), fact));
        }
        facts
    }
}
