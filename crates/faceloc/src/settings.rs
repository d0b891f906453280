//! The one list of settings. The builder, the command's flags and the bindings all fill it in.

use std::ffi::OsStr;
use std::num::NonZero;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use faceloc_formats::DEFAULT_MAX_PIXELS;
use faceloc_tensor::Size;

use crate::details::Details;
use crate::error::Error;
use crate::files::Loader;
use crate::models::{Model, ModelOptions};
use crate::names::Precision;
use crate::runtime::{Decoder, Device, Kernels, Request, TrialFile};
use crate::search::Search;
use crate::weights::{ModelStore, Role, WeightBytes, named};

/// The values that the `N` of dlib's `pyramid_down<N>` may have.
const PYRAMID_STEPS: RangeInclusive<u32> = 4..=32;

/// What `encoder` calls dlib's encoder.
pub const DLIB_ENCODER: &str = "dlib";

/// Declares [`Settings`], together with the parsing of its fields from text.
macro_rules! settings {
    (
        $(#[$type_doc:meta])*
        pub struct Settings {
            $($(#[$doc:meta])* pub $name:ident: $type:ty,)*
        }
        without_text_form {
            $($(#[$other_doc:meta])* pub $other:ident: $other_type:ty,)*
        }
    ) => {
        $(#[$type_doc])*
        #[derive(Clone, Debug, Default)]
        #[non_exhaustive]
        pub struct Settings {
            $($(#[$doc])* pub $name: $type,)*
            $($(#[$other_doc])* pub $other: $other_type,)*
        }

        impl Settings {
            /// Sets the field called `name` from text, as a configuration file would have it.
            ///
            /// The values are those of the command's flags, and a switch is `true` or `false`.
            /// The names `cache`, `mirror`, `offline`, `pip` and `accept_non_commercial` call those
            /// methods of the [`ModelStore`].
            pub fn set(&mut self, name: &str, text: impl AsRef<OsStr>) -> Result<(), Error> {
                let text = text.as_ref();
                match name {
                    $(stringify!($name) => self.$name = parse(name, text)?,)*
                    _ => self.model_store = changed_store(&self.model_store, name, text)?,
                }
                Ok(())
            }
        }
    };
}

settings! {
    /// All that can be chosen about a [`Detector`](crate::Detector) or a
    /// [`Recognizer`](crate::Recognizer), as one value.
    ///
    /// Use this where settings are kept, passed on or read from text. Where they are written out in
    /// code, [`Detector::builder`](crate::Detector::builder) is shorter. A field that is `None`
    /// gets its default when the detector is made.
    ///
    /// ```
    /// use faceloc::{Device, Model, Settings};
    ///
    /// let mut settings = Settings::default();
    /// settings.model = Some(Model::Yunet);
    /// settings.set("device", "cuda:1")?;
    /// assert_eq!(settings.device, Some(Device::Cuda(1)));
    /// # Ok::<(), faceloc::Error>(())
    /// ```
    pub struct Settings {
        /// The kind of detector. The default is the one that the weights are for, and without
        /// weights [`Model::Cnn`], or [`Model::Yunet`] beside an ONNX encoder.
        pub model: Option<Model>,
        /// The name of a published set of weights, or the path of a file.
        pub weights: Option<PathBuf>,
        /// The encoder that gives each face its [embedding](crate::Face::embedding): `sface`,
        /// `sface_f32`, `w600k_r50`, `w600k_mbf`, or the path of an ONNX file. `dlib` gives no
        /// embeddings, and makes [`Settings::details`] ask for encodings.
        pub encoder: Option<PathBuf>,
        /// A folder of weights under their published names. Its files are used as they are,
        /// whatever their hashes.
        pub model_dir: Option<PathBuf>,
        /// The score that a face needs. The default is the model's own.
        pub threshold: Option<f32>,
        /// The `N` of the `pyramid_down<N>` that an MMOD model was trained with. The default is 6.
        pub pyramid: Option<u32>,
        /// Runs YuNet at the image's own scale alone, which gives exactly OpenCV's faces.
        pub single_scale: bool,
        /// The width and the height into which SCRFD fits each image, as InsightFace does.
        pub det_size: Option<(u32, u32)>,
        /// Runs the CNN only where YuNet proposes a face, which is several times as fast on a CPU.
        pub screen: bool,
        /// Makes [`Settings::search`] scale each image for faces of this many pixels and larger.
        pub min_face: Option<NonZero<u32>>,
        /// Makes [`Settings::search`] also try the three quarter turns of each image.
        pub rotations: bool,
        /// Makes [`Settings::search`] keep only the faces of which each side has more pixels than
        /// this.
        pub larger_than: Option<u32>,
        /// Makes [`Settings::search`] keep only this many faces of each image, the best ones.
        pub max_faces: Option<NonZero<usize>>,
        /// Makes [`Settings::loader`] leave pixels as they are stored, whatever the file's
        /// orientation says.
        pub ignore_orientation: bool,
        /// The most pixels that an image may have after upsampling. The default is 268,435,456.
        pub max_pixels: Option<u64>,
        /// What decodes JPEG files. By default a GPU in use decodes the files that it can, to the
        /// very pixels of [`Decoder::Cpu`].
        pub decoder: Option<Decoder>,
        /// Where to run. The default is `FACELOC_DEVICE`, or else [`Device::Auto`].
        pub device: Option<Device>,
        /// The kernels to insist on. The default is the fastest that work.
        pub kernels: Option<Kernels>,
        /// The arithmetic. [`Precision::F32`] gives dlib's boxes on every device.
        pub precision: Precision,
        /// The most threads to use. The default, 0, is one for each core.
        pub threads: usize,
        /// The most GPU memory to take beside the driver's own, in megabytes.
        pub gpu_memory: Option<usize>,
        /// Runs on the CPU in a process that was forked after using a GPU, even if `device` insists
        /// on one. No GPU's driver works in such a process.
        pub cpu_after_fork: bool,
    }
    without_text_form {
        /// Where the published weights are looked for, and how missing ones may be fetched.
        pub model_store: ModelStore,
        /// The contents of the detector's file, which are used in place of `weights`.
        pub weights_bytes: Option<WeightBytes>,
        /// The contents of an encoder's file. Those of dlib's encoder are used in place of the
        /// published one, and those of an ONNX file in place of `encoder`.
        pub encoder_bytes: Option<WeightBytes>,
        /// The contents of the file of the model with 5 landmarks.
        pub small_landmarks_bytes: Option<WeightBytes>,
        /// The contents of the file of the model with 68 landmarks.
        pub large_landmarks_bytes: Option<WeightBytes>,
    }
}

impl Settings {
    /// The most threads that work at once: the field `threads`, limited to the number of cores.
    pub fn threads(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        if self.threads == 0 {
            cores
        } else {
            self.threads.min(cores)
        }
    }

    /// The limit on an image's pixels: the field `max_pixels`, or else its default.
    pub fn max_pixels(&self) -> u64 {
        self.max_pixels.unwrap_or(DEFAULT_MAX_PIXELS)
    }

    /// The search that these settings ask for, to pass to a detector's calls. `upsample` is used
    /// only if `min_face` is not set.
    pub fn search(&self, upsample: u32) -> Search {
        let mut search = match self.min_face {
            Some(pixels) => Search::min_face(pixels.get()),
            None => Search::upsample(upsample),
        };
        search.larger_than = self.larger_than;
        search.max_faces = self.max_faces.map(NonZero::get);
        search.rotations(self.rotations)
    }

    /// A loader that opens image files as `max_pixels` and `ignore_orientation` say.
    pub fn loader(&self) -> Loader {
        Loader::new()
            .max_pixels(self.max_pixels())
            .ignore_orientation(self.ignore_orientation)
    }

    /// The details that these settings ask for: encodings if `encoder` is `dlib`, and else none.
    pub fn details(&self) -> Details {
        Details::default().encodings(self.names_dlib_encoder())
    }

    /// Whether `encoder` is `dlib`, or the name of that encoder's weights.
    pub(crate) fn names_dlib_encoder(&self) -> bool {
        let Some(encoder) = &self.encoder else {
            return false;
        };
        let set = named(encoder);
        encoder.as_os_str() == DLIB_ENCODER
            || set.is_some_and(|set| set.role == Role::Encoder && !set.gives_embeddings())
    }

    /// `encoder_bytes`, if those are an ONNX file.
    pub(crate) fn onnx_encoder_bytes(&self) -> Option<&WeightBytes> {
        let bytes = self.encoder_bytes.as_ref()?;
        faceloc_onnx::is_onnx(bytes.as_slice()).then_some(bytes)
    }

    /// Whether any encoder is chosen, dlib's too.
    pub(crate) fn has_encoder(&self) -> bool {
        self.encoder.is_some() || self.encoder_bytes.is_some()
    }

    /// Whether a detector's faces get embeddings.
    pub(crate) fn has_onnx_encoder(&self) -> bool {
        let is_named = self.encoder.is_some() && !self.names_dlib_encoder();
        is_named || self.onnx_encoder_bytes().is_some()
    }

    /// The model where neither `model` nor the weights tell it.
    pub(crate) fn default_model(&self) -> Model {
        // An ONNX encoder does best with keypoints, but these two settings are the CNN's alone.
        let needs_cnn = self.screen || self.pyramid.is_some();
        if self.has_onnx_encoder() && !needs_cnn {
            Model::Yunet
        } else {
            Model::default()
        }
    }

    /// Refuses the values that make no sense for any model.
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.threshold.is_some_and(f32::is_nan) {
            return Err(Error::InvalidInput("the threshold is not a number".into()));
        }
        if let Some(steps) = self.pyramid
            && !PYRAMID_STEPS.contains(&steps)
        {
            return Err(Error::InvalidInput(format!(
                "the pyramid's N is {steps}, and has to be from {} to {}",
                PYRAMID_STEPS.start(),
                PYRAMID_STEPS.end()
            )));
        }
        if let Some((width, height)) = self.det_size
            && (width == 0 || height == 0)
        {
            return Err(Error::InvalidInput(format!(
                "det_size is {width}x{height}, and no side may be 0"
            )));
        }
        Ok(())
    }

    /// The settings that only some models take.
    pub(crate) fn model_options(&self) -> ModelOptions {
        let as_size = |(width, height): (u32, u32)| Size::new(width as usize, height as usize);
        ModelOptions {
            pyramid: self.pyramid,
            single_scale: self.single_scale,
            screen: self.screen,
            det_size: self.det_size.map(as_size),
        }
    }

    /// What these settings and `FACELOC_DEVICE` allow to run, or why they contradict each other.
    pub(crate) fn request(&self) -> Result<Request, Error> {
        let mut request = self.unchecked_request();
        if self.device.is_none() {
            request = request.with_device_from_environment()?;
        }
        request.check()?;
        if self.cpu_after_fork {
            request = request.relaxed_after_fork();
        }
        Ok(request)
    }

    /// Where the verdicts on GPUs are kept.
    pub(crate) fn trial_file(&self) -> TrialFile {
        TrialFile::in_cache(self.model_store.cache_folder())
    }

    /// What these settings alone allow to run, which may be nothing.
    pub(crate) fn unchecked_request(&self) -> Request {
        Request {
            device: self.device.unwrap_or_default(),
            kernels: self.kernels,
            precision: self.precision,
            is_exact: true,
            is_screened: false,
            decoder: self.decoder,
            threads: self.threads(),
            gpu_memory: self
                .gpu_memory
                .map(|megabytes| megabytes.saturating_mul(1 << 20)),
        }
    }
}

/// A copy of `store` in which the setting called `name` is changed.
fn changed_store(store: &ModelStore, name: &str, text: &OsStr) -> Result<ModelStore, Error> {
    let store = store.clone();
    match name {
        "cache" => Ok(store.cache(text)),
        "mirror" => Ok(store.mirror(text.to_string_lossy())),
        "offline" => Ok(store.offline(parse(name, text)?)),
        "accept_non_commercial" => Ok(store.accept_non_commercial(parse(name, text)?)),
        "pip" => Ok(store.pip(parse(name, text)?)),
        _ => Err(Error::InvalidInput(format!(
            "there is no setting called {name:?}"
        ))),
    }
}

fn parse<T: FromText>(name: &str, text: &OsStr) -> Result<T, Error> {
    T::from_text(text).map_err(|reason| Error::InvalidInput(format!("{name} is {text:?}{reason}")))
}

/// The type of a setting, which can be read from text.
trait FromText: Sized {
    /// An error is the end of a message that begins with "NAME is TEXT".
    fn from_text(text: &OsStr) -> Result<Self, String>;
}

impl FromText for PathBuf {
    fn from_text(text: &OsStr) -> Result<Self, String> {
        Ok(text.into())
    }
}

impl FromText for (u32, u32) {
    fn from_text(text: &OsStr) -> Result<Self, String> {
        let text = text.to_string_lossy();
        let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or_default();
        let size = width.parse().ok().zip(height.parse().ok());
        size.ok_or_else(|| ", and has to be a width and a height, such as 640x480".into())
    }
}

impl<T: FromText> FromText for Option<T> {
    fn from_text(text: &OsStr) -> Result<Self, String> {
        T::from_text(text).map(Some)
    }
}

/// Implements [`FromText`] for types that have `FromStr`. `$explain` words their error.
macro_rules! from_text_by_parsing {
    ($($type:ty),* => $explain:expr) => {$(
        impl FromText for $type {
            fn from_text(text: &OsStr) -> Result<Self, String> {
                text.to_string_lossy().parse().map_err($explain)
            }
        }
    )*};
}

from_text_by_parsing!(
    bool, f32, Model, Decoder, Device, Kernels, Precision => |error| format!(": {error}")
);
from_text_by_parsing!(
    u32, u64, usize, NonZero<u32>, NonZero<usize>
        => |_| ", and has to be a positive whole number".into()
);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_name_or_value_is_named_in_the_error() {
        let message = |name, text| Settings::default().set(name, text).unwrap_err().to_string();
        assert_eq!(
            message("color", "1"),
            r#"there is no setting called "color""#
        );
        assert_eq!(
            message("max_faces", "0"),
            r#"max_faces is "0", and has to be a positive whole number"#
        );
    }
}
