//! `--screen`: YuNet, at a quarter of the scale, proposes where MMOD's faces are, and MMOD looks
//! only there.

mod border;

use border::Framed;
use faceloc_cpu::{Cpu, CpuProgram, Isa, RgbBuffer};
use faceloc_tensor::{Cells, Job, KernelChoice, Plan, Program, Size};

use crate::detection::{Detection, PIXEL_CORNER};
use crate::error::Error;
use crate::face_box::dlib_square_for;
use crate::models::{FaceModel, Model, mmod};
use crate::names::Precision;
use crate::runtime::{Network, run_on_cpu};
use crate::settings::Settings;
use crate::{copies, loading};

/// The score that a proposal needs, away from the border. A false one costs a single window.
const PROPOSAL: f32 = 0.1;

/// An image with fewer pixels after upsampling costs no more than the windows of one face.
const LEAST_PIXELS: usize = 256 * 256;

/// A narrower strip would leave YuNet too little to go by.
const LEAST_SIDE: usize = 80;

pub struct Screen {
    yunet: Box<dyn FaceModel>,
    program: CpuProgram,
    cpu: Cpu,
    isa: Isa,
}

impl Screen {
    /// The screen that the settings ask for. There is none where the full search is faster on
    /// MMOD's `network`, or finds boxes that a screened one cannot.
    pub fn new(
        settings: &Settings,
        network: &Network,
        cpu: &Cpu,
        threshold: f32,
    ) -> Result<Option<Self>, Error> {
        if !settings.screen {
            return Ok(None);
        }
        if !network.is_on_cpu() {
            log::debug!("searching all of each image: on a GPU that is faster than screening");
            return Ok(None);
        }
        if network.describe().precision == Precision::Bf16 {
            log::warn!("searching all of each image: the screen needs kernels in f32");
            return Ok(None);
        }
        if threshold < mmod::LEAD {
            log::warn!(
                "searching all of each image: below a threshold of {}, boxes are not only at faces",
                mmod::LEAD
            );
            return Ok(None);
        }
        let yunet = loading::default_weights_of(Model::Yunet, settings)?.model;
        let isa = settings.unchecked_request().isa();
        let program = cpu
            .load_for(isa, yunet.graph(), KernelChoice::Fastest)
            .map_err(|error| Error::Device(error.with_fix()))?;
        Ok(Some(Self {
            yunet,
            program,
            cpu: cpu.clone(),
            isa,
        }))
    }

    /// MMOD's cells around the faces of each job.
    pub fn run(
        &self,
        mmod: &dyn FaceModel,
        network: &Network,
        jobs: &[Job<'_>],
    ) -> Result<Vec<Cells>, Error> {
        let screened: Vec<Job<'_>> = jobs.iter().copied().filter(gains_by_screening).collect();
        let mut proposals = self.proposals(&screened)?.into_iter();
        let mut guides = Vec::with_capacity(jobs.len());
        for job in jobs {
            let own_proposals = if gains_by_screening(job) {
                proposals.next()
            } else {
                None
            };
            guides.push(own_proposals.and_then(|squares| mmod.guide(job.plan, &squares)));
        }
        let guides: Vec<_> = guides.iter().map(Option::as_deref).collect();
        run_on_cpu(mmod::LEAD, |options| {
            network.cpu_program().run_guided(jobs, &guides, options)
        })
    }

    /// For each job, where MMOD's boxes are expected, in the pixels of its level 0.
    fn proposals(&self, jobs: &[Job<'_>]) -> Result<Vec<Vec<Detection>>, Error> {
        let mut shown: Vec<(Framed, Plan)> = Vec::with_capacity(jobs.len());
        for job in jobs {
            let image = self.shown_to_yunet(job)?;
            let plan = self
                .yunet
                .plan(image.pixels().size(), yunets_upsampling(job));
            shown.push((image, plan));
        }
        let own_jobs: Vec<_> = shown
            .iter()
            .map(|(image, plan)| Job {
                pixels: image.pixels(),
                plan,
            })
            .collect();
        let threshold = self.yunet.cell_threshold(border::LEAST_SCORE);
        let cells = run_on_cpu(threshold, |options| self.program.run(&own_jobs, options))?;

        let mut proposals = Vec::with_capacity(jobs.len());
        for ((job, (image, plan)), cells) in jobs.iter().zip(&shown).zip(cells) {
            let searched = job.plan.levels[0].size;
            let faces = self.yunet.detections(plan, cells, border::LEAST_SCORE);
            let mut expected = Vec::new();
            for face in faces.map_err(|_| Error::no_memory_for(searched))? {
                let unframed = face.moved(|point| image.in_image(point));
                let enlarged = copies::enlarge(unframed, image.inner_size(), searched);
                expected.extend(expected_boxes(&enlarged, searched));
            }
            proposals.push(expected);
        }
        Ok(proposals)
    }

    /// The image at a quarter of the scale that MMOD searches, or as it is if it is no larger than
    /// that.
    fn shown_to_yunet(&self, job: &Job<'_>) -> Result<Framed, Error> {
        let no_memory = || Error::no_memory_for(job.pixels.size());
        let reduced = match job.plan.upsample() {
            0 => Some(
                self.cpu
                    .reduced::<4>(self.isa, job.pixels)
                    .ok_or_else(no_memory)?,
            ),
            1 => Some(
                self.cpu
                    .reduced::<2>(self.isa, job.pixels)
                    .ok_or_else(no_memory)?,
            ),
            _ => None,
        };
        let margin = border::FRAME.div_ceil(1 << yunets_upsampling(job));
        let pixels = reduced.as_ref().map_or(job.pixels, RgbBuffer::pixels);
        Framed::new(pixels, margin).ok_or_else(no_memory)
    }
}

/// YuNet searches at a quarter of MMOD's scale, which is two upsamplings fewer.
fn yunets_upsampling(job: &Job<'_>) -> usize {
    job.plan.upsample().saturating_sub(2)
}

/// Where MMOD may have a box for one of YuNet's, in an image of this size.
fn expected_boxes(face: &Detection, image: Size) -> Vec<Detection> {
    let mut squares = border::squares_for_cut_face(face.rect, image);
    let is_near_border = !squares.is_empty();
    if face.score >= PROPOSAL || is_near_border {
        squares.push(dlib_square_for(face.rect));
    }
    let as_detection = |square| Detection::new(square, PIXEL_CORNER, face.score);
    squares.into_iter().map(as_detection).collect()
}

fn gains_by_screening(job: &Job<'_>) -> bool {
    let Size { width, height } = job.plan.levels[0].size;
    width * height >= LEAST_PIXELS && width.min(height) >= LEAST_SIDE
}
