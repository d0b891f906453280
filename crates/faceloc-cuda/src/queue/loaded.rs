//! A graph that is ready to run, and the ways in which images come to it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{panic, thread};

use faceloc_gpu::Combiner;
use faceloc_tensor::{
    Cells, DecodeInto, DeviceImage, DeviceInput, DeviceJob, Image, Job, Jpeg, JpegInput, Program,
    RunOptions, Searched, Size, Stage, Treatment,
};

use super::grouping::{is_long, is_staged};
use super::request::{OwnedImage, Request};
use super::running::Batch;
use super::shared::Shared;
use super::slots::SetAside;
use crate::memory::{DecodedImage, KeptImage, Storage};
use crate::problem::{Problem, Result};
use crate::program::{Goal, Header, Network, Origin, Packed, Task, turned};

/// One batch of images is copied while another computes.
const BATCHES_OF_IMAGES: usize = 2;

/// The chips of a group of photos come within a moment of each other. With one batch at a time, all
/// but the first photo's then run together.
const BATCHES_OF_CHIPS: usize = 1;

/// A call with more chips than this fills its launches by itself.
const MOST_COMBINED_CHIPS: usize = 64;

/// The cells of each of a caller's requests. A JPEG that the card refuses gets `None`.
type Replies = Result<Vec<Option<Cells>>>;

/// A graph on one tier of a card.
pub struct GpuProgram {
    network: Network,
    /// Gathers small calls into batches.
    combiner: Combiner<Vec<Request>, Replies>,
    shared: Arc<Shared>,
    _room: SetAside,
}

impl GpuProgram {
    pub(super) fn new(shared: Arc<Shared>, network: Network, room: SetAside) -> Self {
        let batches = if network.takes_chips() {
            BATCHES_OF_CHIPS
        } else {
            BATCHES_OF_IMAGES
        };
        Self {
            network,
            combiner: Combiner::new(batches),
            shared,
            _room: room,
        }
    }

    /// Runs one image that was decoded for this card. Calls at the same time share their launches,
    /// and so their failures.
    pub fn run_decoded(
        &self,
        image: DecodedImage<'_>,
        treatment: Treatment<'_>,
        threshold: f32,
    ) -> Result<Searched> {
        let stored = image.shared();
        if let Storage::Card(memory) = stored.storage() {
            assert!(
                memory.context().is_on_card_of(&self.shared.context),
                "the image is on another card"
            );
        }
        let size = turned(stored.size(), stored.orientation());
        let searched = self.run_one(
            OwnedImage::Stored(stored.clone()),
            size,
            treatment,
            threshold,
        )?;
        searched.ok_or_else(|| Problem::new("the GPU refused an image that was already decoded"))
    }

    /// Decodes a JPEG on the card, to libjpeg-turbo's pixels, and runs it as it is seen with its
    /// orientation. Gives `None` unless the file is baseline, sound and of the size that is
    /// claimed. Calls at the same time share their launches.
    fn run_jpeg(
        &self,
        jpeg: Jpeg<'_>,
        treatment: Treatment<'_>,
        threshold: f32,
    ) -> Result<Option<Searched>> {
        let Some(header) = Header::read(jpeg.bytes) else {
            return Ok(None);
        };
        // An image without cells would not be run, and so not be checked.
        if header.size != jpeg.size || self.network.cells(treatment.plan) == 0 {
            return Ok(None);
        }
        let Shared {
            context, pinned, ..
        } = &*self.shared;
        let Ok(mut memory) = pinned.take(context, Packed::most_bytes(&header)) else {
            return Ok(None);
        };
        let Some(packed) = Packed::new(&header, jpeg.orientation, &mut memory) else {
            return Ok(None);
        };
        let size = turned(jpeg.size, jpeg.orientation);
        self.run_one(OwnedImage::Jpeg(packed), size, treatment, threshold)
    }

    /// Runs a file's image, which has this size when it is upright.
    fn run_one(
        &self,
        image: OwnedImage,
        size: Size,
        treatment: Treatment<'_>,
        threshold: f32,
    ) -> Result<Option<Searched>> {
        let keep = self.room_to_keep(size, treatment);
        let request = Request::new(image, treatment, threshold, keep.clone());
        let cells = self.combine(vec![request])?.remove(0);
        Ok(cells.map(|cells| searched(cells, keep)))
    }

    fn room_to_keep(&self, size: Size, treatment: Treatment<'_>) -> Option<Arc<KeptImage>> {
        // An image without cells is not run, so nothing would fill its room.
        if !treatment.keeps_image || self.network.cells(treatment.plan) == 0 {
            return None;
        }
        self.shared.keeper.take(size)
    }

    fn combine(&self, requests: Vec<Request>) -> Replies {
        self.combiner.call(requests, |calls| self.run_calls(calls))
    }

    /// The requests come from several callers, so none of those can cancel them.
    fn run_calls(&self, calls: &[Vec<Request>]) -> Vec<Replies> {
        let requests = calls.iter().flatten();
        let tasks: Vec<Task<'_>> = requests.map(|request| request.task(&self.shared)).collect();
        let outcome = match self.batch(&tasks, None).run() {
            Ok(outcome) => outcome,
            Err(problem) => return vec![Err(problem); calls.len()],
        };
        let mut all: Vec<Option<Cells>> = outcome.cells.into_iter().map(Some).collect();
        for index in outcome.refused {
            all[index] = None;
        }
        let mut all = all.into_iter();
        calls
            .iter()
            .map(|call| Ok(all.by_ref().take(call.len()).collect()))
            .collect()
    }

