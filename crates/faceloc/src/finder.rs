//! From pixels to faces: the scale and the angles of a search, a model's plan, a run, and the way
//! back to the image.

use std::sync::{Mutex, PoisonError};

use faceloc_cpu::{Cpu, RgbBuffer};
use faceloc_tensor::{Cells, Job, Pixels, Plan, Size};

use crate::copies;
use crate::detection::Detection;
use crate::error::Error;
use crate::face::Face;
use crate::files::ImageFile;
use crate::limits::Limits;
use crate::models::FaceModel;
use crate::runtime::Network;
use crate::screen::Screen;
use crate::search::Search;

/// The images of a batch that are shrunk or turned at a time, which bounds the memory for copies.
const COPIES_AT_ONCE: usize = 16;

/// Making the boxes of this many images takes about as long as starting a thread.
const IMAGES_IN_A_PIECE: usize = 8;

/// An image to search.
#[derive(Clone, Copy)]
pub struct SearchedImage<'a> {
    pub pixels: Pixels<'a>,
    /// The size of the picture that the pixels stand for. A JPEG may have been decoded smaller.
    pub full_size: Size,
}

/// An image that has something to search, with its place in the batch.
struct Planned<'a> {
    index: usize,
    image: SearchedImage<'a>,
    plan: Plan,
}

impl Planned<'_> {
    fn needs_shrinking(&self) -> bool {
        self.image.pixels.size() != self.plan.sizes[0]
    }

    fn shrunk_copy(&self) -> Result<Option<RgbBuffer>, Error> {
        if !self.needs_shrinking() {
            return Ok(None);
        }
        Ok(Some(copies::shrunk(self.image.pixels, self.plan.sizes[0])?))
    }
}

pub struct Finder {
    pub model: Box<dyn FaceModel>,
    pub network: Network,
    pub screen: Option<Screen>,
    pub limits: Limits,
    pub threshold: f32,
    pub cpu: Cpu,
}

impl Finder {
    /// How a picture of this size is searched, or `None` if nothing of it is left to search.
    pub fn plan(&self, size: Size, search: Search) -> Result<Option<Plan>, Error> {
        self.limits
            .plan(&*self.model, search.scale(&*self.model, size))
    }

