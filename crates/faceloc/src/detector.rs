//! The detector's public calls.

use std::sync::Arc;

use faceloc_tensor::Size;

use crate::details::Details;
use crate::encoder_files::{EncoderFile, PreparedEncoder};
use crate::encoder_id::EncoderId;
use crate::error::Error;
use crate::face::Face;
use crate::files::ImageFile;
use crate::finder::{Finder, SearchedImage};
use crate::limits::Limits;
use crate::loading;
use crate::models::{Model, Scale};
use crate::names::Landmarks;
use crate::picture::{Picture, pixels_of};
use crate::recognizer::{Recognizer, faces_in_all};
use crate::runtime::{Backend, Devices, Network};
use crate::screen::Screen;
use crate::search::Search;
use crate::settings::Settings;
use crate::side_by_side::side_by_side;
use crate::view::{AsImage, ImageView};

/// YuNet's default threshold beside an ONNX encoder. Its own default loses many faces in profile,
/// which such an encoder can still recognise.
const YUNET_THRESHOLD_FOR_EMBEDDINGS: f32 = 0.6;

/// The threshold that is in force for a kind of detector with these settings.
pub(crate) fn threshold_for(model: Model, settings: &Settings) -> f32 {
    settings.threshold.unwrap_or(match model {
        Model::Yunet if settings.has_onnx_encoder() => YUNET_THRESHOLD_FOR_EMBEDDINGS,
        model => model.family().threshold,
    })
}

/// A model on a device. One detector can serve any number of threads.
///
/// ```no_run
/// use faceloc::{Detector, Device};
///
/// let detector = Detector::builder().device(Device::Auto).threshold(0.5).build()?;
/// println!("running on {}", detector.backend());
/// let faces = detector.face_locations(&faceloc::load_image("photo.jpg")?, 1)?;
/// # Ok::<(), faceloc::Error>(())
/// ```
pub struct Detector {
    pub(crate) finder: Finder,
    recognizer: Recognizer,
    /// The settings as they were given, but with the model and the threshold that are in force.
    settings: Settings,
    weights_sha256: String,
    encoder: Option<EncoderId>,
}

impl std::fmt::Debug for Detector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Detector")
            .field("backend", &self.backend())
            .field("threshold", &self.finder.threshold)
            .finish_non_exhaustive()
    }
}

impl Detector {
    /// What runs now, and why the faster ones do not. It changes if a GPU fails in mid-run.
    pub fn backend(&self) -> Backend {
        self.finder.network.describe()
    }

    /// Landmarks and encodings with this detector's device, threads and GPU memory.
    pub fn recognizer(&self) -> &Recognizer {
        &self.recognizer
    }

    /// The encoder that gives each face its [embedding](Face::embedding), if there is one.
    pub fn encoder(&self) -> Option<&EncoderId> {
        self.encoder.as_ref()
    }

    /// The faces in an image, best first. `search` is the number of upsamplings, or a [`Search`].
    pub fn face_locations(
        &self,
        image: &(impl AsImage + ?Sized),
        search: impl Into<Search>,
    ) -> Result<Vec<Face>, Error> {
        Ok(self.batch_face_locations(&[image], search)?.concat())
    }

    /// The faces in each image, in order. There may be any number of images, in any mix of sizes.
    /// On a GPU this is faster than a call for each.
    ///
    /// ```no_run
    /// let detector = faceloc::Detector::builder().build()?;
    /// let paths = ["beach.jpg", "party.png"];
    /// let images = [faceloc::load_image(paths[0])?, faceloc::load_image(paths[1])?];
    /// for (path, faces) in paths.iter().zip(detector.batch_face_locations(&images, 1)?) {
    ///     println!("{path} has {} faces", faces.len());
    /// }
    /// # Ok::<(), faceloc::Error>(())
    /// ```
    pub fn batch_face_locations(
        &self,
        images: &[impl AsImage],
        search: impl Into<Search>,
    ) -> Result<Vec<Vec<Face>>, Error> {
        let search = search.into();
        let views = self.views(images, search)?;
        let pictures = Picture::of_views(&views)?;
        let mut found = self.find_boxes(&pictures, search, self.encoder.is_some())?;
        self.add_embeddings(&pictures, &mut found)?;
        Ok(found)
    }

