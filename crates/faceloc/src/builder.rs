//! Fills in a detector's [`Settings`], one call for each.

use std::path::PathBuf;

use crate::detector::Detector;
use crate::error::Error;
use crate::models::Model;
use crate::names::{Landmarks, Precision};
use crate::recognizer::Recognizer;
use crate::runtime::{Decoder, Device, Kernels};
use crate::settings::Settings;
use crate::weights::{ModelStore, WeightBytes};

/// Makes a [`Detector`] or a [`Recognizer`]. Start from [`Detector::builder`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DetectorBuilder(Settings);

impl Detector {
    /// Starts from the default settings. Change some, and then call [`DetectorBuilder::build`].
    pub fn builder() -> DetectorBuilder {
        DetectorBuilder::default()
    }
}

impl DetectorBuilder {
    /// The kind of detector. The default is the one that the weights are for, and without weights
    /// [`Model::Cnn`], or [`Model::Yunet`] beside an ONNX [encoder](Self::encoder).
    pub fn model(mut self, model: Model) -> Self {
        self.0.model = Some(model);
        self
    }

    /// The name of a published set of weights, or the path of a file.
    ///
    /// The CNN has the sets `face_recognition` (its default) and `dlib`, and takes any MMOD
    /// detector that dlib saved, as `.dat` or `.dat.bz2`. YuNet has the sets `yunet` (its default)
    /// and `yunet_s`, and takes `.onnx` files. So does SCRFD, whose sets are `det_500m` (its
    /// default) and `det_10g`.
    pub fn weights(mut self, name_or_path: impl Into<PathBuf>) -> Self {
        self.0.weights = Some(name_or_path.into());
        self.0.weights_bytes = None;
        self
    }

    /// The contents of a detector's file, in place of [`weights`](Self::weights). They are not
    /// copied, and no file is read or written for them.
    ///
    /// ```ignore
    /// let detector = faceloc::Detector::builder()
    ///     .weights_from_bytes(include_bytes!("yunet_n_dynamic.onnx"))
    ///     .build()?;
    /// ```
    pub fn weights_from_bytes(mut self, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        self.0.weights = None;
        self.0.weights_bytes = Some(WeightBytes::new(bytes));
        self
    }

    /// Gives every face that the detector finds its [embedding](crate::Face::embedding).
    ///
    /// The published encoders are `sface`, `sface_f32`, `w600k_r50` and `w600k_mbf`. The last two
    /// are downloaded only [with your consent](ModelStore::accept_non_commercial). Anything else is
    /// the path of an ONNX file that takes a face of 112×112 pixels. `dlib` gives no embeddings:
    /// its encodings come from [`Detector::describe_faces`].
    ///
    /// ```no_run
    /// let detector = faceloc::Detector::builder().encoder("sface").build()?;
    /// let file = faceloc::Loader::new().open("photo.jpg")?;
    /// for face in detector.face_locations_in_file(&file, 0)? {
    ///     println!("{:?} {:?}", face.rect(), face.embedding);
    /// }
    /// # Ok::<(), faceloc::Error>(())
    /// ```
    pub fn encoder(mut self, name_or_path: impl Into<PathBuf>) -> Self {
        self.0.encoder = Some(name_or_path.into());
        if self.0.onnx_encoder_bytes().is_some() {
            self.0.encoder_bytes = None;
        }
        self
    }

    /// The contents of an encoder's file. Those of dlib's encoder are used in place of the
    /// published one, and those of an ONNX file in place of [`encoder`](Self::encoder).
    pub fn encoder_from_bytes(mut self, bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        self.0.encoder_bytes = Some(WeightBytes::new(bytes));
        self
    }

