//! The public way to fill in a detector's settings.

use std::path::PathBuf;

use crate::settings::Settings;
use crate::{Decoder, Detector, Device, Error, Kernels, Model, Precision, Recognizer};

/// Makes a [`Detector`] or a [`Recognizer`]. Start from [`Detector::builder`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DetectorBuilder(Settings);

impl Detector {
    /// The default settings, to be changed and then built.
    pub fn builder() -> DetectorBuilder {
        DetectorBuilder::default()
    }
}

impl DetectorBuilder {
    /// The kind of detector. The default is the one that the weights are for, and without those [`Model::Cnn`].
    pub fn model(self, model: Model) -> Self {
        Self(Settings {
            model: Some(model),
            ..self.0
        })
    }

    /// The name of a published set, or the path of a file. The CNN has `face_recognition` (its default) and `dlib`, and
    /// takes any MMOD detector that dlib saved, as `.dat` or `.dat.bz2`. YuNet has `yunet` (its default) and `yunet_s`,
    /// and takes `.onnx` files.
    pub fn weights(self, name_or_path: impl Into<PathBuf>) -> Self {
        Self(Settings {
            weights: Some(name_or_path.into()),
            ..self.0
        })
    }

    /// The score that a face needs: above this for the CNN, whose default is dlib's 0, and this or more for YuNet, whose
    /// default is 0.8.
    pub fn threshold(self, threshold: f32) -> Self {
        Self(Settings {
            threshold: Some(threshold),
            ..self.0
        })
    }

    /// Where to run. The default is `FACELOC_DEVICE`, or else [`Device::Auto`].
    pub fn device(self, device: Device) -> Self {
        Self(Settings {
            device: Some(device),
            ..self.0
        })
    }

    /// Insists on these kernels: if they cannot run, that is an error.
    pub fn kernels(self, kernels: Kernels) -> Self {
        Self(Settings {
            kernels: Some(kernels),
            ..self.0
        })
    }

    /// The arithmetic. [`Precision::F32`] gives dlib's boxes on every device.
    pub fn precision(self, precision: Precision) -> Self {
        Self(Settings {
            precision,
            ..self.0
        })
    }

    /// What decodes JPEG files. Without this, a GPU in use decodes baseline files itself, to the very pixels of
    /// [`Decoder::Cpu`], which is the fastest way. Where nvJPEG cannot be used, a warning is logged and the CPU decodes.
    pub fn decoder(self, decoder: Decoder) -> Self {
        Self(Settings {
            decoder: Some(decoder),
            ..self.0
        })
    }

    /// The most threads to use, up to the number of cores. The default, 0, is all of them.
    pub fn threads(self, threads: usize) -> Self {
        Self(Settings { threads, ..self.0 })
    }

    /// The most GPU memory to take beside the CUDA context. Larger images are cut into bands, with the same boxes.
    pub fn gpu_memory(self, megabytes: usize) -> Self {
        Self(Settings {
            gpu_memory: Some(megabytes),
            ..self.0
        })
    }

    /// The most pixels that an image may have after upsampling. The default is 268,435,456, which takes about 3 GB.
    pub fn max_pixels(self, pixels: u64) -> Self {
        Self(Settings {
            max_pixels: Some(pixels),
            ..self.0
        })
    }

    /// The `N` of the `pyramid_down<N>` that an MMOD model was trained with, from 4 to 32. The file does not hold it. The
    /// default, 6, is that of every published model.
    pub fn pyramid(self, steps: u32) -> Self {
        Self(Settings {
            pyramid: Some(steps),
            ..self.0
        })
    }

    /// Runs YuNet at the image's own scale alone, which gives exactly OpenCV's faces. It then loses those over about 300
    /// pixels.
    pub fn single_scale(self, single_scale: bool) -> Self {
        Self(Settings {
            single_scale,
            ..self.0
        })
    }

    /// Has YuNet propose where the CNN's faces are, and runs the CNN only there, which is several times as fast on a CPU.
    /// A box that is found is the full search's, and about one in a thousand is missed. It is for the published face
    /// weights alone, and needs YuNet's too. A GPU goes on searching everywhere, which is faster there.
    pub fn screen(self, screen: bool) -> Self {
        Self(Settings { screen, ..self.0 })
    }

    /// Loads the weights, downloading them if need be, and chooses and tests the kernels.
    pub fn build(self) -> Result<Detector, Error> {
        Detector::new(&self.0)
    }

    /// Makes a [`Recognizer`] with this device, kernels, threads, GPU memory and limit on pixels. The other settings are
    /// the detector's alone. No weights are loaded yet.
    pub fn build_recognizer(self) -> Result<Recognizer, Error> {
        Recognizer::new(&self.0)
    }
}
