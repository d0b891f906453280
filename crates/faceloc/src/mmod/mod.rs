//! dlib's MMOD detectors: a chain of convolutions over a pyramid, with a window for each channel of scores.

mod boxes;
mod guide;

use std::collections::TryReserveError;

use faceloc_tensor::{Cells, Graph, Guide, Plan, Size, testing};
pub use guide::LEAD;

use crate::error::Cause;
use crate::face::Detection;
use crate::model::{FaceModel, Kind};
use crate::settings::Settings;
use crate::weights::dat::{self, MmodFile};

pub static KIND: Kind = Kind {
    threshold: 0.0,
    read,
    stand_in: || testing::network(&testing::FACE, 0),
};

struct Mmod {
    file: MmodFile,
    graph: Graph,
}

fn read(bytes: &[u8], settings: &Settings) -> Result<Box<dyn FaceModel>, Cause> {
    let mut file = dat::parse(bytes)?;
    if let Some(steps) = settings.pyramid {
        file.pyramid.steps = steps as usize;
    }
    Ok(Box::new(Mmod {
        graph: file.network.clone().into(),
        file,
    }))
}

impl Mmod {
    /// How much larger each level is than the next.
    fn ratio(&self) -> f64 {
        self.file.pyramid.steps as f64 / (self.file.pyramid.steps as f64 - 1.0)
    }
}

impl FaceModel for Mmod {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn plan(&self, image: Size, upsample: usize) -> Plan {
        Plan::new(image, upsample, self.file.pyramid)
    }

    fn scale(&self, image: Size, min_face: u32) -> (Size, usize) {
        let short_sides = self
            .file
            .windows
            .iter()
            .map(|window| window.size.width.min(window.size.height));
        let factor = f64::from(min_face) / short_sides.min().unwrap_or(1) as f64;
        if factor < 1.0 {
            return (image, (-factor.log2()).ceil() as usize);
        }
        // Shrinking by whole levels keeps the sizes of box that a full search gives.
        let levels = (factor.log(self.ratio()) + 1e-9) as u32;
        let shrink = |side: usize| {
            (0..levels).fold(side, |side, _| (side as f64 / self.ratio() + 1e-9) as usize)
        };
        (Size::new(shrink(image.width), shrink(image.height)), 0)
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
        let kept = self.suppress(self.boxes(plan, cells.into_candidates(), threshold)?);
        Ok(kept
            .into_iter()
            .map(|found| boxes::before_upsampling(found, plan.upsample()))
            .collect())
    }

    fn suppress(&self, detections: Vec<Detection>) -> Vec<Detection> {
        crate::suppress::suppress(
            detections,
            |edges| edges.map(|edge| edge as i64),
            |a, b| self.overlaps(a, b),
        )
    }

    fn guide<'a>(&'a self, plan: &'a Plan, proposals: &[Detection]) -> Option<Box<dyn Guide + 'a>> {
        Some(Box::new(guide::Leads::new(self, plan, proposals)))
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
        let MmodFile {
            network,
            pyramid,
            windows,
            overlap,
            covered,
            regression,
        } = &self.file;
        let mut facts = vec![
            ("means".into(), format!("{:?}", network.mean)),
            (
                "padding".into(),
                format!(
                    "{} between levels, {} around them",
                    pyramid.padding, pyramid.outer_padding
                ),
            ),
            (
                "suppression".into(),
                format!("overlap {overlap:.5}, covered {covered:.5}"),
            ),
            (
                "regression".into(),
                if *regression { "yes" } else { "no" }.into(),
            ),
        ];
        for (number, window) in (1..).zip(windows) {
            let label = window
                .label
                .as_ref()
                .map(|label| format!(", label {label:?}"))
                .unwrap_or_default();
            facts.push((
                format!("window {number}"),
                format!("{}x{}{label}", window.size.width, window.size.height),
            ));
        }
        facts
    }
}
