//! `--screen`: YuNet, at a quarter of the scale, proposes where MMOD's faces are, and MMOD looks only there.

mod border;

use border::Framed;
use faceloc_cpu::{CpuProgram, Packed};
use faceloc_tensor::{Cells, Job, Plan, Program, Runtime, Size};

use crate::face::Detection;
use crate::face_box::square_for_yunets;
use crate::model::FaceModel;
use crate::runtime::{Fallback, on_cpu};
use crate::settings::Settings;
use crate::{Error, Model, copies, mmod, weights};

/// The score that a proposal needs, away from the border. A false one costs a single window.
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
    pub fn new(
        settings: &Settings,
        backend: &Fallback,
        threshold: f32,
    ) -> Result<Option<Self>, Error> {
        if !settings.screen {
            return Ok(None);
        }
        if !backend.is_on_cpu() {
            log::debug!("searching all of each image: on a GPU that is faster than screening");
            return Ok(None);
        }
        if threshold < mmod::LEAD {
            log::warn!(
                "searching all of each image: below a threshold of {}, boxes are not only at faces",
                mmod::LEAD
            );
            return Ok(None);
        }
        let model_dir = settings.model_dir.clone();
        let yunet = weights::load(&Settings {
            model: Some(Model::Yunet),
            model_dir,
            ..Settings::default()
        })?
        .model;
        let program = backend
            .cpu_program()
            .cpu()
            .load(yunet.graph())
            .map_err(on_cpu)?;
        Ok(Some(Self { yunet, program }))
    }

    /// The cells of `model`, which is MMOD, around the faces of each job.
    pub fn run(
        &self,
        model: &dyn FaceModel,
        backend: &Fallback,
        jobs: &[Job<'_>],
    ) -> Result<Vec<Cells>, Error> {
        let screened: Vec<Job<'_>> = jobs.iter().copied().filter(gains).collect();
        let mut proposals = self.proposals(&screened)?.into_iter();
        let guides = jobs.iter().map(|job| {
            if gains(job) {
                model.guide(job.plan, &proposals.next()?)
            } else {
                None
            }
        });
        let guides: Vec<_> = guides.collect();
        let guides: Vec<_> = guides.iter().map(Option::as_deref).collect();
        backend
            .cpu_program()
            .run_guided(jobs, &guides, mmod::LEAD)
            .map_err(on_cpu)
    }

    /// For each job, where MMOD's boxes are expected, in the pixels of its level 0.
    fn proposals(&self, jobs: &[Job<'_>]) -> Result<Vec<Vec<Detection>>, Error> {
        let images: Vec<Framed> = jobs
            .iter()
            .map(|job| self.shown_to_yunet(job))
            .collect::<Result<_, _>>()?;
        let plan = |(job, image): (&Job<'_>, &Framed)| {
            self.yunet
                .plan(image.pixels().size(), yunets_upsampling(job))
        };
        let plans: Vec<Plan> = jobs.iter().zip(&images).map(plan).collect();
        let own_jobs: Vec<_> = images
            .iter()
            .zip(&plans)
            .map(|(image, plan)| Job {
                pixels: image.pixels(),
                plan,
            })
            .collect();
        let cells = self
            .program
            .run(&own_jobs, self.yunet.cell_threshold(border::LEAST_SCORE))
            .map_err(on_cpu)?;

        let mut proposals = Vec::with_capacity(jobs.len());
        for (index, cells) in cells.into_iter().enumerate() {
            let image = &images[index];
            let searched = jobs[index].plan.levels[0].size;
            let faces = self
                .yunet
                .detections(&plans[index], cells, border::LEAST_SCORE);
            let mut expected = Vec::new();
            for face in faces.map_err(|_| Error::no_memory_for(searched))? {
                let face = face.moved(|point| image.in_image(point));
                expected.extend(expected_boxes(
                    copies::enlarge(face, image.inner_size(), searched),
                    searched,
                ));
            }
            proposals.push(expected);
        }
        Ok(proposals)
    }

    /// The image at a quarter of the scale that MMOD searches, or as it is if that is its own scale or a larger one.
    fn shown_to_yunet(&self, job: &Job<'_>) -> Result<Framed, Error> {
        let no_memory = || Error::no_memory_for(job.pixels.size());
        let reduced = match job.plan.upsample() {
            0 => Some(
                self.program
                    .cpu()
                    .reduced::<4>(job.pixels)
                    .ok_or_else(no_memory)?,
            ),
            1 => Some(
                self.program
                    .cpu()
                    .reduced::<2>(job.pixels)
                    .ok_or_else(no_memory)?,
            ),
            _ => None,
        };
        let margin = border::FRAME.div_ceil(1 << yunets_upsampling(job));
        Framed::new(reduced.as_ref().map_or(job.pixels, Packed::pixels), margin)
            .ok_or_else(no_memory)
    }
}

fn yunets_upsampling(job: &Job<'_>) -> usize {
    job.plan.upsample().saturating_sub(2)
}

/// Where MMOD may have a box for one of YuNet's, in an image of this size.
fn expected_boxes(face: Detection, image: Size) -> Vec<Detection> {
    let mut squares = border::squares_for_cut_face(face.edges, image);
    if face.score >= PROPOSAL || !squares.is_empty() {
        squares.push(square_for_yunets(face.edges));
    }
    squares
        .into_iter()
        .map(|edges| Detection::new(edges, 0.0, face.score))
        .collect()
}

fn gains(job: &Job<'_>) -> bool {
    let Size { width, height } = job.plan.levels[0].size;
    width * height >= LEAST_PIXELS && width.min(height) >= LEAST_SIDE
}
