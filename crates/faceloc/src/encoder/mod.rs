//! dlib's ResNet face encoder: from aligned chips to 128 numbers each.

use std::path::Path;

use faceloc_tensor::{Cells, Graph, Job, Layout, Map, Pixels, Plan, Size};

use crate::align::SIDE;
use crate::runtime::{Fallback, OpenCards, Request};
use crate::settings::Settings;
use crate::weights::dat;
use crate::{Backend, Error};

const CHIP: Size = Size::new(SIDE, SIDE);
const NUMBERS: usize = 128;

pub struct Encoder {
    backend: Fallback,
}

impl Encoder {
    /// `file` holds the bytes of the `.dat` at `path`.
    pub fn new(
        file: Vec<u8>,
        path: &Path,
        settings: &Settings,
        cards: OpenCards,
    ) -> Result<Self, Error> {
        let request = Request::new(settings)?.for_encoder();
        let graph = dat::metric::parse(&file)
            .and_then(checked)
            .map_err(|cause| Error::weights(path, cause))?;
        drop(file);
        Ok(Self {
            backend: Fallback::new(graph, request, cards)?,
        })
    }

    pub fn backend(&self) -> Backend {
        self.backend.describe()
    }

    /// Each chip has [`SIDE`] pixels on a side. Its numbers do not depend on the other chips.
    pub fn encode(&self, chips: &[Pixels<'_>]) -> Result<Vec<[f32; NUMBERS]>, Error> {
        let plan = Plan::chip(CHIP);
        let jobs: Vec<Job<'_>> = chips
            .iter()
            .map(|&pixels| Job {
                pixels,
                plan: &plan,
            })
            .collect();
        self.backend
            .run(&jobs, f32::NEG_INFINITY)?
            .iter()
            .map(numbers)
            .collect()
    }
}

fn checked(graph: Graph) -> Result<Graph, String> {
    let last = Map(graph.nodes().len());
    let takes_chips = graph.input.layout == Layout::Chip { size: CHIP };
    if !takes_chips || graph.channels(last) != NUMBERS || graph.sizes(CHIP)[last.0].area() != 1 {
        return Err(format!(
            "this network does not turn {SIDE}×{SIDE} pixels into {NUMBERS} numbers, as dlib's encoder does"
        ));
    }
    Ok(graph)
}

/// Each number is a cell. One that is not finite is missing or stands out.
fn numbers(cells: &Cells) -> Result<[f32; NUMBERS], Error> {
    let mut numbers = [f32::NAN; NUMBERS];
    for (cell, _) in cells.iter() {
        numbers[usize::from(cell.channel)] = cell.score;
    }
    if !numbers.iter().all(|number| number.is_finite()) {
        return Err(Error::InvalidInput(
            "the encoder's weights give numbers that are not finite".into(),
        ));
    }
    Ok(numbers)
}
