//! All that is particular to each kind of encoder, and an encoder that is loaded on a device.

use std::sync::Arc;

use faceloc_tensor::{
    Cells, Cut, DeviceImage, DeviceJob, Graph, Image, Job, Pixels, Plan, Size, Treatment,
};

use crate::align;
use crate::comparison::Comparison;
use crate::error::Error;
use crate::models::{dlib_encoder, onnx_encoder};
use crate::runtime::{Backend, Devices, Network, PackedGraph, Request};
use crate::weights::WeightFile;

type Keypoints = [[f32; 2]; 5];

type CutByKeypoints = fn(&Keypoints) -> Result<Cut, Error>;
type CutByLandmarks = fn(Size, &[[i32; 2]]) -> Cut;
type ReadGraph = fn(&[u8]) -> Result<Graph, String>;

/// A kind of encoder.
pub struct FaceEncoder {
    /// The size of the chips that it takes.
    pub chip: Size,
    /// Places a chip by a detector's keypoints, if the encoder was trained on such chips.
    pub cut_by_keypoints: Option<CutByKeypoints>,
    /// Places a chip in an image of some size by dlib's landmarks, which any box can be given.
    pub cut_by_landmarks: CutByLandmarks,
    /// Reads the bytes of a file.
    pub read: ReadGraph,
    /// How its results are compared.
    pub comparison: Comparison,
    /// Whether its results have to be within a thousandth of the CPU's, which not every tier gives.
    pub is_sensitive: bool,
}

/// dlib's ResNet, which gives encodings.
pub static DLIB: FaceEncoder = FaceEncoder {
    chip: dlib_encoder::CHIP,
    cut_by_keypoints: None,
    cut_by_landmarks: align::chip,
    read: dlib_encoder::read,
    comparison: Comparison::OF_ENCODINGS,
    is_sensitive: true,
};

/// SFace, ArcFace and all the other networks that take their chip. They give embeddings.
pub static ONNX: FaceEncoder = FaceEncoder {
    chip: onnx_encoder::CHIP,
    cut_by_keypoints: Some(align::keypoints::chip),
    cut_by_landmarks: align::keypoints::chip_by_landmarks,
    read: onnx_encoder::read,
    comparison: Comparison::OF_EMBEDDINGS,
    is_sensitive: false,
};

impl FaceEncoder {
    /// The kind of encoder that a file holds, if it holds one at all.
    pub fn of_file(bytes: &[u8]) -> &'static Self {
        if faceloc_onnx::is_onnx(bytes) {
            &ONNX
        } else {
            &DLIB
        }
    }

    /// The network in a file of this kind.
    pub fn graph(&self, file: &WeightFile<'_>) -> Result<Graph, Error> {
        (self.read)(&file.bytes).map_err(|cause| file.error(cause))
    }
}

/// An encoder's network on a device.
pub struct LoadedEncoder {
    network: Network,
    plan: Plan,
    /// How many numbers a chip gets.
    pub numbers: usize,
}

impl LoadedEncoder {
    pub fn new(
        kind: &FaceEncoder,
        packed: PackedGraph,
        request: Request,
        devices: &Arc<Devices>,
    ) -> Result<Self, Error> {
        let graph = &packed.graph;
        Ok(Self {
            numbers: graph.channels(graph.last_map()),
            plan: Plan::chip(kind.chip),
            network: Network::of_packed(packed, request.for_encoder(kind.is_sensitive), devices)?,
        })
    }

    pub fn backend(&self) -> Backend {
        self.network.describe()
    }

    pub fn chip_size(&self) -> Size {
        self.plan.sizes[0]
    }

    /// Refuses a caller's frame that is on another card than the encoder.
    pub fn check_card_of(&self, frame: &dyn DeviceImage) -> Result<(), Error> {
        self.network.check_card_of(frame)
    }

    pub fn is_on_cpu(&self) -> bool {
        self.network.is_on_cpu()
    }

    /// The numbers of each chip. All the chips go through the network together.
    pub fn run<'a>(&self, chips: impl Iterator<Item = Pixels<'a>>) -> Result<Vec<Vec<f32>>, Error> {
        let plan = &self.plan;
        let jobs: Vec<Job<'_>> = chips.map(|pixels| Job { pixels, plan }).collect();
        let cells = self.network.run(&jobs, f32::NEG_INFINITY)?;
        cells.iter().map(|cells| self.numbers_in(cells)).collect()
    }

    /// The numbers of chips, each of which is an image or a cut of one. On a GPU they may run
    /// together with those of other callers. The result is `None` if the device passes over them.
    pub fn run_in_place(
        &self,
        chips: &[(Image<'_>, Option<&Cut>)],
    ) -> Result<Option<Vec<Vec<f32>>>, Error> {
        let mut jobs = Vec::with_capacity(chips.len());
        for &(image, cut) in chips {
            let treatment = Treatment {
                cut,
                ..Treatment::plain(&self.plan)
            };
            jobs.push(DeviceJob { image, treatment });
        }
        let Some(searched) = self.network.run_in_place(&jobs, f32::NEG_INFINITY)? else {
            return Ok(None);
        };
        searched
            .iter()
            .map(|one| self.numbers_in(&one.cells).map(Some))
            .collect()
    }

    /// A chip has one cell for each number.
    fn numbers_in(&self, cells: &Cells) -> Result<Vec<f32>, Error> {
        // A number that is NaN passes no threshold, and so has no cell.
        let mut numbers = vec![f32::NAN; self.numbers];
        for (cell, _) in cells.iter() {
            numbers[usize::from(cell.channel)] = cell.score;
        }
        if !numbers.iter().all(|number| number.is_finite()) {
            let cause = "the encoder's weights give numbers that are not finite";
            return Err(Error::InvalidInput(cause.into()));
        }
        Ok(numbers)
    }
}
