//! From images to faces.

use std::sync::Arc;

use faceloc_cuda::JpegDecoder;
use faceloc_tensor::{Job, Pixels, Plan, Size};
use image::{RgbImage, imageops};

use crate::boxes::{self, Detection};
use crate::dat::Mmod;
use crate::error::with_fix;
use crate::fallback::Fallback;
use crate::suppress::suppress;
use crate::{AsImage, Backend, Decoder, DetectorBuilder, Error, Face, ImageFile, ImageView, Search, search};

/// The longest side after upsampling. Positions in a row are summed in f32, which holds little beyond this.
const MAX_SIDE: usize = 1 << 20;

/// The most cells of canvas for each pixel allowed. The published pyramid needs under 4 for a photo, but a model's own
/// paddings and ratio could ask for far more.
const CANVAS_PER_PIXEL: u64 = 8;

/// Images of a batch that are shrunk or turned at a time, which bounds the memory for their copies.
const COPIES_AT_ONCE: usize = 16;

/// A model on a device. One detector can serve any number of threads.
///
/// ```no_run
/// use faceloc::{Detector, Device};
///
/// let detector = Detector::builder().device(Device::Auto).threshold(0.5).build()?;
/// println!("running on {}", detector.backend());
/// let faces = detector.face_locations(&faceloc::load_image("photo.jpg")?, 1)?;
/// # Ok::<(), faceloc::Error>(())
/// ```
pub struct Detector {
    pub(crate) model: Arc<Mmod>,
    pub(crate) weights_sha256: String,
    pub(crate) fallback: Fallback,
    pub(crate) threshold: f32,
    pub(crate) decoder: Decoder,
    pub(crate) max_pixels: u64,
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Detector")
            .field("backend", &self.backend())
            .field("threshold", &self.threshold)
            .finish_non_exhaustive()
    }
}

/// An image to search, and the size of the picture that it stands for. A JPEG may have been decoded smaller.
type Subject<'a> = (Pixels<'a>, Size);

impl Detector {
    /// The default settings, to be changed and then built.
    pub fn builder() -> DetectorBuilder {
        DetectorBuilder::default()
    }

    /// What runs now, and why the faster ones do not. It changes if a GPU fails in mid-run.
    pub fn backend(&self) -> Backend {
        self.fallback.describe()
    }

    /// The faces in an image, best first. `search` is the number of upsamplings, or a [`Search`].
    pub fn face_locations(
        &self,
        image: &(impl AsImage + ?Sized),
        search: impl Into<Search>,
    ) -> Result<Vec<Face>, Error> {
        Ok(self.batch_face_locations(&[image], search)?.concat())
    }

    /// The faces in each image, in order. The images may have any mix of sizes, and any number.
    pub fn batch_face_locations(
        &self,
        images: &[impl AsImage],
        search: impl Into<Search>,
    ) -> Result<Vec<Vec<Face>>, Error> {
        let search = search.into();
        for size in images.iter().filter_map(AsImage::size_hint).map(|(width, height)| Size::new(width, height)) {
            // A search that shrinks an image still reads all of it.
            self.check_size(size, search.scale(&self.model, size).1)?;
        }
        let views: Vec<ImageView<'_>> = images.iter().map(AsImage::as_image).collect::<Result<_, _>>()?;
        self.find(&views.iter().map(|view| (view.pixels(), view.pixels().size())).collect::<Vec<_>>(), search)
    }

    /// The faces in a file, in the pixels of its upright image.
    ///
    /// This can be faster than decoding first: [`Search::min_face`] decodes a JPEG at a reduced size, a GPU
    /// reads and turns its pixels itself, and [`Decoder::Nvjpeg`] decodes it there.
    pub fn face_locations_in_file(&self, file: &ImageFile, search: impl Into<Search>) -> Result<Vec<Face>, Error> {
        let search = search.into();
        let (size, upsample) = search.scale(&self.model, file.size());
        let Some(plan) = self.plan(size, upsample)? else { return Ok(Vec::new()) };
        if size == file.size()
            && !search.rotations
            && let Some(faces) = self.straight_to_gpu(file, &plan)
        {
            return Ok(faces);
        }
        let image = file.decode_at_least(size)?;
        Ok(self.find(&[(image.as_image()?.pixels(), file.size())], search)?.concat())
    }

    /// Decodes a JPEG where the GPU can read it. Whatever goes wrong here, the ordinary path decides what it means.
    fn straight_to_gpu(&self, file: &ImageFile, plan: &Plan) -> Option<Vec<Face>> {
        let (trusted, (bytes, stored, orientation)) = (self.fallback.gpu().ok()??, file.as_whole_jpeg()?);
        let (gpu, threshold) = (&trusted.gpu, boxes::backend_threshold(&self.model, self.threshold));
        let open =
            || gpu.jpeg_decoder().inspect_err(|error| log::warn!("decoding on the CPU: {}", with_fix(error))).ok();
        let nvjpeg = (self.decoder == Decoder::Nvjpeg).then(|| trusted.jpeg.get_or_init(open).as_ref()).flatten();
        let decode = |nvjpeg| JpegDecoder::decode(nvjpeg, bytes, stored);
        let cells = match nvjpeg.and_then(|nvjpeg| decode(nvjpeg).inspect_err(|error| log::debug!("{error}")).ok()) {
            Some(image) => gpu.run_decoded(image.decoded(orientation), plan, threshold).ok()?,
            None => {
                let mut image = gpu.pinned_image(stored).ok()?;
                file.decode_jpeg_into(image.cleared()).ok()?;
                gpu.run_decoded(image.decoded(orientation), plan, threshold).ok()?
            }
        };
        Some(
            boxes::detections(&self.model, plan, cells, self.threshold)
                .into_iter()
                .map(|found| found.clip(file.size()))
                .collect(),
        )
    }

