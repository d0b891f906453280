//! From pixels to faces: the scale and the angles of a search, a model's plan, a run, and the way
//! back to the image.

mod canvases;
mod in_place;

use std::sync::{Mutex, PoisonError};

use faceloc_cpu::{Cpu, RgbBuffer};
use faceloc_tensor::{Cells, Job, Pixels, Plan, Size, Stage};

use self::canvases::CanvasSearch;
use crate::copies;
use crate::detection::{Detection, no_memory_for_boxes};
use crate::error::Error;
use crate::face::Face;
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
    ///
    /// For a model with canvases this only tells what the search needs: it reads the picture at its
    /// own size, and its largest canvas is its level.
    pub fn plan(&self, size: Size, search: Search) -> Result<Option<Plan>, Error> {
        let Some(on_canvases) = self.on_canvases(search) else {
            let scale = search.scale(&*self.model, size);
            return self.limits.plan(&*self.model, scale);
        };
        let canvases = on_canvases.canvases(size)?;
        let largest = canvases.iter().max_by_key(|canvas| canvas.size.area());
        Ok(largest.map(|canvas| Plan {
            sizes: vec![size],
            ..self.model.plan(canvas.size, 0)
        }))
    }

    /// The faces of each image.
    pub fn find(
        &self,
        images: &[SearchedImage<'_>],
        search: Search,
    ) -> Result<Vec<Vec<Face>>, Error> {
        let found = self.find_unrounded(images, search)?;
        let round = |(found, image): (_, &SearchedImage<'_>)| rounded(found, image.full_size);
        Ok(found.into_iter().zip(images).map(round).collect())
    }

    /// The faces of each image, before they are rounded and clipped.
    fn find_unrounded(
        &self,
        images: &[SearchedImage<'_>],
        search: Search,
    ) -> Result<Vec<Vec<Detection>>, Error> {
        let Some(on_canvases) = self.on_canvases(search) else {
            return self.find_on_levels(images, search);
        };
        let images: Vec<Pixels<'_>> = images.iter().map(|image| image.pixels).collect();
        let upright = on_canvases.detect(&images)?;
        if !search.rotations {
            return Ok(upright);
        }
        let with_rotations = |(&image, found): (&Pixels<'_>, _)| {
            self.with_rotations(image, found, |turned| on_canvases.detect(&[turned]))
        };
        images.iter().zip(upright).map(with_rotations).collect()
    }

    fn find_on_levels(
        &self,
        images: &[SearchedImage<'_>],
        search: Search,
    ) -> Result<Vec<Vec<Detection>>, Error> {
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

    /// Searches images of one size together, and tells how long each stage of the network takes.
    pub fn profile(&self, images: &[Pixels<'_>]) -> Result<Vec<Stage>, Error> {
        let search = Search::default();
        let size = images.first().map(Pixels::size).unwrap_or_default();
        let Some(plan) = self.plan(size, search)? else {
            return Ok(Vec::new());
        };
        if let Some(on_canvases) = self.on_canvases(search) {
            return on_canvases.profile(images);
        }
        let job = |&pixels| Job {
            pixels,
            plan: &plan,
        };
        let jobs: Vec<Job<'_>> = images.iter().map(job).collect();
        self.network.profile(&jobs, self.cell_threshold())
    }

    fn cell_threshold(&self) -> f32 {
        self.model.cell_threshold(self.threshold)
    }

    /// The search on the model's canvases, if it has those.
    fn on_canvases(&self, search: Search) -> Option<CanvasSearch<'_>> {
        Some(CanvasSearch {
            model: &*self.model,
            canvas_model: self.model.on_canvases()?,
            network: &self.network,
            cpu: &self.cpu,
            limits: self.limits,
            search,
            threshold: self.threshold,
        })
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
        let upright = self.detect(&jobs, search)?;
        if !search.rotations {
            return Ok(upright);
        }
        let with_rotations = |(job, found): (&Job<'_>, _)| {
            self.with_rotations(job.pixels, found, |pixels| {
                let plan = &self.model.plan(pixels.size(), job.plan.upsample());
                self.detect(&[Job { pixels, plan }], search)
            })
        };
        jobs.iter().zip(upright).map(with_rotations).collect()
    }

    /// Adds the faces that show at the three quarter turns. `detect` searches a batch of one image.
    fn with_rotations(
        &self,
        image: Pixels<'_>,
        mut found: Vec<Detection>,
        detect: impl Fn(Pixels<'_>) -> Result<Vec<Vec<Detection>>, Error>,
    ) -> Result<Vec<Detection>, Error> {
        if image.size().area() == 0 {
            return Ok(found);
        }
        let mut latest: Option<RgbBuffer> = None;
        for quarter_turns in 1..4 {
            let turned = copies::turned(latest.as_ref().map_or(image, RgbBuffer::pixels))?;
            let faces = detect(latest.insert(turned).pixels())?.concat();
            let turn_back = |face| copies::turn_back(face, quarter_turns, image.size());
            found.extend(faces.into_iter().map(turn_back));
        }
        Ok(self.model.suppress(found))
    }

    fn detect(&self, jobs: &[Job<'_>], search: Search) -> Result<Vec<Vec<Detection>>, Error> {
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
                None => self.network.run_for(search, part, threshold)?,
            };
            let plans: Vec<&Plan> = part.iter().map(|job| job.plan).collect();
            found.extend(self.all_detections(&plans, cells)?);
        }
        Ok(found)
    }

    /// Makes the boxes of a batch on several threads. On one, that would take half as long as a GPU
    /// takes to search the batch.
    fn all_detections(
        &self,
        plans: &[&Plan],
        cells: Vec<Cells>,
    ) -> Result<Vec<Vec<Detection>>, Error> {
        // The locks only let each thread move its images' cells out of the shared list.
        let cells: Vec<Mutex<Cells>> = cells.into_iter().map(Mutex::new).collect();
        let of_image = |(plan, cells): (&&Plan, &Mutex<Cells>)| {
            let mut cells = cells.lock().unwrap_or_else(PoisonError::into_inner);
            self.detections(plan, std::mem::take(&mut cells))
        };
        let pieces: Vec<_> = plans
            .chunks(IMAGES_IN_A_PIECE)
            .zip(cells.chunks(IMAGES_IN_A_PIECE))
            .collect();
        let results = self.cpu.spread(&pieces, |&(plans, cells)| {
            plans.iter().zip(cells).map(of_image).collect::<Vec<_>>()
        });
        results.into_iter().flatten().collect()
    }

    fn detections(&self, plan: &Plan, cells: Cells) -> Result<Vec<Detection>, Error> {
        self.model
            .detections(plan, cells, self.threshold)
            .map_err(|_| no_memory_for_boxes())
    }
}

/// The faces that were found by a plan, in the pixels of the whole picture.
fn in_picture(found: Vec<Detection>, plan: &Plan, picture: Size) -> Vec<Detection> {
    let enlarge = |face| copies::enlarge(face, plan.sizes[0], picture);
    found.into_iter().map(enlarge).collect()
}

fn rounded(found: Vec<Detection>, picture: Size) -> Vec<Face> {
    let round = |face: Detection| face.into_face(picture);
    found.into_iter().map(round).collect()
}