    /// The faces of each image.
    pub fn find(
        &self,
        images: &[SearchedImage<'_>],
        search: Search,
    ) -> Result<Vec<Vec<Face>>, Error> {
        // Everything is checked before anything is copied.
        let mut planned = Vec::with_capacity(images.len());
        for (index, &image) in images.iter().enumerate() {
            if let Some(plan) = self.plan(image.full_size, search)? {
                planned.push(Planned { index, image, plan });
            }
        }
        let makes_copies = search.rotations || planned.iter().any(Planned::needs_shrinking);
        let at_once = if makes_copies {
            COPIES_AT_ONCE
        } else {
            usize::MAX
        };

        let mut faces = vec![Vec::new(); images.len()];
        for part in planned.chunks(at_once) {
            for (one, found) in part.iter().zip(self.detect_planned(part, search)?) {
                faces[one.index] = in_picture(found, &one.plan, one.image.full_size);
            }
        }
        Ok(faces)
    }

    /// The faces in a file whose plan is for its whole size, if the backend takes it undecoded.
    pub fn find_in_file(&self, file: &ImageFile, plan: &Plan) -> Result<Option<Vec<Face>>, Error> {
        let Some(cells) = self.network.run_file(file, plan, self.cell_threshold())? else {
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

    /// The detections of each image, in the pixels of the size that its plan starts from.
    fn detect_planned(
        &self,
        images: &[Planned<'_>],
        search: Search,
    ) -> Result<Vec<Vec<Detection>>, Error> {
        let shrunk: Vec<Option<RgbBuffer>> = images
            .iter()
            .map(Planned::shrunk_copy)
            .collect::<Result<_, _>>()?;
        let mut jobs = Vec::with_capacity(images.len());
        for (planned, shrunk) in images.iter().zip(&shrunk) {
            let pixels = shrunk
                .as_ref()
                .map_or(planned.image.pixels, RgbBuffer::pixels);
            jobs.push(Job {
                pixels,
                plan: &planned.plan,
            });
        }
        let upright = self.detect(&jobs)?;
        if !search.rotations {
            return Ok(upright);
        }
        let with_rotations = |(&job, found)| self.with_rotations(job, found);
        jobs.iter().zip(upright).map(with_rotations).collect()
    }

    /// Adds the faces that show at the three quarter turns.
    fn with_rotations(
        &self,
        job: Job<'_>,
        mut found: Vec<Detection>,
    ) -> Result<Vec<Detection>, Error> {
        let mut latest: Option<RgbBuffer> = None;
        for quarter_turns in 1..4 {
            let turned = copies::turned(latest.as_ref().map_or(job.pixels, RgbBuffer::pixels))?;
            let pixels = latest.insert(turned).pixels();
            let plan = self.model.plan(pixels.size(), job.plan.upsample());
            let faces = self
                .detect(&[Job {
                    pixels,
                    plan: &plan,
                }])?
                .into_iter()
                .flatten();
            found.extend(
                faces.map(|face| copies::turn_back(face, quarter_turns, job.pixels.size())),
            );
        }
        Ok(self.model.suppress(found))
    }

    fn detect(&self, jobs: &[Job<'_>]) -> Result<Vec<Vec<Detection>>, Error> {
        let threshold = self.cell_threshold();
        // Where every cell comes back, those of only one image are held at a time.
        let at_once = if threshold == f32::NEG_INFINITY {
            1
        } else {
            usize::MAX
        };
        let mut found = Vec::with_capacity(jobs.len());
        for part in jobs.chunks(at_once) {
            let cells = match &self.screen {
                Some(screen) => screen.run(&*self.model, &self.network, part)?,
                None => self.network.run(part, threshold)?,
            };
            found.extend(self.all_detections(part, cells)?);
        }
        Ok(found)
    }

    /// Makes the boxes of a batch on several threads. On one, that would take half as long as a GPU
    /// takes to search the batch.
    fn all_detections(
        &self,
        jobs: &[Job<'_>],
        cells: Vec<Cells>,
    ) -> Result<Vec<Vec<Detection>>, Error> {
        // The locks only let each thread move its images' cells out of the shared list.
        let cells: Vec<Mutex<Cells>> = cells.into_iter().map(Mutex::new).collect();
        let of_image = |(job, cells): (&Job<'_>, &Mutex<Cells>)| {
            let mut cells = cells.lock().unwrap_or_else(PoisonError::into_inner);
            self.detections(job.plan, std::mem::take(&mut cells))
        };
        let pieces: Vec<_> = jobs
            .chunks(IMAGES_IN_A_PIECE)
            .zip(cells.chunks(IMAGES_IN_A_PIECE))
            .collect();
        let results = self.cpu.spread(&pieces, |&(jobs, cells)| {
            jobs.iter().zip(cells).map(of_image).collect::<Vec<_>>()
        });
        results.into_iter().flatten().collect()
    }

    fn detections(&self, plan: &Plan, cells: Cells) -> Result<Vec<Detection>, Error> {
        self.model
            .detections(plan, cells, self.threshold)
            .map_err(|_| {
                let cause = "there is not enough memory for the boxes; raise the threshold";
                Error::OutOfMemory(cause.into())
            })
    }
}

/// The faces that were found by a plan, in the pixels of the whole picture.
fn in_picture(found: Vec<Detection>, plan: &Plan, picture: Size) -> Vec<Face> {
    let to_face = |face| copies::enlarge(face, plan.sizes[0], picture).into_face(picture);
    found.into_iter().map(to_face).collect()
}
