//! Times one backend, from pixels in ordinary memory to boxes.

use std::time::{Duration, Instant};

use anyhow::Result;
use faceloc::internal::DetectorInternals;
use faceloc::internal::doctor;
use faceloc::{AsImage, ChannelOrder, Detector, ImageView, Loader};
use image::{RgbImage, imageops};
use serde::{Deserialize, Serialize};

use super::timer::Timer;
use crate::args::BenchArgs;

/// NASA's portrait of Eileen Collins, in the public domain.
const BUILT_IN: &[u8] = include_bytes!("astronaut.jpg");

/// A batch cycles through copies of this many bytes in all, which is more than a processor's caches
/// hold.
const COPIED_BYTES: usize = 256 << 20;

const MOST_BATCH: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Measured {
    pub device: String,
    pub name: String,
    pub kernels: String,
    pub precision: String,
    /// The time to start the driver and its context, which any program on a GPU pays.
    pub context_ms: f64,
    /// The time from there to the boxes of the first size: weights, kernels, self-test and one
    /// image.
    pub cold_start_ms: f64,
    pub sizes: Vec<AtSize>,
    pub mixed: Mixed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct AtSize {
    pub width: u32,
    pub height: u32,
    /// The median of single calls.
    pub latency_ms: f64,
    /// The most that the process has held, after single calls at this size and the smaller ones.
    /// Linux only.
    pub peak_memory_mb: Option<f64>,
    pub batches: Vec<Batch>,
    /// The time of each stage, for one image of a batch. There are none where time was short.
    pub stages: Vec<Stage>,
    /// Each face's top, right, bottom and left, in the order that the JSON has.
    pub boxes: Vec<[u32; 4]>,
    pub boxes_agree: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Batch {
    pub images: usize,
    pub images_per_second: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    pub ms: f64,
}

/// A batch in which no two images have one size, from a quarter to all of each side of the largest.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mixed {
    pub images: usize,
    pub megapixels_per_second: f64,
}

impl Measured {
    pub fn compare_with(&mut self, reference: &Self) {
        for (own, other) in self.sizes.iter_mut().zip(&reference.sizes) {
            own.boxes_agree = Some(own.boxes == other.boxes);
        }
    }
}

pub fn photo(args: &BenchArgs) -> Result<RgbImage> {
    Ok(match &args.image {
        Some(path) => faceloc::load_image(path)?,
        None => Loader::new()
            .open_bytes(BUILT_IN.into(), "the built-in photo")?
            .decode()?,
    })
}

/// The photo, repeated or cut to a size. Where it is larger it is shrunk first, so that its faces
/// stay in view.
pub fn at_size(photo: &RgbImage, (width, height): (u32, u32)) -> RgbImage {
    let factor = (f64::from(width) / f64::from(photo.width()))
        .max(f64::from(height) / f64::from(photo.height()));
    let side = |side: u32| (f64::from(side) * factor).ceil() as u32;
    let shrunk = (factor < 1.0)
        .then(|| imageops::thumbnail(photo, side(photo.width()), side(photo.height())));
    let mut image = RgbImage::new(width, height);
    imageops::tile(&mut image, shrunk.as_ref().unwrap_or(photo));
    image
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

fn peak_memory_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .trim_end_matches("kB")
        .trim();
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}

pub fn measure(args: &BenchArgs) -> Result<Measured> {
    let photo = photo(args)?;
    let mut sizes = args.sizes.clone();
    sizes.extend(args.image.is_some().then(|| photo.dimensions()));
    sizes.sort_by_key(|&(width, height)| (u64::from(width) * u64::from(height), width));
    sizes.dedup();
    let first = at_size(&photo, sizes[0]);

    let start = Instant::now();
    let _context = doctor::hold_gpus(&args.engine.settings());
    let context = start.elapsed();
    let detector = Detector::new(&args.engine.settings())?;
    detector.face_locations(&first, 0)?;
    let cold_start = start.elapsed() - context;

    // A driver's first start takes seconds, which are not taken from the measurements.
    let timer = Timer::new(args);
    let mut measured = Vec::new();
    for &size in &sizes {
        measured.push(time_single_calls(
            &detector,
            &at_size(&photo, size),
            &timer,
        )?);
    }
    let mixed = time_mixed(
        &detector,
        &photo,
        &timer,
        &measured[(measured.len() - 1) / 2],
    )?;
    for size in &mut measured {
        time_batches(&detector, &photo, &timer, size)?;
    }
    let backend = detector.backend();
    Ok(Measured {
        device: backend.device.to_string(),
        name: backend.device_name,
        kernels: backend.kernels.to_string(),
        precision: backend.precision.to_string(),
        context_ms: milliseconds(context),
        cold_start_ms: milliseconds(cold_start),
        mixed,
        sizes: measured,
    })
}

/// The median time of one call on an image, and the boxes that it gives.
fn time_single_calls(detector: &Detector, image: &RgbImage, timer: &Timer) -> Result<AtSize> {
    let mut faces = Vec::new();
    let seconds = timer.median(3, || {
        detector.face_locations(image, 0).map(|found| faces = found)
    })?;
    let mut boxes: Vec<_> = faces
        .iter()
        .map(|face| [face.top, face.right, face.bottom, face.left])
        .collect();
    boxes.sort_unstable();
    Ok(AtSize {
        width: image.width(),
        height: image.height(),
        latency_ms: 1e3 * seconds,
        peak_memory_mb: peak_memory_mb(),
        batches: Vec::new(),
        stages: Vec::new(),
        boxes,
        boxes_agree: None,
    })
}

/// The largest batch that takes about as long as a measurement should, in whole rounds of the
/// threads.
fn batch_len(detector: &Detector, timer: &Timer, size: &AtSize) -> usize {
    let images = (2e3 * timer.seconds / size.latency_ms) as usize;
    images
        .max(1)
        .next_multiple_of(detector.settings().threads())
        .min(MOST_BATCH)
}

fn copies(image: &RgbImage, most: usize) -> Vec<RgbImage> {
    vec![image.clone(); (COPIED_BYTES / image.len()).clamp(1, most)]
}

fn rate(detector: &Detector, images: &[impl AsImage], timer: &Timer) -> Result<f64> {
    Ok(1.0 / timer.median(2, || detector.batch_face_locations(images, 0))?)
}

/// Where time is short, the single calls are the only batch, and there are no stages.
fn time_batches(
    detector: &Detector,
    photo: &RgbImage,
    timer: &Timer,
    size: &mut AtSize,
) -> Result<()> {
    let most = batch_len(detector, timer, size);
    let latency = size.latency_ms / 1e3;
    if !timer.has_time_for(most as f64 * latency / 2.0) {
        size.batches.push(Batch {
            images: 1,
            images_per_second: 1.0 / latency,
        });
        return Ok(());
    }
    let copies = copies(&at_size(photo, (size.width, size.height)), most);
    let batch: Vec<&RgbImage> = copies.iter().cycle().take(most).collect();
    for images in [8, 64]
        .into_iter()
        .filter(|&images| 2 * images <= most)
        .chain([most])
    {
        size.batches.push(Batch {
            images,
            images_per_second: images as f64 * rate(detector, &batch[..images], timer)?,
        });
    }
    let profiled = &batch[..most.div_ceil(4).next_power_of_two().min(64).min(most)];
    if !timer.has_time_for(profiled.len() as f64 * latency) {
        return Ok(());
    }
    let stages = detector
        .profile(profiled)?
        .into_iter()
        .filter(|stage| stage.name != "upsample");
    size.stages = stages
        .map(|stage| Stage {
            name: stage.name,
            ms: milliseconds(stage.time) / profiled.len() as f64,
        })
        .collect();
    Ok(())
}

/// The sizes are spread around `typical`, so that the two rates can be compared.
fn time_mixed(
    detector: &Detector,
    photo: &RgbImage,
    timer: &Timer,
    typical: &AtSize,
) -> Result<Mixed> {
    let images = batch_len(detector, timer, typical);
    let largest = (typical.width * 4 / 3, typical.height * 4 / 3);
    let copies = copies(&at_size(photo, largest), images);
    let mut views = Vec::new();
    let mut pixels = 0.0;
    for (index, bytes) in copies.iter().cycle().take(images).enumerate() {
        // Multiples of two irrational numbers spread evenly and never repeat.
        let side = |most: u32, step: f64| {
            (f64::from(most) * (1.0 - 0.75 * (index as f64 * step).fract())).ceil() as u32
        };
        let width = side(largest.0, 0.754_877_666);
        let height = side(largest.1, 0.569_840_291);
        views.push(ImageView::new(
            bytes,
            width,
            height,
            3 * largest.0 as usize,
            ChannelOrder::Rgb,
        )?);
        pixels += f64::from(width) * f64::from(height);
    }
    Ok(Mixed {
        images,
        megapixels_per_second: pixels / 1e6 * rate(detector, &views, timer)?,
    })
}