    /// The contents of the file of the model that finds these `landmarks`, in place of the
    /// published one. Encodings need [`Landmarks::Small`], unless their alignment says otherwise.
    pub fn landmarks_from_bytes(
        mut self,
        landmarks: Landmarks,
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Self {
        let field = match landmarks {
            Landmarks::Small => &mut self.0.small_landmarks_bytes,
            Landmarks::Large => &mut self.0.large_landmarks_bytes,
        };
        *field = Some(WeightBytes::new(bytes));
        self
    }

    /// Where the published weights are looked for, and how missing ones may be fetched. The default
    /// store follows the environment.
    pub fn model_store(mut self, store: ModelStore) -> Self {
        self.0.model_store = store;
        self
    }

    /// The score that a face needs. With the CNN it has to score above this, and the default is
    /// dlib's 0. With YuNet it has to score this or more, and the default is 0.8, or 0.6
    /// beside an ONNX encoder. SCRFD's default is 0.5.
    pub fn threshold(mut self, threshold: f32) -> Self {
        self.0.threshold = Some(threshold);
        self
    }

    /// Where to run. The default is `FACELOC_DEVICE`, or else [`Device::Auto`].
    pub fn device(mut self, device: Device) -> Self {
        self.0.device = Some(device);
        self
    }

    /// Insists on these kernels: if they cannot run, that is an error.
    pub fn kernels(mut self, kernels: Kernels) -> Self {
        self.0.kernels = Some(kernels);
        self
    }

    /// The arithmetic. [`Precision::F32`] gives dlib's boxes on every device.
    pub fn precision(mut self, precision: Precision) -> Self {
        self.0.precision = precision;
        self
    }

    /// What decodes JPEG files.
    ///
    /// By default a GPU in use decodes baseline files itself, which is the fastest way and gives
    /// the very pixels of [`Decoder::Cpu`]. If nvJPEG is named and cannot be used, a warning is
    /// logged and the CPU decodes.
    pub fn decoder(mut self, decoder: Decoder) -> Self {
        self.0.decoder = Some(decoder);
        self
    }

    /// The most threads to use, up to the number of cores. The default, 0, is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.0.threads = threads;
        self
    }

    /// The most GPU memory to take beside the driver's own. An image that needs more is searched in
    /// bands, which gives the same boxes.
    pub fn gpu_memory(mut self, megabytes: usize) -> Self {
        self.0.gpu_memory = Some(megabytes);
        self
    }

    /// The most pixels that an image may have after upsampling. The default is 268,435,456, and
    /// such an image takes about 3 GB.
    pub fn max_pixels(mut self, pixels: u64) -> Self {
        self.0.max_pixels = Some(pixels);
        self
    }

    /// The `N` of the `pyramid_down<N>` that an MMOD model was trained with, from 4 to 32. Its file
    /// does not hold this number. The default, 6, is that of every published model.
    pub fn pyramid(mut self, steps: u32) -> Self {
        self.0.pyramid = Some(steps);
        self
    }

    /// Runs YuNet at the image's own scale alone, which gives exactly OpenCV's faces. Faces of more
    /// than about 300 pixels are then missed.
    pub fn single_scale(mut self, single_scale: bool) -> Self {
        self.0.single_scale = single_scale;
        self
    }

    /// Fits each image into this many pixels for SCRFD, as InsightFace's `det_size` does.
    pub fn det_size(mut self, width: u32, height: u32) -> Self {
        self.0.det_size = Some((width, height));
        self
    }

    /// Lets YuNet propose where the faces are, and runs the CNN only there, which is several times
    /// as fast on a CPU.
    ///
    /// Each box that is found is the full search's, and about one face in a thousand is missed.
    /// This works only with the CNN's published weights, and needs YuNet's too. A GPU goes on
    /// searching everywhere, which is faster there.
    pub fn screen(mut self, screen: bool) -> Self {
        self.0.screen = screen;
        self
    }

    /// Loads the weights, downloading them if need be, and chooses and tests the kernels.
    pub fn build(self) -> Result<Detector, Error> {
        Detector::new(&self.0)
    }

    /// Makes a [`Recognizer`] with this device, kernels, threads, GPU memory and limit on pixels,
    /// and with this encoder and its models from this store or these bytes. It ignores the other
    /// settings, and loads no weights yet.
    pub fn build_recognizer(self) -> Result<Recognizer, Error> {
        Recognizer::new(&self.0)
    }
}
