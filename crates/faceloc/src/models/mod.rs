//! All that is particular to each network. A detector is a folder here, which is declared and
//! named in the list below.

pub mod dlib_encoder;
mod interface;
mod onnx;
pub mod onnx_encoder;
mod suppress;

use std::path::Path;

pub use interface::{
    Canvas, CanvasModel, FaceModel, ModelFamily, ModelOptions, ModelTraits, Scale, Zoom,
};
use strum::{Display, EnumString, IntoStaticStr, VariantArray, VariantNames};

use crate::error::Error;
use crate::names::unknown_name;

/// Declares [`Model`], and ties each of its variants to the `FAMILY` of a module.
macro_rules! detectors {
    ($($(#[$attribute:meta])* $variant:ident in $module:ident,)*) => {
        /// The kind of detector.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[derive(Display, EnumString, IntoStaticStr, VariantArray, VariantNames)]
        #[strum(serialize_all = "lowercase", parse_err_ty = Error, parse_err_fn = unknown_model)]
        #[non_exhaustive]
        pub enum Model {
            $($(#[$attribute])* $variant,)*
        }

        impl Model {
            pub(crate) fn family(self) -> &'static ModelFamily {
                match self {
                    $(Self::$variant => &$module::FAMILY,)*
                }
            }
        }
    };
}

pub mod mmod;
mod scrfd;
mod yunet;

detectors! {
    /// dlib's MMOD network, for dlib's own boxes. It finds faces from about 80 pixels up.
    #[default]
    Cnn in mmod,
    /// YuNet, which is faster, finds faces from about 10 pixels up, and gives
    /// [keypoints](crate::Face::keypoints).
    Yunet in yunet,
    /// SCRFD, for InsightFace's own boxes and [keypoints](crate::Face::keypoints). It fits the
    /// image into 640×640 pixels, and finds the faces that have about 10 pixels or more there.
    Scrfd in scrfd,
}

impl Model {
    /// All models, the latest first. So a new model can claim some of the files of a format of
    /// which an earlier one claims all.
    fn latest_first() -> impl Iterator<Item = Self> {
        MODELS.iter().copied().rev()
    }

    /// The model that recognises a file, if there is one.
    pub(crate) fn of_file(bytes: &[u8]) -> Option<Self> {
        Self::latest_first().find(|model| (model.family().recognizes)(bytes))
    }

    /// The earliest model whose files have the ending of this path, if there is one.
    pub(crate) fn of_ending(path: &Path) -> Option<Self> {
        let ending = path.extension()?;
        let has_ending = |model: &Self| ending.eq_ignore_ascii_case(model.family().file_ending);
        Self::latest_first().filter(has_ending).last()
    }

    /// Refuses a setting that belongs to another model.
    pub(crate) fn check_options(self, options: ModelOptions) -> Result<(), Error> {
        let takes = |model: Self, name: &str| model.family().options.contains(&name);
        let Some(name) = options.names_in_use().find(|name| !takes(self, name)) else {
            return Ok(());
        };
        let owner = Self::latest_first()
            .find(|&model| takes(model, name))
            .unwrap_or_default();
        let flag = name.replace('_', "-");
        Err(Error::InvalidInput(format!(
            "{name} (--{flag}) is for the {owner} model, and this is {self}"
        )))
    }
}

/// What the command and the jobs need to know of a model.
pub fn traits_of(model: Model) -> ModelTraits {
    model.family().traits
}

/// Every model, in the order of the list.
pub const MODELS: &[Model] = <Model as VariantArray>::VARIANTS;

fn unknown_model(text: &str) -> Error {
    unknown_name(text, "models", <Model as VariantNames>::VARIANTS)
}