    /// Gives each picture's faces their embeddings, if this detector has an encoder.
    pub(crate) fn add_embeddings(
        &self,
        pictures: &[Picture<'_>],
        found: &mut [Vec<Face>],
    ) -> Result<(), Error> {
        if self.encoder.is_none() {
            return Ok(());
        }
        let embeddings = self
            .recognizer
            .embeddings(&faces_in_all(pictures, found)?)?;
        for (face, embedding) in found.iter_mut().flatten().zip(embeddings) {
            face.embedding = Some(embedding);
        }
        Ok(())
    }

    /// Refuses an image past the limits before a copy of it is made.
    pub(crate) fn views<'a>(
        &self,
        images: &'a [impl AsImage],
        search: Search,
    ) -> Result<Vec<ImageView<'a>>, Error> {
        for (width, height) in images.iter().filter_map(AsImage::size_hint) {
            let size = Size::new(width, height);
            // A search that shrinks an image still reads all of it.
            let upsample = search.scale(&*self.finder.model, size).upsample;
            self.finder.limits.check(Scale { size, upsample })?;
        }
        images.iter().map(AsImage::as_image).collect()
    }

    /// The faces of each picture, without their embeddings. If the caller `keeps` the pictures for
    /// their chips, they stay on the device where there is room.
    pub(crate) fn find_boxes(
        &self,
        pictures: &[Picture<'_>],
        search: Search,
        keeps: bool,
    ) -> Result<Vec<Vec<Face>>, Error> {
        let found = match self.finder.find_in_place(pictures, search, keeps)? {
            Some(found) => found,
            None => self.find_on_host(pictures, search)?,
        };
        Ok(found
            .into_iter()
            .map(|faces| search.select(faces))
            .collect())
    }

    fn find_on_host(
        &self,
        pictures: &[Picture<'_>],
        search: Search,
    ) -> Result<Vec<Vec<Face>>, Error> {
        // An encoder needs all the pixels anyway, so beside one a file is decoded whole.
        if let [picture] = pictures
            && let Some(file) = picture.coded()
            && self.encoder.is_none()
        {
            return self.find_in_reduced(picture, file, search);
        }
        let mut searched = Vec::with_capacity(pictures.len());
        for picture in pictures {
            searched.push(SearchedImage {
                pixels: picture.pixels()?,
                full_size: picture.size(),
            });
        }
        self.finder.find(&searched, search)
    }

    /// Decodes a picture's file no larger than its search needs.
    fn find_in_reduced(
        &self,
        picture: &Picture<'_>,
        file: &ImageFile,
        search: Search,
    ) -> Result<Vec<Vec<Face>>, Error> {
        let Some(plan) = self.finder.plan(file.size(), search)? else {
            return Ok(vec![Vec::new()]);
        };
        let image = file.decode_at_least(plan.sizes[0])?;
        let searched = SearchedImage {
            pixels: pixels_of(&image),
            full_size: file.size(),
        };
        let found = self.finder.find(&[searched], search)?;
        if searched.pixels.size() == file.size() {
            picture.note_decoded(image);
        }
        Ok(found)
    }

    /// The faces in a file, in the pixels of its upright image.
    ///
    /// This can be faster than decoding first: [`Search::min_face`] decodes a JPEG at a reduced
    /// size, and a GPU decodes and turns a baseline JPEG itself. With an
    /// [encoder](Self::encoder), it also cuts the chips from that image.
    pub fn face_locations_in_file(
        &self,
        file: &ImageFile,
        search: impl Into<Search>,
    ) -> Result<Vec<Face>, Error> {
        let described = self.describe_faces_in_file(file, search, Details::default())?;
        Ok(described.into_iter().map(|found| found.face).collect())
    }
}

impl Detector {
    /// Makes a detector from `settings`. This loads the weights, downloading them if need be, and
    /// chooses and tests the kernels.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Self::on_devices(settings, None)
    }

    /// Makes a detector that borrows the `shared` devices, or else opens its own.
    pub(crate) fn on_devices(
        settings: &Settings,
        shared: Option<Arc<Devices>>,
    ) -> Result<Self, Error> {
        settings.check()?;
        let request = settings.request()?;
        let weights = loading::load(settings)?;
        let threshold = threshold_for(weights.kind, settings);
        let devices = shared.unwrap_or_else(|| Devices::new(request, settings.trial_file()));
        let mut own_request = request.for_detector(weights.kind, settings.has_encoder());
        if settings.screen {
            own_request = own_request.for_screening();
        }
        let start_detector = || Network::new(weights.model.graph().clone(), own_request, &devices);
        let (prepared_encoder, network) = if settings.has_onnx_encoder() {
            // Reading and packing the encoder take about as long as a GPU's context takes to start.
            let file = EncoderFile::open(settings)?;
            let prepare = || PreparedEncoder::new(&file, request, &devices);
            let (prepared, network) = side_by_side(prepare, start_detector);
            (Some(prepared?), network?)
        } else {
            (None, start_detector()?)
        };
        let finder = Finder {
            screen: Screen::new(settings, &network, devices.cpu(), threshold)?,
            network,
            model: weights.model,
            limits: Limits {
                max_pixels: settings.max_pixels(),
            },
            threshold,
            cpu: devices.cpu().clone(),
        };
        let settings = Settings {
            model: Some(weights.kind),
            threshold: Some(threshold),
            ..settings.clone()
        };
        let recognizer = Recognizer::on_devices(&settings, devices);
        let mut encoder = None;
        if let Some(prepared) = prepared_encoder {
            encoder = Some(recognizer.start_encoder(prepared)?.clone());
            if !finder.model.has_keypoints() {
                recognizer.prepare(Details::default().landmarks(Landmarks::Small))?;
            }
        }
        Ok(Self {
            encoder,
            finder,
            recognizer,
            settings,
            weights_sha256: weights.sha256,
        })
    }

    /// The settings as they were given, but with the model and the threshold that are in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The SHA-256 of the weights, in hexadecimal. Store it with results to know what made them.
    pub fn weights_sha256(&self) -> &str {
        &self.weights_sha256
    }
}
