//! A graph that is ready to run, and the ways in which images come to it.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::{panic, thread};

use faceloc_tensor::{Cells, DecodeInto, Job, Jpeg, JpegInput, Plan, Program, RunOptions, Stage};

use super::combine::Combiner;
use super::copiers::Copiers;
use super::grouping::{is_long, is_staged};
use super::running::Batch;
use super::slots::{SetAside, Slots};
use crate::driver::Context;
use crate::memory::{DecodedImage, JpegDecoder, PinnedPool, SharedImage, Storage};
use crate::problem::{Problem, Result};
use crate::program::{Header, Network, Origin, Packed, Task, turned};

/// What all programs on a card share.
pub struct Shared {
    pub context: Arc<Context>,
    pub slots: Arc<Slots>,
    pub copiers: Copiers,
    pub pinned: PinnedPool,
    /// This is there if the user has asked for nvJPEG, and comes to hold `None` if that is missing.
    pub nvjpeg: Option<OnceLock<Option<JpegDecoder>>>,
}

impl Shared {
    fn nvjpeg(&self) -> Option<&JpegDecoder> {
        let warn = |problem: &Problem| log::warn!("decoding on the CPU: {}", problem.with_fix());
        let load = || JpegDecoder::new(&self.context).inspect_err(warn).ok();
        self.nvjpeg.as_ref()?.get_or_init(load).as_ref()
    }
}

/// An image that may be run by another thread.
enum Image {
    Stored(SharedImage),
    Jpeg(Packed),
}

struct Request {
    image: Image,
    plan: Plan,
    threshold: f32,
}

/// A graph on one tier of a card.
pub struct GpuProgram {
    network: Network,
    /// Gathers single images into batches. A JPEG that the card refuses gets `None`.
    combiner: Combiner<Request, Result<Option<Cells>>>,
    shared: Arc<Shared>,
    _room: SetAside,
}

impl GpuProgram {
    pub(super) fn new(shared: Arc<Shared>, network: Network, room: SetAside) -> Self {
        Self {
            network,
            combiner: Combiner::new(),
            shared,
            _room: room,
        }
    }

    /// Runs one image that was decoded for this card. Calls at the same time share their launches,
    /// and so their failures.
    pub fn run_decoded(
        &self,
        image: DecodedImage<'_>,
        plan: &Plan,
        threshold: f32,
    ) -> Result<Cells> {
        if let Storage::Card(memory) = image.shared().storage() {
            assert!(
                memory.context().is_on_card_of(&self.shared.context),
                "the image is on another card"
            );
        }
        let cells = self.combine(Image::Stored(image.shared().clone()), plan, threshold)?;
        cells.ok_or_else(|| Problem::new("the GPU refused an image that was already decoded"))
    }

    /// Decodes a JPEG on the card, to libjpeg-turbo's pixels, and runs it as it is seen with an
    /// EXIF `orientation`. Gives `None` unless the file is baseline, sound and of the plan's size.
    /// Calls at the same time share their launches.
    pub fn run_jpeg(
        &self,
        file: &[u8],
        orientation: u8,
        plan: &Plan,
        threshold: f32,
    ) -> Result<Option<Cells>> {
        let Some(header) = Header::read(file) else {
            return Ok(None);
        };
        // An image without cells would not be run, and so not be checked.
        if turned(header.size, orientation) != plan.sizes[0] || self.network.cells(plan) == 0 {
            return Ok(None);
        }
        let Shared {
            context, pinned, ..
        } = &*self.shared;
        let Ok(mut memory) = pinned.take(context, Packed::most_bytes(&header)) else {
            return Ok(None);
        };
        let Some(packed) = Packed::new(&header, orientation, &mut memory) else {
            return Ok(None);
        };
        self.combine(Image::Jpeg(packed), plan, threshold)
    }

    fn combine(&self, image: Image, plan: &Plan, threshold: f32) -> Result<Option<Cells>> {
        let request = Request {
            image,
            plan: plan.clone(),
            threshold,
        };
        self.combiner
            .call(request, |requests| self.run_requests(requests))
    }

    /// The requests come from several callers, so none of those can cancel them.
    fn run_requests(&self, requests: &[Request]) -> Vec<Result<Option<Cells>>> {
        let tasks: Vec<Task<'_>> = requests.iter().map(Request::task).collect();
        let outcome = match self.batch(&tasks, None).run() {
            Ok(outcome) => outcome,
            Err(problem) => return vec![Err(problem); tasks.len()],
        };
        let mut replies: Vec<_> = outcome
            .cells
            .into_iter()
            .map(|cells| Ok(Some(cells)))
            .collect();
        for index in outcome.refused {
            replies[index] = Ok(None);
        }
        replies
    }

