//! A graph that is ready to run, and the ways in which images come to it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use faceloc_gpu::Combiner;
use faceloc_tensor::{
    BackendError, Cells, Cut, DeviceImage, DeviceInput, DeviceJob, Graph, Image, Job, Layout,
    Pixels, Plan, Program, RunOptions, Searched, Stage, Treatment,
};

use super::allowance::SetAside;
use super::card::Card;
use super::kept::KeptImage;
use super::loading;
use super::running::Batch;
use crate::Result;
use crate::program::{Network, Origin, Target, Task, Tiles};

/// The chips of a group of photos come within a moment of each other. With one batch at a time, all
/// but the first photo's then run together.
const BATCHES_OF_CHIPS: usize = 1;

/// A call with more chips than this fills its launches by itself.
const MOST_COMBINED_CHIPS: usize = 64;

/// A graph on a card.
pub struct GpuProgram {
    network: Network,
    /// Gathers small calls with chips into batches.
    combiner: Combiner<Vec<ChipRequest>, Result<Vec<Cells>>>,
    _room: SetAside,
    card: Arc<Card>,
}

/// A chip that owns what it refers to, so that another caller's thread can run it.
struct ChipRequest {
    image: ChipImage,
    cut: Option<Cut>,
    plan: Plan,
    threshold: f32,
}

enum ChipImage {
    /// The chip itself, in packed red, green and blue.
    Pixels(Vec<u8>),
    /// An image that is known to be kept on this card.
    Kept(Arc<dyn DeviceImage>),
}

impl GpuProgram {
    /// Loads a graph. Whether it computes the right thing is for the caller to test.
    pub fn load(card: &Arc<Card>, graph: &Graph, target: Target) -> Result<Self> {
        let (network, room) = loading::load(card, graph, target)?;
        Ok(Self {
            network,
            combiner: Combiner::new(BATCHES_OF_CHIPS),
            _room: room,
            card: card.clone(),
        })
    }

    fn batch<'a>(&'a self, cancel: Option<&'a AtomicBool>) -> Batch<'a> {
        Batch {
            card: &self.card,
            network: &self.network,
            tiles: Tiles::Fitting,
            profile: false,
            cancel,
        }
    }

    /// Runs jobs with the variants for large launches, whatever their size.
    #[cfg(test)]
    pub fn run_with_wide_tiles(
        &self,
        jobs: &[Job<'_>],
        options: RunOptions<'_>,
    ) -> Result<Vec<Cells>> {
        let batch = Batch {
            tiles: Tiles::Widest,
            ..self.batch(None)
        };
        Ok(batch.run(host_tasks(jobs, options))?.cells)
    }

    /// The requests for a call of a few chips, which can then run with those of other callers.
    fn as_chip_requests(&self, jobs: &[DeviceJob<'_>], threshold: f32) -> Option<Vec<ChipRequest>> {
        if !matches!(self.network.layout(), Layout::Chip { .. }) || jobs.len() > MOST_COMBINED_CHIPS
        {
            return None;
        }
        let request = |&DeviceJob { image, treatment }: &DeviceJob<'_>| {
            let image = match image {
                Image::Device(image) => {
                    self.card.keeper.own(&**image)?;
                    ChipImage::Kept(image.clone())
                }
                Image::Host(_) if treatment.cut.is_some() || treatment.keeps_image => return None,
                Image::Host(chip) => ChipImage::Pixels(chip.as_packed_rgb()?.to_vec()),
            };
            Some(ChipRequest {
                image,
                cut: treatment.cut.cloned(),
                plan: treatment.plan.clone(),
                threshold,
            })
        };
        jobs.iter().map(request).collect()
    }

    /// The requests come from several callers, so none of those can cancel them.
    fn run_calls(&self, calls: &[Vec<ChipRequest>]) -> Vec<Result<Vec<Cells>>> {
        let tasks = calls
            .iter()
            .flatten()
            .map(|request| self.chip_task(request));
        let mut all = match self.batch(None).run(tasks.collect()) {
            Ok(outcome) => outcome.cells.into_iter(),
            Err(error) => return vec![Err(error); calls.len()],
        };
        let reply = |call: &Vec<ChipRequest>| Ok(all.by_ref().take(call.len()).collect());
        calls.iter().map(reply).collect()
    }

    fn chip_task<'a>(&self, request: &'a ChipRequest) -> Task<'a> {
        let origin = match &request.image {
            ChipImage::Pixels(bytes) => {
                let pixels = Pixels::rgb(bytes, request.plan.sizes[0]);
                Origin::Host(pixels.expect("the bytes are a chip's"))
            }
            ChipImage::Kept(image) => Origin::Card(
                self.card
                    .keeper
                    .own(&**image)
                    .expect("its caller has checked"),
            ),
        };
        task(
            origin,
            request.cut.as_ref(),
            &request.plan,
            request.threshold,
        )
    }

    /// A buffer for an image of the host's, if that is to be kept or cut and there is room.
    fn room_for(&self, job: &DeviceJob<'_>) -> Option<Arc<KeptImage>> {
        let Image::Host(pixels) = job.image else {
            return None;
        };
        let Treatment {
            cut,
            plan,
            keeps_image,
        } = job.treatment;
        // An image without cells is not run, so nothing would fill its buffer.
        if !(keeps_image || cut.is_some()) || self.network.cells(plan) == 0 {
            return None;
        }
        self.card.keeper.take(pixels.size())
    }

    /// Where a job's pixels come from, unless they cannot come at all.
    fn origin_of<'a>(
        &self,
        job: &DeviceJob<'a>,
        room: Option<&'a KeptImage>,
    ) -> Option<Origin<'a>> {
        match (job.image, room) {
            (Image::Device(image), _) => self.card.keeper.own(&**image).map(Origin::Card),
            (Image::Host(pixels), Some(room)) => Some(Origin::Arriving(pixels, &room.image)),
            (Image::Host(_), None) if job.treatment.cut.is_some() => None,
            (Image::Host(pixels), None) => Some(Origin::Host(pixels)),
        }
    }
}

