//! What the command and the bindings ask of a detector beyond its public calls.

use faceloc_tensor::{Size, Stage};
use image::RgbImage;

use crate::comparison::Comparison;
use crate::detector::Detector;
use crate::encoders;
use crate::error::Error;
use crate::face::Face;
use crate::files::ImageFile;
use crate::search::Search;
use crate::view::{AsImage, ImageView};

/// What a decoded image is taken to hold for each pixel: three colours, and perhaps alpha.
const IMAGE_BYTES_PER_PIXEL: usize = 4;

/// More methods of a [`Detector`], which are no promise.
pub trait DetectorInternals {
    /// Whether this detector's faces have labels.
    fn has_labels(&self) -> bool;

    /// Whether this detector's faces have keypoints.
    fn has_keypoints(&self) -> bool;

    /// How this detector's faces are compared: by their embeddings, or else by dlib's encodings.
    fn comparison(&self) -> Comparison;

    /// The faces in an image, without the work of their embeddings.
    fn boxes(&self, image: &RgbImage, search: Search) -> Result<Vec<Face>, Error>;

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

    fn comparison(&self) -> Comparison {
        match self.encoder() {
            Some(_) if !self.has_keypoints() => Comparison::OF_EMBEDDINGS_BY_LANDMARKS,
            Some(_) => encoders::ONNX.comparison,
            None => encoders::DLIB.comparison,
        }
    }

    fn boxes(&self, image: &RgbImage, search: Search) -> Result<Vec<Face>, Error> {
        Ok(self.find_boxes(&[image.as_image()?], search)?.concat())
    }

    fn workers(&self) -> usize {
        let settings = self.settings();
        // With a GPU most workers wait for it, so twice the cores fill its batches better. But they
        // could all be decoding, so a limit on the threads holds for them too.
        let has_no_limit = settings.threads == 0;
        if has_no_limit && !self.finder.network.is_on_cpu() {
            2 * settings.threads()
        } else {
            settings.threads()
        }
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
        let views: Vec<ImageView<'_>> = copies
            .iter()
            .map(AsImage::as_image)
            .collect::<Result<_, _>>()?;
        let images: Vec<_> = views.iter().map(ImageView::pixels).collect();
        self.finder.profile(&images)
    }
}
