//! The settings of a detector.

use std::path::PathBuf;
use std::sync::Arc;

use crate::backends::Request;
use crate::fallback::Fallback;
use crate::files::DEFAULT_MAX_PIXELS;
use crate::{Decoder, Detector, Device, Error, Kernels, Model, Precision, weights};

/// Makes a [`Detector`]. Start from [`Detector::builder`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DetectorBuilder {
    weights: Option<PathBuf>,
    threshold: f32,
    device: Option<Device>,
    kernels: Option<Kernels>,
    precision: Precision,
    decoder: Decoder,
    threads: usize,
    gpu_memory: Option<usize>,
    max_pixels: Option<u64>,
    pyramid: Option<u32>,
}

impl DetectorBuilder {
    /// The kind of detector. There is one so far.
    pub fn model(self, Model::Cnn: Model) -> Self {
        self
    }

    /// `face_recognition` (the default) or `dlib` for a published set, or the path of any MMOD detector that dlib
    /// saved, as `.dat` or `.dat.bz2`.
    pub fn weights(self, name_or_path: impl Into<PathBuf>) -> Self {
        Self { weights: Some(name_or_path.into()), ..self }
    }

    /// Only faces that score above this are returned. The default, 0, is dlib's.
    pub fn threshold(self, threshold: f32) -> Self {
        Self { threshold, ..self }
    }

    /// Where to run. The default is `FACELOC_DEVICE`, or else [`Device::Auto`].
    pub fn device(self, device: Device) -> Self {
        Self { device: Some(device), ..self }
    }

    /// Insists on these kernels: if they cannot run, that is an error.
    pub fn kernels(self, kernels: Kernels) -> Self {
        Self { kernels: Some(kernels), ..self }
    }

    /// The arithmetic. [`Precision::F32`] gives dlib's boxes on every device.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// What decodes JPEG files. Where nvJPEG cannot be used, a warning is logged and the CPU decodes.
    pub fn decoder(self, decoder: Decoder) -> Self {
        Self { decoder, ..self }
    }

    /// The most threads to use, up to the number of cores. The default, 0, is all of them.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// The most GPU memory to take beside the CUDA context. Larger images are cut into bands, with the same boxes.
    pub fn gpu_memory(self, megabytes: usize) -> Self {
        Self { gpu_memory: Some(megabytes.saturating_mul(1 << 20)), ..self }
    }

    /// The most pixels that an image may have after upsampling. The default is 268,435,456, which takes about 3 GB.
    pub fn max_pixels(self, pixels: u64) -> Self {
        Self { max_pixels: Some(pixels), ..self }
    }

    /// The `N` of the `pyramid_down<N>` that the model was trained with, from 4 to 32. The file does not hold it. The
    /// default, 6, is that of every published model.
    pub fn pyramid(self, steps: u32) -> Self {
        Self { pyramid: Some(steps), ..self }
    }

    /// Loads the weights, downloading them if need be, and chooses and tests the kernels.
    pub fn build(self) -> Result<Detector, Error> {
        if self.threshold.is_nan() {
            return Err(Error::InvalidInput("the threshold is not a number".into()));
        }
        if let Some(steps) = self.pyramid.filter(|steps| !(4..=32).contains(steps)) {
            return Err(Error::InvalidInput(format!("the pyramid's N is {steps}, and has to be from 4 to 32")));
        }
        let device = match (self.device, std::env::var_os("FACELOC_DEVICE").filter(|name| !name.is_empty())) {
            // Kernels that are named outright overrule a default from the environment that would exclude them.
            (None, Some(name)) => {
                let device = name
                    .to_string_lossy()
                    .parse()
                    .map_err(|error| Error::InvalidInput(format!("FACELOC_DEVICE: {error}")))?;
                if self.request(device).check().is_ok() { device } else { Device::Auto }
            }
            (device, _) => device.unwrap_or_default(),
        };
        let request = self.request(device);
        request.check()?;
        let mut weights = weights::load(&self.weights.unwrap_or_else(|| weights::sets()[0].name.clone().into()))?;
        weights.model.pyramid.steps = self.pyramid.map_or(weights.model.pyramid.steps, |steps| steps as usize);
        let model = Arc::new(weights.model);
        let detector = Detector {
            fallback: Fallback::new(model.clone(), request)?,
            model,
            weights_sha256: weights.sha256,
            threshold: self.threshold,
            decoder: self.decoder,
            max_pixels: self.max_pixels.unwrap_or(DEFAULT_MAX_PIXELS),
        };
        if self.decoder == Decoder::Nvjpeg && detector.fallback.gpu()?.is_none() {
            log::warn!("decoding on the CPU, because nvJPEG needs the GPU");
        }
        Ok(detector)
    }

    fn request(&self, device: Device) -> Request {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = if self.threads == 0 { cores } else { self.threads.min(cores) };
        Request { device, kernels: self.kernels, precision: self.precision, threads, gpu_memory: self.gpu_memory }
    }
}
