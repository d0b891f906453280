//! At which scales and angles an image is searched, and which of its faces are kept.

use faceloc_tensor::Size;

use crate::details::Details;
use crate::face::Face;
use crate::models::{FaceModel, Scale, Zoom};

/// How to search an image. A plain number converts to [`Search::upsample`].
///
/// ```
/// let scans = faceloc::Search::min_face(200).rotations(true);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Search {
    upsample: u32,
    min_face: Option<u32>,
    pub(crate) rotations: bool,
    pub(crate) larger_than: Option<u32>,
    pub(crate) max_faces: Option<usize>,
    pub(crate) is_for_encoder: bool,
}

impl Search {
    /// Doubles the image this many times first, as dlib does. With 0, the CNN finds faces from
    /// about 80 pixels up, and YuNet from about 10. SCRFD starts from the image as it fits into its
    /// canvas, and adds a search at that scale doubled.
    pub fn upsample(times: u32) -> Self {
        Self {
            upsample: times,
            ..Self::default()
        }
    }

    /// Scales the image so that faces of this many pixels across, and larger ones, are found.
    /// Smaller faces may still appear.
    ///
    /// For the CNN the image is upsampled below 80 pixels, and shrunk from 96 on. Shrinking is
    /// faster, and the boxes are then close to dlib's but no longer the same. For YuNet the image
    /// is upsampled below 10 pixels, and shrunk above 32. SCRFD adds a search at YuNet's scale,
    /// where that is larger than the one at which the image fits into its canvas.
    pub fn min_face(pixels: u32) -> Self {
        Self {
            min_face: Some(pixels.max(1)),
            ..Self::default()
        }
    }

    /// Also tries the three quarter turns, for scans that lie on their side. It takes four times as
    /// long.
    #[must_use]
    pub fn rotations(self, rotations: bool) -> Self {
        Self { rotations, ..self }
    }

    /// Keeps only the faces of which each side has more pixels than this.
    #[must_use]
    pub fn larger_than(mut self, pixels: u32) -> Self {
        self.larger_than = Some(pixels);
        self
    }

    /// Keeps only this many faces of each image: the best of those that are large enough.
    #[must_use]
    pub fn max_faces(mut self, faces: usize) -> Self {
        self.max_faces = Some(faces);
        self
    }

    /// Says that the faces will go to an encoder. A processor then searches in f32 unless bf16 was
    /// asked for, since a box that moves by a pixel changes its encoding. Calls that encode the
    /// faces themselves do this anyway.
    #[must_use]
    pub fn for_encoder(mut self) -> Self {
        self.is_for_encoder = true;
        self
    }

    /// The search for faces that get these details.
    #[must_use]
    pub fn for_details(self, details: Details) -> Self {
        if details.encodings {
            self.for_encoder()
        } else {
            self
        }
    }

    /// Drops the faces that are not to be kept. `faces` has the best first.
    pub(crate) fn select(self, mut faces: Vec<Face>) -> Vec<Face> {
        if let Some(pixels) = self.larger_than {
            faces.retain(|face| face.shorter_side() > pixels);
        }
        if let Some(most) = self.max_faces {
            faces.truncate(most);
        }
        faces
    }

    pub(crate) fn zoom(self) -> Zoom {
        self.min_face
            .map_or(Zoom::Upsample(self.upsample), Zoom::MinFace)
    }

    /// The size that an image is shrunk to, and how often it is then upsampled. Canvases are drawn
    /// from the image as it is.
    pub(crate) fn scale(self, model: &dyn FaceModel, image: Size) -> Scale {
        match self.zoom() {
            Zoom::MinFace(pixels) => model.scale(image, pixels),
            Zoom::Upsample(_) if model.on_canvases().is_some() => Scale::as_it_is(image),
            Zoom::Upsample(times) => Scale {
                size: image,
                upsample: times as usize,
            },
        }
    }
}

impl From<u32> for Search {
    fn from(upsample: u32) -> Self {
        Self::upsample(upsample)
    }
}