fn task<'a>(origin: Origin<'a>, cut: Option<&'a Cut>, plan: &'a Plan, threshold: f32) -> Task<'a> {
    Task {
        origin,
        cut,
        plan,
        threshold,
        lists_all: threshold == f32::NEG_INFINITY,
    }
}

fn host_tasks<'a>(jobs: &[Job<'a>], options: RunOptions<'_>) -> Vec<Task<'a>> {
    let of_job = |job: &Job<'a>| task(Origin::Host(job.pixels), None, job.plan, options.threshold);
    jobs.iter().map(of_job).collect()
}

/// The shaders have no infinity and no NaN in double precision.
fn is_finite(cut: &Cut) -> bool {
    let Cut::Halved(cut) = cut else {
        return true;
    };
    let numbers = [cut.origin, cut.across, cut.down];
    numbers
        .as_flattened()
        .iter()
        .all(|number| number.is_finite())
}

impl Program for GpuProgram {
    fn run(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Cells>> {
        Ok(self
            .batch(options.cancel)
            .run(host_tasks(jobs, options))?
            .cells)
    }

    fn profile(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Stage>> {
        let batch = Batch {
            profile: true,
            ..self.batch(options.cancel)
        };
        Ok(faceloc_gpu::stages(
            batch.run(host_tasks(jobs, options))?.times,
        ))
    }

    fn device_input(&self) -> Option<&dyn DeviceInput> {
        Some(self)
    }
}

impl DeviceInput for GpuProgram {
    fn run_in_place(
        &self,
        jobs: &[DeviceJob<'_>],
        options: RunOptions<'_>,
    ) -> Result<Option<Vec<Searched>>> {
        self.card.connection.check()?;
        if options.is_cancelled() {
            return Err(BackendError::cancelled());
        }
        if !jobs
            .iter()
            .filter_map(|job| job.treatment.cut)
            .all(is_finite)
        {
            return Ok(None);
        }
        if let Some(requests) = self.as_chip_requests(jobs, options.threshold) {
            let all = self
                .combiner
                .call(requests, |calls| self.run_calls(calls))?;
            let searched = all.into_iter().map(|cells| Searched { cells, kept: None });
            return Ok(Some(searched.collect()));
        }

        let rooms: Vec<_> = jobs.iter().map(|job| self.room_for(job)).collect();
        let mut tasks = Vec::with_capacity(jobs.len());
        for (job, room) in jobs.iter().zip(&rooms) {
            let Some(origin) = self.origin_of(job, room.as_deref()) else {
                return Ok(None);
            };
            tasks.push(task(
                origin,
                job.treatment.cut,
                job.treatment.plan,
                options.threshold,
            ));
        }
        let all = self.batch(options.cancel).run(tasks)?.cells;
        let mut searched = Vec::with_capacity(jobs.len());
        for ((cells, room), job) in all.into_iter().zip(rooms).zip(jobs) {
            let kept = match room {
                Some(image) if job.treatment.keeps_image => Some(image as Arc<dyn DeviceImage>),
                _ => None,
            };
            searched.push(Searched { cells, kept });
        }
        Ok(Some(searched))
    }
}