    fn batch<'a>(&'a self, tasks: &'a [Task<'a>], cancel: Option<&'a AtomicBool>) -> Batch<'a> {
        let pool = if is_staged(tasks) {
            self.shared.copiers.pool(tasks.len())
        } else {
            None
        };
        Batch {
            slots: &self.shared.slots,
            network: &self.network,
            tasks,
            pool,
            profile: false,
            cancel,
        }
    }
}

impl Request {
    fn task(&self) -> Task<'_> {
        let origin = match &self.image {
            Image::Stored(stored) => Origin::Stored(stored),
            Image::Jpeg(packed) => Origin::Jpeg(packed),
        };
        Task {
            origin,
            plan: &self.plan,
            threshold: self.threshold,
        }
    }
}

fn tasks<'a>(jobs: &[Job<'a>], threshold: f32) -> Vec<Task<'a>> {
    let task = |job: &Job<'a>| Task {
        origin: Origin::Host(job.pixels),
        plan: job.plan,
        threshold,
    };
    jobs.iter().map(task).collect()
}

fn check_not_cancelled(options: RunOptions<'_>) -> Result<()> {
    if options.is_cancelled() {
        return Err(Problem::cancelled());
    }
    Ok(())
}

/// Runs each half of `items` once, the second on a thread of its own if one can be had. A panic
/// on that thread goes on in this one.
fn in_halves<T: Sync, R: Send>(items: &[T], run: impl Fn(&[T]) -> R + Sync) -> (R, R) {
    let (first, second) = items.split_at(items.len() / 2);
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, || run(second));
        let first = run(first);
        let second = match helper {
            Ok(helper) => helper
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload)),
            Err(_) => run(second),
        };
        (first, second)
    })
}

impl Program for GpuProgram {
    fn run(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Cells>> {
        let tasks = tasks(jobs, options.threshold);
        if !(self.shared.copiers.serve_two_callers() && is_long(&self.network, &tasks)) {
            return Ok(self.batch(&tasks, options.cancel).run()?.cells);
        }
        // While one half plans and launches a group, the other keeps the copying threads busy.
        let (first, second) = in_halves(&tasks, |half| self.batch(half, options.cancel).run());
        let mut cells = first?.cells;
        cells.extend(second?.cells);
        Ok(cells)
    }

    fn profile(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Stage>> {
        let tasks = tasks(jobs, options.threshold);
        let batch = Batch {
            profile: true,
            ..self.batch(&tasks, options.cancel)
        };
        let mut stages: Vec<Stage> = Vec::new();
        for (part, time) in batch.run()?.times {
            let name = part.to_string();
            match stages.iter_mut().find(|stage| stage.name == name) {
                Some(stage) => stage.time += time,
                None => stages.push(Stage { name, time }),
            }
        }
        Ok(stages)
    }

    fn jpeg_input(&self) -> Option<&dyn JpegInput> {
        Some(self)
    }
}

impl JpegInput for GpuProgram {
    fn run_coded(
        &self,
        jpeg: Jpeg<'_>,
        plan: &Plan,
        options: RunOptions<'_>,
    ) -> Result<Option<Cells>> {
        check_not_cancelled(options)?;
        self.run_jpeg(jpeg.bytes, jpeg.orientation, plan, options.threshold)
    }

    fn run_decoded_by(
        &self,
        jpeg: Jpeg<'_>,
        decode: &DecodeInto<'_>,
        plan: &Plan,
        options: RunOptions<'_>,
    ) -> Result<Option<Cells>> {
        check_not_cancelled(options)?;
        let run =
            |image: DecodedImage<'_>| self.run_decoded(image, plan, options.threshold).map(Some);
        if let Some(nvjpeg) = self.shared.nvjpeg() {
            match nvjpeg.decode(jpeg.bytes, jpeg.size) {
                Ok(image) => return run(image.decoded(jpeg.orientation)),
                Err(refusal) => log::debug!("{refusal}"),
            }
        }
        let Ok(mut image) = self
            .shared
            .pinned
            .take_image(&self.shared.context, jpeg.size)
        else {
            return Ok(None);
        };
        if !decode(image.cleared()) {
            return Ok(None);
        }
        run(image.decoded(jpeg.orientation))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn a_panic_in_the_other_half_comes_back_and_is_not_run_again() {
        let runs = AtomicUsize::new(0);
        let run = |half: &[u8]| {
            if half == [2] && runs.fetch_add(1, Ordering::Relaxed) == 0 {
                panic!("a bug");
            }
        };
        let payload = panic::catch_unwind(|| in_halves(&[1, 2], run)).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"a bug"));
        assert_eq!(runs.into_inner(), 1);
    }
}
