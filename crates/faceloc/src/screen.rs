//! `--screen`: YuNet, at a quarter of the scale, proposes where MMOD's faces are, and MMOD looks only there.

use faceloc_cpu::{CpuProgram, Packed};
use faceloc_tensor::{Cells, Job, Pixels, Plan, Program, Runtime, Size};

use crate::face::Detection;
use crate::face_box::square_for_yunets;
use crate::model::FaceModel;
use crate::runtime::{Fallback, on_cpu};
use crate::settings::Settings;
use crate::{Error, Model, copies, mmod, weights};

/// The score that a proposal needs. A false one costs a single window.
const PROPOSAL: f32 = 0.1;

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
        let program = backend.cpu_program().cpu().load(yunet.graph()).map_err(on_cpu)?;
        Ok(Some(Self { yunet, program }))
    }

    /// The cells of `model`, which is MMOD, around the faces of each job.
    pub fn run(&self, model: &dyn FaceModel, backend: &Fallback, jobs: &[Job<'_>]) -> Result<Vec<Cells>, Error> {
        let screened: Vec<Job<'_>> = jobs.iter().copied().filter(gains).collect();
        let mut proposals = self.proposals(&screened)?.into_iter();
        let guides = jobs.iter().map(|job| if gains(job) { model.guide(job.plan, &proposals.next()?) } else { None });
        let guides: Vec<_> = guides.collect();
        let guides: Vec<_> = guides.iter().map(Option::as_deref).collect();
        backend.cpu_program().run_guided(jobs, &guides, mmod::LEAD).map_err(on_cpu)
    }

    /// For each job, where MMOD's boxes are expected, in the pixels of its level 0.
    fn proposals(&self, jobs: &[Job<'_>]) -> Result<Vec<Vec<Detection>>, Error> {
        let copies: Vec<Option<Packed>> = jobs.iter().map(|job| self.reduced(job)).collect::<Result<_, _>>()?;
        let images = jobs.iter().zip(&copies).map(|(job, copy)| copy.as_ref().map_or(job.pixels, Packed::pixels));
        let plan =
            |(job, image): (&Job<'_>, Pixels<'_>)| self.yunet.plan(image.size(), job.plan.upsample().saturating_sub(2));
        let plans: Vec<Plan> = jobs.iter().zip(images.clone()).map(plan).collect();
        let own_jobs: Vec<Job<'_>> = images.zip(&plans).map(|(pixels, plan)| Job { pixels, plan }).collect();
        let cells = self.program.run(&own_jobs, self.yunet.cell_threshold(PROPOSAL)).map_err(on_cpu)?;

        let mut proposals = Vec::with_capacity(jobs.len());
        for ((job, plan), cells) in jobs.iter().zip(&plans).zip(cells) {
            let searched = job.plan.levels[0].size;
            let faces = self.yunet.detections(plan, cells, PROPOSAL).map_err(|_| Error::no_memory_for(searched))?;
            let faces = faces.into_iter().map(|face| copies::enlarge(face, plan.sizes[0], searched));
            proposals.push(faces.map(|face| Detection { edges: square_for_yunets(face.edges), ..face }).collect());
        }
        Ok(proposals)
    }

    /// The image at a quarter of the scale that MMOD searches, unless that is its own or a larger one.
    fn reduced(&self, job: &Job<'_>) -> Result<Option<Packed>, Error> {
        let copy = match job.plan.upsample() {
            0 => self.program.cpu().reduced::<4>(job.pixels),
            1 => self.program.cpu().reduced::<2>(job.pixels),
            _ => return Ok(None),
        };
        copy.ok_or_else(|| Error::no_memory_for(job.pixels.size())).map(Some)
    }
}

fn gains(job: &Job<'_>) -> bool {
    let Size { width, height } = job.plan.levels[0].size;
    width * height >= LEAST_PIXELS && width.min(height) >= LEAST_SIDE
}
