//! What the detector asks of a model.

use std::collections::TryReserveError;

use faceloc_tensor::{Cells, Graph, Guide, Plan, Size};

use crate::detection::Detection;
use crate::error::Cause;

/// A detector's weights, and its way from an image's size to a plan and from cells to faces. A
/// model knows no device.
pub trait FaceModel: Send + Sync {
    /// What the runtimes run.
    fn graph(&self) -> &Graph;

    /// The levels at which an image of at least one pixel is searched.
    fn plan(&self, image: Size, upsample: usize) -> Plan;

    /// The scale at which faces of `min_face` pixels and more are found.
    fn scale(&self, image: Size, min_face: u32) -> Scale;

    /// The model's canvases, if it is shown those in place of the image. Its plan and its
    /// detections are then those of one canvas.
    fn on_canvases(&self) -> Option<&dyn CanvasModel> {
        None
    }

    /// What a cell has to score above for a face there to pass `threshold`.
    fn cell_threshold(&self, threshold: f32) -> f32;

    /// The faces that pass `threshold` and overlap no better one, best first. They are in the
    /// pixels of the image before upsampling.
    fn detections(
        &self,
        plan: &Plan,
        cells: Cells,
        threshold: f32,
    ) -> Result<Vec<Detection>, TryReserveError>;

    /// The faces that overlap no better one, best first.
    fn suppress(&self, detections: Vec<Detection>) -> Vec<Detection>;

    /// What leads a search from the squares where faces are expected, if the model can be screened.
    /// The squares are in the pixels of level 0.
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

    /// Whether faces have keypoints.
    fn has_keypoints(&self) -> bool {
        false
    }

    /// What the file says beside its graph, by name, for people to read.
    fn facts(&self) -> Vec<(String, String)>;
}

/// A model that is shown each image on black canvases, which are drawn on the host.
pub trait CanvasModel {
    /// The canvases for an image of at least one pixel. There is at least one.
    fn canvases(&self, image: Size, zoom: Zoom) -> Vec<Canvas>;

    /// The faces on a canvas that pass `threshold`, in its pixels. None is suppressed, since those
    /// of all the canvases compete.
    fn candidates(&self, cells: &Cells, threshold: f32) -> Result<Vec<Detection>, TryReserveError>;
}

/// A black canvas with a resized image in its top left corner.
#[derive(Clone, Copy)]
pub struct Canvas {
    pub size: Size,
    /// The size of the image on it.
    pub image: Size,
    /// What the model takes one pixel of the image to have become, across and down.
    pub scale: [f64; 2],
}

/// How a caller asks for smaller faces.
#[derive(Clone, Copy)]
pub enum Zoom {
    /// The scale is doubled this many times.
    Upsample(u32),
    /// Faces are wanted from this many pixels up.
    MinFace(u32),
}

/// How an image is resized for a search.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The size that the image is first shrunk to, which may be its own.
    pub size: Size,
    /// How often it is then doubled.
    pub upsample: usize,
}

impl Scale {
    pub fn as_it_is(size: Size) -> Self {
        Self { size, upsample: 0 }
    }
}

/// The settings that only some models take.
#[derive(Clone, Copy, Default)]
pub struct ModelOptions {
    pub pyramid: Option<u32>,
    pub single_scale: bool,
    pub screen: bool,
    pub det_size: Option<Size>,
}

impl ModelOptions {
    /// The names of the settings that are not at their defaults.
    pub fn names_in_use(self) -> impl Iterator<Item = &'static str> {
        let all = [
            ("pyramid", self.pyramid.is_some()),
            ("single_scale", self.single_scale),
            ("screen", self.screen),
            ("det_size", self.det_size.is_some()),
        ];
        all.into_iter()
            .filter_map(|(name, is_set)| is_set.then_some(name))
    }
}

/// Reads the bytes of a file of weights.
pub type ReadModel = fn(&[u8], ModelOptions) -> Result<Box<dyn FaceModel>, Cause>;

/// What the command and the jobs need to know of a kind of detector.
#[derive(Clone, Copy)]
pub struct ModelTraits {
    /// What `--help` says after the model's name.
    pub summary: &'static str,
    /// About the smallest face that it finds without upsampling, in pixels.
    pub smallest_face: u32,
    /// Whether it shrinks a large image by itself, so that the smallest face grows with the image.
    pub shrinks_images: bool,
    /// The threshold for hiding faces, if the model's scores run from 0 to 1 and a lower threshold
    /// than its default finds more faces.
    pub hiding_threshold: Option<f32>,
    /// The `min_face` of a second search for hiding faces, if that finds faces that the first has
    /// missed.
    pub hiding_min_face: Option<u32>,
}

/// All that is known of a kind of detector before it has weights.
pub struct ModelFamily {
    pub traits: ModelTraits,
    /// The threshold where none is given.
    pub threshold: f32,
    /// Whether a processor gives its makers' very boxes by default, and so stays in f32.
    pub is_exact: bool,
    /// The names of the [`ModelOptions`] that it takes.
    pub options: &'static [&'static str],
    /// The ending of its files, without the dot.
    pub file_ending: &'static str,
    /// Whether a file seems to be one of its own. This only glances at the file.
    pub recognizes: fn(&[u8]) -> bool,
    pub read: ReadModel,
    /// A graph of the published shape with arbitrary weights, for testing kernels where the real
    /// weights are missing.
    pub stand_in: fn() -> Graph,
}