    /// The requests for a call of a few chips, which can then run with those of other callers.
    fn as_chip_requests(&self, jobs: &[DeviceJob<'_>], threshold: f32) -> Option<Vec<Request>> {
        if !self.network.takes_chips() || jobs.len() > MOST_COMBINED_CHIPS {
            return None;
        }
        let request = |job: &DeviceJob<'_>| {
            let image = OwnedImage::for_chip(job.image, job.treatment)?;
            Some(Request::new(image, job.treatment, threshold, None))
        };
        jobs.iter().map(request).collect()
    }

    /// Runs one caller's tasks by themselves.
    fn run_tasks(&self, tasks: &[Task<'_>], options: RunOptions<'_>) -> Result<Vec<Cells>> {
        if !(self.shared.copiers.serve_two_callers() && is_long(&self.network, tasks)) {
            return Ok(self.batch(tasks, options.cancel).run()?.cells);
        }
        // While one half plans and launches a group, the other keeps the copying threads busy.
        let (first, second) = in_halves(tasks, |half| self.batch(half, options.cancel).run());
        let mut cells = first?.cells;
        cells.extend(second?.cells);
        Ok(cells)
    }

    fn batch<'a>(&'a self, tasks: &'a [Task<'a>], cancel: Option<&'a AtomicBool>) -> Batch<'a> {
        let helpers = if is_staged(tasks) {
            self.shared.copiers.helpers(tasks.len())
        } else {
            None
        };
        let least_split_bytes = self.shared.least_split_bytes;
        let goal = match tasks {
            [_] => Goal::Latency { least_split_bytes },
            _ => Goal::Throughput,
        };
        Batch {
            goal,
            slots: &self.shared.slots,
            keeper: &self.shared.keeper,
            network: &self.network,
            tasks,
            helpers,
            profile: false,
            cancel,
        }
    }
}

fn searched(cells: Cells, kept: Option<Arc<KeptImage>>) -> Searched {
    let kept = kept.map(|image| image as Arc<dyn DeviceImage>);
    Searched { cells, kept }
}

fn tasks<'a>(jobs: &[Job<'a>], threshold: f32) -> Vec<Task<'a>> {
    let task = |job: &Job<'a>| Task {
        origin: Origin::Host(job.pixels),
        cut: None,
        plan: job.plan,
        threshold,
        keep: None,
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
        self.run_tasks(&tasks(jobs, options.threshold), options)
    }

    fn profile(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Stage>> {
        let tasks = tasks(jobs, options.threshold);
        let batch = Batch {
            profile: true,
            goal: Goal::Throughput,
            ..self.batch(&tasks, options.cancel)
        };
        Ok(faceloc_gpu::stages(batch.run()?.times))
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
        check_not_cancelled(options)?;
        let origins = jobs.iter().map(|job| match job.image {
            Image::Host(pixels) => Some(Origin::Host(pixels)),
            Image::Device(image) => self.shared.origin_of(&**image),
        });
        let Some(origins) = origins.collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        if let Some(requests) = self.as_chip_requests(jobs, options.threshold) {
            let replies = self.combine(requests)?.into_iter();
            return Ok(replies.map(|cells| Some(searched(cells?, None))).collect());
        }

        let room = |job: &DeviceJob<'_>| match job.image {
            Image::Host(pixels) => self.room_to_keep(pixels.size(), job.treatment),
            Image::Device(_) => None,
        };
        let kept: Vec<Option<Arc<KeptImage>>> = jobs.iter().map(room).collect();
        let mut tasks = Vec::with_capacity(jobs.len());
        for ((job, origin), keep) in jobs.iter().zip(origins).zip(&kept) {
            tasks.push(Task {
                origin,
                cut: job.treatment.cut,
                plan: job.treatment.plan,
                threshold: options.threshold,
                keep: keep.as_deref(),
            });
        }
        let cells = self.run_tasks(&tasks, options)?.into_iter();
        Ok(Some(
            cells
                .zip(kept)
                .map(|(cells, kept)| searched(cells, kept))
                .collect(),
        ))
    }

    fn jpeg_input(&self) -> Option<&dyn JpegInput> {
        Some(self)
    }
}

impl JpegInput for GpuProgram {
    fn run_coded(
        &self,
        jpeg: Jpeg<'_>,
        treatment: Treatment<'_>,
        options: RunOptions<'_>,
    ) -> Result<Option<Searched>> {
        check_not_cancelled(options)?;
        self.run_jpeg(jpeg, treatment, options.threshold)
    }

    fn run_decoded_by(
        &self,
        jpeg: Jpeg<'_>,
        decode: &DecodeInto<'_>,
        treatment: Treatment<'_>,
        options: RunOptions<'_>,
    ) -> Result<Option<Searched>> {
        check_not_cancelled(options)?;
        let run = |image: DecodedImage<'_>| {
            self.run_decoded(image, treatment, options.threshold)
                .map(Some)
        };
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
