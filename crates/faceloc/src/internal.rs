//! What the `faceloc` command and the bindings need beyond the public API. It may change in any release.

use faceloc_tensor::{Job, Stage};

use crate::backends::Request;
pub use crate::dat::{Mmod, Window, parse as parse_model};
pub use crate::error::is_shortage;
use crate::fallback::{self, Fallback};
pub use crate::files::{has_image_ending, log_warning, starts_like_an_image};
pub use crate::named_settings::Configured;
pub use crate::weights::{PUBLISHED_NAME, PipPackage, WeightSet, Weights, also_search, load, named, offline, sets};
use crate::{AsImage, Backend, Detector, Device, Error, ImageFile, Precision, Search, Skipped};

/// A model of the face network's shape with arbitrary weights, to test kernels where the real ones are missing.
pub fn stand_in_model() -> Mmod {
    let network = faceloc_tensor::Chain::of(&faceloc_tensor::testing::network(&faceloc_tensor::testing::FACE, 0))
        .expect("it is a chain");
    let windows = vec![Window { size: faceloc_tensor::Size::new(80, 80), label: None }];
    Mmod { network, pyramid: Default::default(), windows, overlap: 0.0, covered: 1.0, regression: false }
}

fn request(device: Device) -> Request {
    Request { device, kernels: None, precision: Precision::Auto, threads: 1, gpu_memory: None }
}

/// What [`Device::Auto`] picks for a model.
pub fn automatic(model: &Mmod) -> Result<Backend, Error> {
    Ok(Fallback::new(model.clone().into(), request(Device::Auto))?.describe())
}

/// Each tier of a card, with the reason if it does not load and pass its self-test.
pub fn try_each_tier(model: &Mmod, ordinal: usize) -> Vec<(Backend, Option<Skipped>)> {
    fallback::try_each(model, request(Device::Cuda(ordinal))).unwrap_or_default()
}

/// The model that a detector runs, and the hash of its file.
pub fn model(detector: &Detector) -> (&Mmod, &str) {
    (&detector.model, &detector.weights_sha256)
}

/// About how many bytes of host memory a search of a file takes.
pub fn working_bytes(detector: &Detector, file: &ImageFile, search: Search) -> usize {
    let (size, upsample) = search.scale(&detector.model, file.size());
    let on_cpu = !matches!(detector.fallback.gpu(), Ok(Some(_)));
    let searched = detector.plan(size, upsample).ok().flatten().map_or(0, |plan| plan.levels[0].size.area());
    file.size().area() * 4 + if on_cpu { searched * 10 } else { 0 }
}

/// What each stage of the current backend takes for these images.
pub fn profile(detector: &Detector, images: &[impl AsImage], upsample: u32) -> Result<Vec<Stage>, Error> {
    let views: Vec<_> = images.iter().map(AsImage::as_image).collect::<Result<_, _>>()?;
    let plans: Vec<_> =
        views.iter().map(|view| detector.plan(view.pixels().size(), upsample as usize)).collect::<Result<_, _>>()?;
    let jobs: Vec<_> = views
        .iter()
        .zip(&plans)
        .filter_map(|(view, plan)| Some(Job { pixels: view.pixels(), plan: plan.as_ref()? }))
        .collect();
    Ok(match detector.fallback.gpu()? {
        Some(trusted) => faceloc_tensor::Program::profile(&trusted.gpu, &jobs, detector.threshold)?,
        None => detector.fallback.cpu().profile(&jobs, detector.threshold)?,
    })
}
