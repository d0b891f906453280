//! What the detector asks of a model, and the one table of the models that there are.

use std::collections::TryReserveError;

use faceloc_tensor::{Cells, Graph, Guide, Plan, Size};

use crate::error::Cause;
use crate::face::Detection;
use crate::settings::Settings;
use crate::{Model, mmod, yunet};

/// A detector's weights, and its way from an image's size to a plan and from cells to faces. It knows no device.
pub trait FaceModel: Send + Sync {
    /// What the backends run.
    fn graph(&self) -> &Graph;

    /// The levels at which an image of at least one pixel is searched.
    fn plan(&self, image: Size, upsample: usize) -> Plan;

    /// The size that an image is shrunk to, and how often it is then upsampled, for faces of `min_face` pixels and up.
    fn scale(&self, image: Size, min_face: u32) -> (Size, usize);

    /// What a cell has to score above for a face there to pass `threshold`.
    fn cell_threshold(&self, threshold: f32) -> f32;

    /// The faces that pass `threshold` and overlap no better one, best first, in the image before upsampling.
    fn detections(
        &self,
        plan: &Plan,
        cells: Cells,
        threshold: f32,
    ) -> Result<Vec<Detection>, TryReserveError>;

    /// The faces that overlap no better one, best first.
    fn suppress(&self, detections: Vec<Detection>) -> Vec<Detection>;

    /// What leads a search from squares where faces are expected, in the pixels of level 0, if the model can be screened.
    fn guide<'a>(
        &'a self,
        _plan: &'a Plan,
        _proposals: &[Detection],
    ) -> Option<Box<dyn Guide + 'a>> {
        None
    }

    /// About how many bytes a search on the CPU holds for each pixel of level 0.
    fn bytes_per_pixel(&self) -> usize;

    /// Whether faces have labels.
    fn has_labels(&self) -> bool {
        false
    }

    /// What the file says beside its graph, by name, for people to read.
    fn facts(&self) -> Vec<(String, String)>;
}

type Read = fn(&[u8], &Settings) -> Result<Box<dyn FaceModel>, Cause>;

/// One of the [`Model`]s, before it has weights.
pub struct Kind {
    /// The threshold where none is given.
    pub threshold: f32,
    /// Reads the bytes of a file of weights.
    pub read: Read,
    /// A graph of the published shape with arbitrary weights, to test kernels where the real ones are missing.
    pub stand_in: fn() -> Graph,
}

impl Model {
    #[doc(hidden)]
    pub fn kind(self) -> &'static Kind {
        match self {
            Self::Cnn => &mmod::KIND,
            Self::Yunet => &yunet::KIND,
        }
    }

    /// The model whose files start like this, if one's do.
    pub(crate) fn of_file(bytes: &[u8]) -> Option<Self> {
        if crate::weights::onnx::is_onnx(bytes) {
            Some(Self::Yunet)
        } else {
            crate::weights::dat::is_dat(bytes).then_some(Self::Cnn)
        }
    }
}