    fn check_size(&self, size: Size, upsample: usize) -> Result<(), Error> {
        let large = (0..upsample.min(64)).fold(size, |size, _| size.upsampled());
        let refuse = |limit: String| Err(too_large(size, upsample, &limit));
        if large.area() as u64 > self.max_pixels {
            return refuse(format!("{} pixels; upsample less, or raise max_pixels (--max-pixels)", self.max_pixels));
        }
        if large.width.max(large.height) > MAX_SIDE {
            return refuse(format!("{MAX_SIDE} pixels on a side"));
        }
        Ok(())
    }

    /// The plan for an image, or `None` if it has no pixels. Refuses what is past the limits.
    pub(crate) fn plan(&self, size: Size, upsample: usize) -> Result<Option<Plan>, Error> {
        if size.area() == 0 {
            return Ok(None);
        }
        self.check_size(size, upsample)?;
        let plan = Plan::new(size, upsample, self.model.pyramid);
        if plan.canvas.area() as u64 > self.max_pixels.max(1 << 20).saturating_mul(CANVAS_PER_PIXEL) {
            return Err(too_large(size, upsample, "this model's pyramid; raise max_pixels (--max-pixels)"));
        }
        Ok(Some(plan))
    }

    fn find(&self, subjects: &[Subject<'_>], search: Search) -> Result<Vec<Vec<Face>>, Error> {
        let scales: Vec<(Size, usize)> = subjects.iter().map(|&(_, size)| search.scale(&self.model, size)).collect();
        // Everything is checked before anything is copied.
        let plans: Vec<Option<Plan>> =
            scales.iter().map(|&(size, upsample)| self.plan(size, upsample)).collect::<Result<_, _>>()?;
        let as_given =
            !search.rotations && subjects.iter().zip(&scales).all(|((pixels, _), (size, _))| pixels.size() == *size);
        let at_once = if as_given { subjects.len().max(1) } else { COPIES_AT_ONCE };
        let mut faces = Vec::with_capacity(subjects.len());
        for (subjects, plans) in subjects.chunks(at_once).zip(plans.chunks(at_once)) {
            let planned =
                || subjects.iter().zip(plans).filter_map(|(&(pixels, _), plan)| Some((pixels, plan.as_ref()?)));
            let shrink = |(pixels, plan): (Pixels<'_>, &Plan)| {
                (pixels.size() != plan.sizes[0]).then(|| search::shrink(pixels, plan.sizes[0])).transpose()
            };
            let copies: Vec<Option<RgbImage>> = planned().map(shrink).collect::<Result<_, _>>()?;
            let jobs = planned()
                .zip(&copies)
                .map(|((pixels, plan), copy)| Job { pixels: copy.as_ref().map_or(pixels, packed), plan });
            let mut found = self.at_each_angle(&jobs.collect::<Vec<_>>(), search.rotations)?.into_iter();
            faces.extend(subjects.iter().zip(plans).map(|(&(_, size), plan)| {
                match plan {
                    Some(plan) => found
                        .next()
                        .into_iter()
                        .flatten()
                        .map(|found| search::enlarge(found, plan.sizes[0], size).clip(size))
                        .collect(),
                    None => Vec::new(),
                }
            }));
        }
        Ok(faces)
    }

    fn at_each_angle(&self, jobs: &[Job<'_>], rotations: bool) -> Result<Vec<Vec<Detection>>, Error> {
        let mut all = self.detect(jobs)?;
        for (job, found) in jobs.iter().zip(&mut all).filter(|_| rotations) {
            let mut image = search::to_rgb(job.pixels);
            for quarters in 1..4 {
                image = imageops::rotate90(&image);
                let plan = Plan::new(packed(&image).size(), job.plan.upsample(), self.model.pyramid);
                let turned = self.detect(&[Job { pixels: packed(&image), plan: &plan }])?.concat();
                found.extend(turned.into_iter().map(|found| search::turn_back(found, quarters, job.pixels.size())));
            }
            *found = suppress(&self.model, std::mem::take(found));
        }
        Ok(all)
    }

    fn detect(&self, jobs: &[Job<'_>]) -> Result<Vec<Vec<Detection>>, Error> {
        let mut found = Vec::with_capacity(jobs.len());
        // With box regression every cell comes back, so that is held for one image at a time.
        for jobs in jobs.chunks(if self.model.regression { 1 } else { jobs.len().max(1) }) {
            let cells = self.fallback.run(jobs, boxes::backend_threshold(&self.model, self.threshold))?;
            found.extend(
                jobs.iter()
                    .zip(cells)
                    .map(|(job, cells)| boxes::detections(&self.model, job.plan, cells, self.threshold)),
            );
        }
        Ok(found)
    }
}

fn too_large(Size { width, height }: Size, upsample: usize, limit: &str) -> Error {
    let upsampled = if upsample > 0 { format!(" at upsample {upsample}") } else { String::new() };
    Error::TooLarge(format!("{width}×{height} pixels{upsampled} is past the limit of {limit}"))
}

fn packed(image: &RgbImage) -> Pixels<'_> {
    Pixels::rgb(image, Size::new(image.width() as usize, image.height() as usize)).expect("a buffer holds its pixels")
}
