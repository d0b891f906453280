//! What is computed for faces that have been found. This file has the recognizer and its models.

mod chips;
mod embeddings;
mod encodings;
mod faces;
mod points;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use faceloc_cpu::Isa;
use once_cell::sync::OnceCell;

pub use self::encodings::Alignment;
pub use self::faces::{faces_in, faces_in_all};
use crate::cancel;
use crate::details::Details;
use crate::encoder_files::{EncoderFile, PreparedEncoder};
use crate::encoder_id::EncoderId;
use crate::encoders::{DLIB, LoadedEncoder, ONNX};
use crate::error::Error;
use crate::landmarks::Predictor;
use crate::names::Landmarks;
use crate::runtime::{Backend, Devices, PackedGraph};
use crate::settings::Settings;
use crate::view::{AsImage, ImageView};
use crate::weight_files;
use crate::weights::Role;

/// Landmarks, encodings and embeddings for faces whose boxes are known. One recognizer can serve
/// any number of threads.
///
/// Each of its models is loaded, and downloaded if need be, by the first call that needs it.
/// As in face_recognition, a box may be empty or reach outside the image, which counts as black
/// there.
///
/// ```no_run
/// use faceloc::{Alignment, Detector, Model};
///
/// let image = faceloc::load_image("photo.jpg")?; let detector =
/// Detector::builder().model(Model::Yunet).threads(2).build()?; let faces =
/// detector.face_locations(&image, 0)?; let encodings =
/// detector.recognizer().face_encodings(&image, &faces, Alignment::default().jitters(10))?;
/// # Ok::<(), faceloc::Error>(())
/// ```
pub struct Recognizer {
    settings: Settings,
    isa: Isa,
    /// The devices of the detector that this recognizer belongs to, or else its own.
    devices: Arc<Devices>,
    // Other callers sleep while one of these is loaded, and they may be all the workers of a pool.
    // So loading must wait for no pool.
    five_points: OnceCell<Predictor>,
    sixty_eight_points: OnceCell<Predictor>,
    dlib_encoder: OnceCell<LoadedEncoder>,
    onnx_encoder: OnceCell<OnnxEncoder>,
}

struct OnnxEncoder {
    id: EncoderId,
    loaded: LoadedEncoder,
}

impl std::fmt::Debug for Recognizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recognizer").finish_non_exhaustive()
    }
}

impl Recognizer {
    /// What the encoder runs on: the ONNX encoder if the settings name one, and else dlib's. This
    /// loads it. Landmarks are always found on the CPU.
    pub fn backend(&self) -> Result<Backend, Error> {
        if self.settings.has_onnx_encoder() {
            return Ok(self.onnx_encoder()?.loaded.backend());
        }
        Ok(self.dlib_encoder()?.backend())
    }

    /// Whether an encoder has been loaded, so that the faces of a search will go through it.
    pub(crate) fn has_loaded_an_encoder(&self) -> bool {
        self.dlib_encoder.get().is_some() || self.onnx_encoder.get().is_some()
    }

    fn dlib_encoder(&self) -> Result<&LoadedEncoder, Error> {
        self.dlib_encoder.get_or_try_init(|| {
            let file = weight_files::of_role(Role::Encoder, &self.settings)?;
            let request = self.settings.request()?;
            let graph = DLIB.graph(&file)?;
            drop(file);
            let packed = PackedGraph::new(graph, request, &self.devices)?;
            LoadedEncoder::new(&DLIB, packed, request, &self.devices)
        })
    }

    fn onnx_encoder(&self) -> Result<&OnnxEncoder, Error> {
        self.onnx_encoder.get_or_try_init(|| {
            let file = EncoderFile::open(&self.settings)?;
            let prepared = PreparedEncoder::new(&file, self.settings.request()?, &self.devices)?;
            drop(file);
            self.load_encoder(prepared)
        })
    }

    /// Takes an ONNX encoder that has been read already.
    pub(crate) fn start_encoder(&self, prepared: PreparedEncoder) -> Result<&EncoderId, Error> {
        Ok(&self
            .onnx_encoder
            .get_or_try_init(|| self.load_encoder(prepared))?
            .id)
    }

    fn load_encoder(
        &self,
        PreparedEncoder { id, graph }: PreparedEncoder,
    ) -> Result<OnnxEncoder, Error> {
        let loaded = LoadedEncoder::new(&ONNX, graph, self.settings.request()?, &self.devices)?;
        Ok(OnnxEncoder { id, loaded })
    }

    /// A recognizer that shares the devices of a detector.
    pub(crate) fn on_devices(settings: &Settings, devices: Arc<Devices>) -> Self {
        Self {
            settings: settings.clone(),
            isa: settings.unchecked_request().isa(),
            devices,
            five_points: OnceCell::new(),
            sixty_eight_points: OnceCell::new(),
            dlib_encoder: OnceCell::new(),
            onnx_encoder: OnceCell::new(),
        }
    }

    /// Refuses an image past the limit before a copy of it is made.
    fn view<'a>(&self, image: &'a (impl AsImage + ?Sized)) -> Result<ImageView<'a>, Error> {
        let limit = self.settings.max_pixels();
        let (width, height) = image.size_hint().unwrap_or_default();
        if (width as u64).saturating_mul(height as u64) > limit {
            let fix = "raise max_pixels (--max-pixels)";
            return Err(Error::TooLarge(format!(
                "{width}×{height} pixels is past the limit of {limit} pixels; {fix}"
            )));
        }
        image.as_image()
    }

    fn views<'a>(&self, images: &'a [impl AsImage]) -> Result<Vec<ImageView<'a>>, Error> {
        images.iter().map(|image| self.view(image)).collect()
    }

    /// Does `work` on each piece, on several threads. Only the caller's thread can see that the
    /// call is cancelled, and it then stops the others.
    fn spread<P: Sync, T: Send>(
        &self,
        pieces: &[P],
        work: impl Fn(&P) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let is_cancelled = AtomicBool::new(false);
        let results = self.devices.cpu().spread(pieces, |piece| {
            if is_cancelled.load(Relaxed) || cancel::check().is_err() {
                is_cancelled.store(true, Relaxed);
                return Err(Error::Cancelled);
            }
            work(piece)
        });
        results.into_iter().collect()
    }

    fn predictor(&self, landmarks: Landmarks) -> Result<&Predictor, Error> {
        let predictor = match landmarks {
            Landmarks::Small => &self.five_points,
            Landmarks::Large => &self.sixty_eight_points,
        };
        predictor.get_or_try_init(|| weight_files::load_predictor(landmarks, &self.settings))
    }
}

impl Recognizer {
    /// Makes a recognizer with the device, kernels, threads and limits in `settings`. No weights
    /// are loaded yet.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Ok(Self::on_devices(
            settings,
            Devices::new(settings.request()?, settings.trial_file()),
        ))
    }

    /// Loads the models that `details` need, downloading them if need be. Call it when a program
    /// starts, so that its first face is not slow and a missing file is reported at once.
    pub fn prepare(&self, details: Details) -> Result<(), Error> {
        for landmarks in details.predictors() {
            self.predictor(landmarks)?;
        }
        if details.encodings {
            self.dlib_encoder()?;
        }
        Ok(())
    }
}
