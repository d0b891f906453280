//! From pixels to faces: the scale and the angles of a search, a model's plan, a run, and the way back to the image.

use std::sync::{Mutex, PoisonError};

use faceloc_tensor::{Cells, Job, Pixels, Plan, Size};

use crate::copies::{self, Copy};
use crate::face::Detection;
use crate::limits::Limits;
use crate::model::FaceModel;
use crate::runtime::Fallback;
use crate::screen::Screen;
use crate::spread::Spread;
use crate::{Error, Face, ImageFile, Search};

/// Images of a batch that are shrunk or turned at a time, which bounds the memory for their copies.
const COPIES_AT_ONCE: usize = 16;

/// Making their boxes takes about as long as starting a thread.
const IMAGES_IN_A_PIECE: usize = 8;

/// An image to search.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub pixels: Pixels<'a>,
    /// The size of the picture that the pixels stand for. A JPEG may have been decoded smaller.
    pub size: Size,
}

pub struct Finder {
    pub model: Box<dyn FaceModel>,
    pub backend: Fallback,
    pub screen: Option<Screen>,
    pub limits: Limits,
    pub threshold: f32,
    pub spread: Spread,
}

impl Finder {
    /// How a picture of this size is searched, or `None` if nothing of it is left to search.
    pub fn plan(&self, size: Size, search: Search) -> Result<Option<Plan>, Error> {
        let (size, upsample) = search.scale(&*self.model, size);
        self.limits.plan(&*self.model, size, upsample)
    }

    pub fn find(&self, subjects: &[Subject<'_>], search: Search) -> Result<Vec<Vec<Face>>, Error> {
        // Everything is checked before anything is copied.
        let mut planned = Vec::with_capacity(subjects.len());
        for (index, subject) in subjects.iter().enumerate() {
            planned.extend(self.plan(subject.size, search)?.map(|plan| (index, plan)));
        }
        let is_shrunk =
            |(index, plan): &(usize, Plan)| subjects[*index].pixels.size() != plan.sizes[0];
        let at_once = if search.rotations || planned.iter().any(is_shrunk) {
            COPIES_AT_ONCE
        } else {
            usize::MAX
        };

        let mut faces = vec![Vec::new(); subjects.len()];
        for part in planned.chunks(at_once) {
            let mut shrunk = Vec::with_capacity(part.len());
            for each @ (index, plan) in part {
                shrunk.push(
                    is_shrunk(each)
                        .then(|| Copy::shrunk(subjects[*index].pixels, plan.sizes[0]))
                        .transpose()?,
                );
            }
            let mut jobs = Vec::with_capacity(part.len());
            for ((index, plan), shrunk) in part.iter().zip(&shrunk) {
                jobs.push(Job {
                    pixels: shrunk
                        .as_ref()
                        .map_or(subjects[*index].pixels, Copy::pixels),
                    plan,
                });
            }
            for ((job, (index, _)), mut found) in jobs.iter().zip(part).zip(self.detect(&jobs)?) {
                if search.rotations {
                    found = self.with_rotations(job, found)?;
                }
                faces[*index] = in_picture(found, job.plan, subjects[*index].size);
            }
        }
        Ok(faces)
    }

    /// The faces in a file whose plan is for its whole size, if the backend takes that file undecoded.
    pub fn find_in_file(&self, file: &ImageFile, plan: &Plan) -> Result<Option<Vec<Face>>, Error> {
        let Some(cells) = self.backend.run_file(file, plan, self.cell_threshold())? else {
            return Ok(None);
        };
        Ok(Some(in_picture(
            self.detections(plan, cells)?,
            plan,
            file.size(),
        )))
    }

    pub fn cell_threshold(&self) -> f32 {
        self.model.cell_threshold(self.threshold)
    }

    /// Adds the faces that show at the three quarter turns.
    fn with_rotations(
        &self,
        job: &Job<'_>,
        mut found: Vec<Detection>,
    ) -> Result<Vec<Detection>, Error> {
        let mut image = Copy::of(job.pixels)?;
        for quarters in 1..4 {
            image = image.turned()?;
            let plan = self.model.plan(image.pixels().size(), job.plan.upsample());
            let turned = self
                .detect(&[Job {
                    pixels: image.pixels(),
                    plan: &plan,
                }])?
                .into_iter()
                .flatten();
            found.extend(turned.map(|face| copies::turn_back(face, quarters, job.pixels.size())));
        }
        Ok(self.model.suppress(found))
    }

    fn detect(&self, jobs: &[Job<'_>]) -> Result<Vec<Vec<Detection>>, Error> {
        let threshold = self.cell_threshold();
        // Where every cell comes back, that is held for one image at a time.
        let at_once = if threshold == f32::NEG_INFINITY {
            1
        } else {
            usize::MAX
        };
        let mut found = Vec::with_capacity(jobs.len());
        for jobs in jobs.chunks(at_once) {
            let cells = match &self.screen {
                Some(screen) => screen.run(&*self.model, &self.backend, jobs)?,
                None => self.backend.run(jobs, threshold)?,
            };
            found.extend(self.all_detections(jobs, cells)?);
        }
        Ok(found)
    }

    /// On one thread, the boxes of a batch would take half as long as a GPU takes to search it.
    fn all_detections(
        &self,
        jobs: &[Job<'_>],
        cells: Vec<Cells>,
    ) -> Result<Vec<Vec<Detection>>, Error> {
        let images: Vec<_> = jobs
            .iter()
            .zip(cells)
            .map(|(job, cells)| (job.plan, Mutex::new(cells)))
            .collect();
        let of_image = |(plan, cells): &(&Plan, Mutex<Cells>)| {
            self.detections(
                plan,
                std::mem::take(&mut cells.lock().unwrap_or_else(PoisonError::into_inner)),
            )
        };
        let pieces: Vec<_> = images.chunks(IMAGES_IN_A_PIECE).collect();
        self.spread
            .map(&pieces, |piece| {
                piece.iter().map(of_image).collect::<Vec<_>>()
            })
            .into_iter()
            .flatten()
            .collect()
    }

    fn detections(&self, plan: &Plan, cells: Cells) -> Result<Vec<Detection>, Error> {
        let no_memory = |_| {
            Error::OutOfMemory(
                "there is not enough memory for the boxes; raise the threshold".into(),
            )
        };
        self.model
            .detections(plan, cells, self.threshold)
            .map_err(no_memory)
    }
}

fn in_picture(found: Vec<Detection>, plan: &Plan, picture: Size) -> Vec<Face> {
    found
        .into_iter()
        .map(|face| copies::enlarge(face, plan.sizes[0], picture).clip(picture))
        .collect()
}
