//! The one list of settings. The builder, the command's flags and the bindings' names all fill it in, and what is left
//! open gets the model's default when a detector is built.

use std::ffi::OsStr;
use std::num::NonZero;
use std::path::PathBuf;

use crate::files::DEFAULT_MAX_PIXELS;
use crate::{Decoder, Device, Error, Kernels, Loader, Model, Precision, Search};

/// Declares the structure, and the setting of each field by its name.
macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $type:ty,)*) => {
        /// What a user asked for. [`DetectorBuilder`](crate::DetectorBuilder) and [`Search`] say what each means.
        #[derive(Clone, Debug, Default)]
        pub struct Settings {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Settings {
            /// Sets the field called `name` from text, as the bindings to other languages give it.
            pub fn set(&mut self, name: &str, text: &OsStr) -> Result<(), Error> {
                let invalid = |cause: String| Error::InvalidInput(format!("{name} is {text:?}{cause}"));
                match name {
                    $(stringify!($name) => self.$name = FromText::from_text(text).map_err(invalid)?,)*
                    _ => return Err(Error::InvalidInput(format!("there is no setting called {name:?}"))),
                }
                Ok(())
            }
        }
    };
}

settings! {
    /// Without one, it is the model that the weights are for.
    model: Option<Model>,
    weights: Option<PathBuf>,
    /// A folder whose files, under their published names, are used as they are, whatever their hashes.
    model_dir: Option<PathBuf>,
    threshold: Option<f32>,
    pyramid: Option<u32>,
    single_scale: bool,
    screen: bool,
    min_face: Option<NonZero<u32>>,
    rotations: bool,
    max_pixels: Option<u64>,
    /// Without one, a GPU in use decodes what it can, to the pixels of [`Decoder::Cpu`].
    decoder: Option<Decoder>,
    device: Option<Device>,
    kernels: Option<Kernels>,
    precision: Precision,
    /// 0 is all cores.
    threads: usize,
    /// In megabytes.
    gpu_memory: Option<usize>,
    /// In a process that was forked after using CUDA, run on the CPU even if a GPU is insisted on.
    cpu_after_fork: bool,
}

impl Settings {
    /// The default settings, with these changed.
    pub fn from_pairs<'a>(
        pairs: impl IntoIterator<Item = (&'a str, &'a OsStr)>,
    ) -> Result<Self, Error> {
        let mut settings = Self::default();
        pairs
            .into_iter()
            .try_for_each(|(name, text)| settings.set(name, text))?;
        Ok(settings)
    }

    /// Refuses the values that make no sense for any model.
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.threshold.is_some_and(f32::is_nan) {
            return Err(Error::InvalidInput("the threshold is not a number".into()));
        }
        if let Some(steps) = self.pyramid.filter(|steps| !(4..=32).contains(steps)) {
            return Err(Error::InvalidInput(format!(
                "the pyramid's N is {steps}, and has to be from 4 to 32"
            )));
        }
        Ok(())
    }

    /// Refuses a setting that belongs to another model.
    pub(crate) fn check_for(&self, model: Model) -> Result<(), Error> {
        let (name, owner) = match model {
            Model::Cnn if self.single_scale => ("single_scale (--single-scale)", Model::Yunet),
            Model::Yunet if self.pyramid.is_some() => ("pyramid (--pyramid)", Model::Cnn),
            Model::Yunet if self.screen => ("screen (--screen)", Model::Cnn),
            _ => return Ok(()),
        };
        Err(Error::InvalidInput(format!(
            "{name} is for the {owner} model, and this is {model}"
        )))
    }

    /// The most threads that work at once.
    pub fn threads(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        if self.threads == 0 {
            cores
        } else {
            self.threads.min(cores)
        }
    }

    pub fn max_pixels(&self) -> u64 {
        self.max_pixels.unwrap_or(DEFAULT_MAX_PIXELS)
    }

    /// `upsample` counts only where no smallest face is set.
    pub fn search(&self, upsample: u32) -> Search {
        let scale = self.min_face.map_or(Search::upsample(upsample), |pixels| {
            Search::min_face(pixels.get())
        });
        scale.rotations(self.rotations)
    }

    /// Opens image files within the limit on pixels.
    pub fn loader(&self) -> Loader {
        Loader::new().max_pixels(self.max_pixels())
    }
}

/// The error goes on from "NAME is TEXT".
trait FromText: Sized {
    fn from_text(text: &OsStr) -> Result<Self, String>;
}

impl FromText for PathBuf {
    fn from_text(text: &OsStr) -> Result<Self, String> {
        Ok(text.into())
    }
}

impl<T: FromText> FromText for Option<T> {
    fn from_text(text: &OsStr) -> Result<Self, String> {
        T::from_text(text).map(Some)
    }
}

macro_rules! parsed {
    ($($type:ty),* => $explain:expr) => {$(
        impl FromText for $type {
            fn from_text(text: &OsStr) -> Result<Self, String> {
                text.to_string_lossy().parse().map_err($explain)
            }
        }
    )*};
}

parsed!(bool, f32, Model, Decoder, Device, Kernels, Precision => |error| format!(": {error}"));
parsed!(u32, u64, usize, NonZero<u32> => |_| ", and has to be a positive whole number".into());
