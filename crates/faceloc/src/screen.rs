//! `--screen`: YuNet, at a quarter of the scale, proposes where MMOD's faces are, and MMOD looks only there.

use faceloc_cpu::{CpuProgram, Packed};
use faceloc_tensor::{Cells, Job, Program, Runtime, Size};

use crate::error::with_fix;
use crate::face::Detection;
use crate::face_box::square_for_yunets;
use crate::model::FaceModel;
use crate::runtime::Fallback;
use crate::settings::Settings;
use crate::{Error, Model, mmod, weights};

/// The score that a proposal needs. A false one costs a single window.
const PROPOSAL: f32 = 0.1;

/// YuNet searches the image with this many upsamplings fewer than MMOD.
const HALVINGS: usize = 2;

/// An image with fewer pixels after upsampling costs no more than the windows of one face.
const LEAST_PIXELS: usize = 256 * 256;

/// A narrower strip would leave YuNet too little to go by.
const LEAST_SIDE: usize = 80;

pub struct Screen {
    yunet: Box<dyn FaceModel>,
    program: CpuProgram,
}

impl Screen {
    /// The screen that the settings ask for, unless the full search is faster on `backend`, or finds what it cannot.
    pub fn new(settings: &Settings, backend: &Fallback, threshold: f32) -> Result<Option<Self>, Error> {
        if !settings.screen {
            return Ok(None);
        }
        if !backend.is_on_cpu() {
            log::debug!("searching all of each image: on a GPU that is faster than screening");
            return Ok(None);
        }
        if threshold < mmod::LEAD {
            log::warn!("searching all of each image: below a threshold of {}, boxes are not only at faces", mmod::LEAD);
            return Ok(None);
        }
        let model_dir = settings.model_dir.clone();
        let yunet = weights::load(&Settings { model: Some(Model::Yunet), model_dir, ..Settings::default() })?.model;
        let program = backend.on_cpu().cpu().load(yunet.graph()).map_err(|error| Error::Device(with_fix(&error)))?;
        Ok(Some(Self { yunet, program }))
    }

    /// Whether an image is large enough to gain by it.
    pub fn suits(job: &Job<'_>) -> bool {
        let Size { width, height } = job.plan.levels[0].size;
        width * height >= LEAST_PIXELS && width.min(height) >= LEAST_SIDE
    }

    /// The cells of `model` around the faces of an image that it [suits](Self::suits).
    pub fn run(&self, model: &dyn FaceModel, backend: &Fallback, job: Job<'_>) -> Result<Cells, Error> {
        let guide = model.guide(job.plan, &self.proposals(job)?).expect("only MMOD is screened");
        backend.on_cpu().run_guided(job, &*guide, mmod::LEAD).map_err(|error| Error::OutOfMemory(with_fix(&error)))
    }

    /// Where MMOD's boxes are expected, in the pixels of its level 0.
    fn proposals(&self, job: Job<'_>) -> Result<Vec<Detection>, Error> {
        let (upsample, searched) = (job.plan.upsample(), job.plan.levels[0].size);
        let (cpu, no_memory) = (self.program.cpu(), || Error::no_memory_for(searched));
        let small = match upsample {
            0 => Some(cpu.reduced::<4>(job.pixels).ok_or_else(no_memory)?),
            1 => Some(cpu.reduced::<2>(job.pixels).ok_or_else(no_memory)?),
            _ => None,
        };
        let pixels = small.as_ref().map_or(job.pixels, Packed::pixels);

        let plan = self.yunet.plan(pixels.size(), upsample.saturating_sub(HALVINGS));
        let cells = self.program.run(&[Job { pixels, plan: &plan }], self.yunet.cell_threshold(PROPOSAL));
        let cells = cells.map_err(|error| Error::OutOfMemory(with_fix(&error)))?.remove(0);
        let faces = self.yunet.detections(&plan, cells, PROPOSAL).map_err(|_| no_memory())?;
        let to_square = |face: Detection| {
            let face = crate::copies::enlarge(face, pixels.size(), searched);
            Detection { edges: square_for_yunets(face.edges), ..face }
        };
        Ok(faces.into_iter().map(to_square).collect())
    }
}
