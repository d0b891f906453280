//! What the command and the bindings ask of a detector beyond its public calls.

use faceloc_tensor::{Size, Stage};
use image::RgbImage;

use crate::comparison::Comparison;
use crate::details::Details;
use crate::detector::Detector;
use crate::encoders;
use crate::error::Error;
use crate::face::Face;
use crate::files::ImageFile;
use crate::picture::{Picture, pixels_of};
use crate::search::Search;
use crate::view::AsImage;

/// What a decoded image is taken to hold for each pixel: three colours, and perhaps alpha.
const IMAGE_BYTES_PER_PIXEL: usize = 4;

/// With a GPU, each network gets this many workers for each core.
const WORKERS_FOR_A_CORE: usize = 2;

/// More methods of a [`Detector`], which are no promise.
pub trait DetectorInternals {
    /// Whether this detector's faces have labels.
    fn has_labels(&self) -> bool;

    /// Whether this detector's faces have keypoints.
    fn has_keypoints(&self) -> bool;

    /// Whether a search for these details cuts chips for an encoder.
    fn has_chips(&self, details: Details) -> bool;

    /// How this detector's faces are compared: by their embeddings, or else by dlib's encodings.
    fn comparison(&self) -> Comparison;

    /// The faces in an image, without the work of their embeddings.
    fn boxes(&self, image: &dyn AsImage, search: Search) -> Result<Vec<Face>, Error>;

    /// How many pixels the search of a file covers once that is scaled. It refuses one that would
    /// be past the limits, and decodes nothing.
    fn searched_pixels(&self, file: &ImageFile, search: Search) -> Result<usize, Error>;

    /// Says in a sentence why the detector runs where it does. It fails if every tier that the
    /// settings allow has failed.
    fn why_this_backend(&self) -> Result<String, Error>;

    /// How many files to work on at once.
    fn workers(&self) -> usize;

    /// About how many bytes of the host's memory the search of a file takes.
    fn working_bytes(&self, file: &ImageFile, search: Search) -> usize;

    /// About how many bytes of the host's memory the search of a frame takes, given its width and
    /// height.
    fn frame_bytes(&self, dimensions: (u32, u32), search: Search) -> usize;

    /// Searches copies of one image together, and tells how long each stage of that takes.
    fn profile(&self, copies: &[&RgbImage]) -> Result<Vec<Stage>, Error>;
}

impl DetectorInternals for Detector {
    fn has_labels(&self) -> bool {
        self.finder.model.has_labels()
    }

    fn has_keypoints(&self) -> bool {
        self.finder.model.has_keypoints()
    }

    fn has_chips(&self, details: Details) -> bool {
        self.encoder().is_some() || details.encodings
    }

    fn comparison(&self) -> Comparison {
        match self.encoder() {
            Some(_) if !self.has_keypoints() => Comparison::OF_EMBEDDINGS_BY_LANDMARKS,
            Some(_) => encoders::ONNX.comparison,
            None => encoders::DLIB.comparison,
        }
    }

    fn boxes(&self, image: &dyn AsImage, search: Search) -> Result<Vec<Face>, Error> {
        let view = image.as_image()?;
        Ok(self
            .find_boxes(&[Picture::of_view(&view)?], search, false)?
            .concat())
    }

    fn searched_pixels(&self, file: &ImageFile, search: Search) -> Result<usize, Error> {
        let plan = self.finder.plan(file.size(), search)?;
        let turns = if search.rotations { 4 } else { 1 };
        let largest = plan.as_ref().and_then(|plan| plan.levels.first());
        Ok(largest.map_or(0, |level| turns * level.size.area()))
    }

    fn why_this_backend(&self) -> Result<String, Error> {
        self.finder.network.why_this_backend()
    }

    fn workers(&self) -> usize {
        let settings = self.settings();
        // The workers could all be decoding, so a limit on the threads holds for them too.
        if settings.threads != 0 || self.finder.network.is_on_cpu() {
            return settings.threads();
        }
        // With a GPU most workers wait for it, so more of them fill its batches better. An encoder
        // has batches of its own to fill.
        let networks = 1 + usize::from(self.recognizer().has_loaded_an_encoder());
        WORKERS_FOR_A_CORE * networks * settings.threads()
    }

    fn working_bytes(&self, file: &ImageFile, search: Search) -> usize {
        let searching_bytes = self.frame_bytes((file.width(), file.height()), search);
        searching_bytes.max(file.decoding_bytes())
    }

    fn frame_bytes(&self, (width, height): (u32, u32), search: Search) -> usize {
        let size = Size::new(width as usize, height as usize);
        let pixels_on_cpu = match self.finder.plan(size, search) {
            Ok(Some(plan)) if self.finder.network.is_on_cpu() => plan.levels[0].size.area(),
            _ => 0,
        };
        size.area() * IMAGE_BYTES_PER_PIXEL + pixels_on_cpu * self.finder.model.bytes_per_pixel()
    }

    fn profile(&self, copies: &[&RgbImage]) -> Result<Vec<Stage>, Error> {
        let images: Vec<_> = copies.iter().copied().map(pixels_of).collect();
        self.finder.profile(&images)
    }
}
