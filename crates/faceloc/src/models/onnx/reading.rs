//! Opens an ONNX file, and says why one is not a detector that faceloc runs.

use faceloc_onnx::{Model, Network};
use faceloc_tensor::Size;

use super::kind::Kind;
use crate::weights::not_a_model;

/// A detector that takes any size is read for an image with this side. Its layers are then checked
/// to hold for every size.
const ANY_SIDE: usize = 640;

const ADVICE: &str = "faceloc decodes only YuNet and SCRFD, so run yours elsewhere, and give its \
                      boxes to the library's face_encodings or face_landmarks";

/// Reads a file's graph, or says what else the file is.
pub fn open(bytes: &[u8]) -> Result<Model<'_>, String> {
    match not_a_model(bytes) {
        Some(cause) => Err(cause.into()),
        None => Model::read(bytes),
    }
}

/// The layers of a detector of the `wanted` kind, and the size of image that they were read for.
pub fn detector_network(model: &Model<'_>, wanted: Kind) -> Result<(Network, Size), String> {
    if Kind::of(model) != wanted {
        return Err(not_a_detector(model));
    }
    model.check_ops()?;
    let input = model.image_input()?;
    let size = Size::new(
        input.width.unwrap_or(ANY_SIDE),
        input.height.unwrap_or(ANY_SIDE),
    );
    Ok((model.to_network(size)?, size))
}

/// Why a file that is neither a YuNet nor an SCRFD cannot find faces here.
pub fn not_a_detector(model: &Model<'_>) -> String {
    match Kind::of(model) {
        Kind::OtherDetector(family) => {
            format!("this is a detector of another family, which looks like {family}; {ADVICE}")
        }
        Kind::Vector => "this is not a detector: it gives one vector for an image, as an encoder \
                         does; give an encoder as encoder (--encoder)"
            .into(),
        Kind::Yunet | Kind::Scrfd | Kind::Unknown => {
            let count = model.outputs().len();
            let lacking = match model.check_ops() {
                Ok(()) => String::new(),
                Err(cause) => format!(", and {cause}"),
            };
            format!(
                "this is no detector that faceloc knows: it has {count} outputs{lacking}; {ADVICE}"
            )
        }
    }
}
