//! The encoder of a job, and the detector that goes with it.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use faceloc::internal::{Comparison, DLIB_ENCODER, DetectorInternals, published_encoders};
use faceloc::{AsImage, DescribedFace, Details, Detector, EncoderId, Model, Settings};
use faceloc_scan::{ScanOptions, Scanner};

use crate::error::Error;

/// What has made the numbers of some faces.
#[derive(Clone, Debug, PartialEq)]
pub enum Encoder {
    /// The numbers are dlib's encodings.
    Dlib,
    /// The numbers are embeddings.
    Onnx(EncoderId),
}

impl Encoder {
    /// The encoder of a detector's faces. Without one of its own, they get dlib's encodings.
    pub fn of(detector: &Detector) -> Self {
        detector.encoder().cloned().map_or(Self::Dlib, Self::Onnx)
    }

    /// Reads what [`fmt::Display`] has written.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if text == DLIB_ENCODER {
            return Some(Self::Dlib);
        }
        text.parse().ok().map(Self::Onnx)
    }

    /// Whether faceloc can fetch it by its name.
    pub fn is_published(&self) -> bool {
        self.published_name().is_some()
    }

    /// How its numbers are compared, if the faces were found with keypoints or without.
    pub(crate) fn comparison(&self, has_keypoints: bool) -> Comparison {
        match self {
            Self::Dlib => Comparison::OF_ENCODINGS,
            Self::Onnx(_) if has_keypoints => Comparison::OF_EMBEDDINGS,
            Self::Onnx(_) => Comparison::OF_EMBEDDINGS_BY_LANDMARKS,
        }
    }

    fn published_name(&self) -> Option<PathBuf> {
        let Self::Onnx(id) = self else {
            return Some(DLIB_ENCODER.into());
        };
        let (_, digits) = id.as_str().split_once(':')?;
        let set = published_encoders().find(|set| set.sha256.starts_with(digits))?;
        Some(set.name.as_str().into())
    }

    /// Refuses another encoder.
    pub fn check_is(&self, given: &Self) -> Result<(), Error> {
        if self == given {
            return Ok(());
        }
        Err(Error::OtherEncoder {
            faces: self.to_string(),
            given: given.to_string(),
        })
    }
}

impl fmt::Display for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dlib => f.write_str(DLIB_ENCODER),
            Self::Onnx(id) => id.fmt(f),
        }
    }
}

/// How the faces of a job are found and compared.
///
/// Stored rows and crops bring their numbers along. So a job that has nothing else loads no
/// weights.
pub struct Recognition {
    /// The encoder of all the job's faces.
    pub encoder: Encoder,
    /// How their numbers are compared.
    pub comparison: Comparison,
    settings: Settings,
    upsample: Option<u32>,
    scanner: OnceLock<Scanner>,
}

impl Recognition {
    /// Finds faces with a detector, whose images are doubled `upsample` times. By default the CNN
    /// finds the faces that the face_recognition command finds.
    pub fn with_detector(
        detector: impl Into<Arc<Detector>>,
        upsample: Option<u32>,
    ) -> Result<Self, Error> {
        let scanner = scanner_of(detector.into(), upsample)?;
        let detector = scanner.detector();
        Ok(Self {
            encoder: Encoder::of(detector),
            comparison: detector.comparison(),
            settings: detector.settings().clone(),
            upsample,
            scanner: scanner.into(),
        })
    }

    /// For faces that have been found already, with keypoints or without. If more have to be found,
    /// a detector is made from `settings` that does so in the same way.
    pub(crate) fn like(
        encoder: Encoder,
        has_keypoints: bool,
        mut settings: Settings,
        upsample: Option<u32>,
    ) -> Self {
        if settings.weights.is_none() && !settings.screen {
            let model = if has_keypoints {
                Model::Yunet
            } else {
                Model::Cnn
            };
            settings.model.get_or_insert(model);
        }
        Self {
            comparison: encoder.comparison(has_keypoints),
            encoder,
            settings,
            upsample,
            scanner: OnceLock::new(),
        }
    }

    /// The detector's settings, which also have the limits on threads and pixels.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The faces of an image in memory, found as those of a file would be.
    pub fn faces_in(&self, image: &(impl AsImage + ?Sized)) -> Result<Vec<DescribedFace>, Error> {
        let scanner = self.scanner()?;
        let view = image.as_image()?;
        let (width, height) = view.size_hint().unwrap_or_default();
        let search = scanner.search_for([width as u32, height as u32]);
        let details = scanner.options().details;
        Ok(scanner.detector().describe_faces(&view, search, details)?)
    }

    /// The scanner. The first call may have to make its detector.
    pub fn scanner(&self) -> Result<&Scanner, Error> {
        if let Some(scanner) = self.scanner.get() {
            return Ok(scanner);
        }
        let mut settings = self.settings.clone();
        settings.encoder = settings.encoder.or(self.encoder.published_name());
        if settings.encoder.is_none() {
            return Err(Error::EncoderNotAtHand(self.encoder.to_string()));
        }
        let detector = Detector::new(&settings)?;
        self.encoder.check_is(&Encoder::of(&detector))?;
        let scanner = scanner_of(detector.into(), self.upsample)?;
        Ok(self.scanner.get_or_init(|| scanner))
    }
}

fn scanner_of(detector: Arc<Detector>, upsample: Option<u32>) -> Result<Scanner, Error> {
    let details = Details::default().encodings(detector.encoder().is_none());
    detector.recognizer().prepare(details)?;
    let options = ScanOptions {
        details,
        ..scan_options_for_naming(&detector, upsample)
    };
    Ok(Scanner::new(detector, options))
}

/// The scale at which a detector looks for the faces that are to be named.
pub fn scan_options_for_naming(detector: &Detector, upsample: Option<u32>) -> ScanOptions {
    let settings = detector.settings();
    let is_scale_given = upsample.is_some() || settings.min_face.is_some();
    ScanOptions {
        upsample: upsample.unwrap_or(0),
        scale_like_face_recognition: settings.model == Some(Model::Cnn) && !is_scale_given,
        ignore_orientation: settings.ignore_orientation,
        ..ScanOptions::default()
    }
}
