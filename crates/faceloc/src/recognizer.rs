//! The public calls for faces that have been found: their landmarks, chips and encodings.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use faceloc_cpu::Isa;
use faceloc_tensor::Pixels;
use image::RgbImage;

use crate::align::{self, Jitter, Picture};
use crate::details::Details;
use crate::encoder::Encoder;
use crate::face_box::Frame;
use crate::landmarks::Predictor;
use crate::once::Once;
use crate::runtime::{OpenCards, Request};
use crate::settings::Settings;
use crate::spread::Spread;
use crate::weights::{self, Role};
use crate::{AsBox, AsImage, Backend, Device, Encoding, Error, ImageView, Landmarks, cancel};

/// Chips that are held at a time, which is 17 MB.
const CHIPS_AT_ONCE: usize = 256;

const MOST_JITTERS: u32 = 100_000;

/// How a face is laid before the encoder. The default is face_recognition's: by 5 points, and once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Alignment {
    landmarks: Landmarks,
    jitters: u32,
}

impl Alignment {
    /// The points that the face is turned and scaled by.
    pub fn landmarks(self, landmarks: Landmarks) -> Self {
        Self { landmarks, ..self }
    }

    /// Above 1, an encoding is the mean of so many slightly shifted, turned and mirrored copies, and takes that many
    /// times as long. Every face gets the same changes: those of the first face in a process of dlib's.
    pub fn jitters(self, jitters: u32) -> Self {
        Self { jitters, ..self }
    }
}

/// dlib's landmarks and encodings for faces whose boxes are known. One recognizer can serve any number of threads.
///
/// Each of its three models is loaded, and downloaded if need be, by the first call that needs it. As in
/// face_recognition, a box may be empty or reach outside the image, which counts as black there.
///
/// ```no_run
/// use faceloc::{Alignment, Detector, Model};
///
/// let image = faceloc::load_image("photo.jpg")?;
/// let detector = Detector::builder().model(Model::Yunet).threads(2).build()?;
/// let faces = detector.face_locations(&image, 0)?;
/// let encodings = detector.recognizer().face_encodings(&image, &faces, Alignment::default().jitters(10))?;
/// # Ok::<(), faceloc::Error>(())
/// ```
pub struct Recognizer {
    settings: Settings,
    isa: Isa,
    spread: Spread,
    small: Once<Predictor>,
    large: Once<Predictor>,
    encoder: Once<Encoder>,
    /// A detector's card, whose budget of memory the encoder shares.
    cards: OpenCards,
}

impl std::fmt::Debug for Recognizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recognizer").finish_non_exhaustive()
    }
}

/// A box, and the image that it is in.
type Subject<'a> = (Pixels<'a>, Frame);

impl Recognizer {
    /// The points of each face as `[x, y]`, in dlib's order. They are not clipped to the image.
    pub fn face_landmarks(
        &self,
        image: &(impl AsImage + ?Sized),
        faces: &[impl AsBox],
        landmarks: Landmarks,
    ) -> Result<Vec<Vec<[i32; 2]>>, Error> {
        let view = self.view(image)?;
        self.points(&subjects(&view, faces)?, landmarks)
    }

    /// Each face as the encoder sees it: upright, and 150×150 with a quarter of the face's size on each side.
    pub fn face_chips(
        &self,
        image: &(impl AsImage + ?Sized),
        faces: &[impl AsBox],
        landmarks: Landmarks,
    ) -> Result<Vec<RgbImage>, Error> {
        let view = self.view(image)?;
        let side = align::SIDE as u32;
        let as_image = |chip: Picture| {
            RgbImage::from_raw(side, side, chip.bytes).expect("a chip has this size")
        };
        Ok(self
            .chips(&subjects(&view, faces)?, landmarks)?
            .into_iter()
            .map(as_image)
            .collect())
    }

    /// The encoding of each face.
    pub fn face_encodings(
        &self,
        image: &(impl AsImage + ?Sized),
        faces: &[impl AsBox],
        alignment: Alignment,
    ) -> Result<Vec<Encoding>, Error> {
        Ok(self
            .batch_face_encodings(&[image], &[faces], alignment)?
            .concat())
    }

    /// The encodings of each image's faces. This is faster than a call for each image, and gives the same numbers.
    pub fn batch_face_encodings<B: AsBox>(
        &self,
        images: &[impl AsImage],
        faces: &[impl AsRef<[B]>],
        alignment: Alignment,
    ) -> Result<Vec<Vec<Encoding>>, Error> {
        if images.len() != faces.len() {
            let images = images.len();
            let lists = faces.len();
            return Err(Error::InvalidInput(format!(
                "there are {images} images, and {lists} lists of faces"
            )));
        }
        let views: Vec<ImageView<'_>> = images
            .iter()
            .map(|image| self.view(image))
            .collect::<Result<_, _>>()?;
        let mut all = Vec::new();
        for (view, faces) in views.iter().zip(faces) {
            all.extend(subjects(view, faces.as_ref())?);
        }
        let mut encodings = self.encodings(&all, alignment)?.into_iter();
        Ok(faces
            .iter()
            .map(|faces| encodings.by_ref().take(faces.as_ref().len()).collect())
            .collect())
    }

    /// What the encoder runs on. This loads it. Landmarks and chips are always made on the CPU.
    pub fn backend(&self) -> Result<Backend, Error> {
        Ok(self.encoder()?.backend())
    }

    fn encodings(
        &self,
        faces: &[Subject<'_>],
        alignment: Alignment,
    ) -> Result<Vec<Encoding>, Error> {
        let Alignment { landmarks, jitters } = alignment;
        if jitters > MOST_JITTERS {
            return Err(Error::InvalidInput(format!(
                "{jitters} jitters are more than the limit of {MOST_JITTERS}"
            )));
        }
        let jitters = if jitters > 1 {
            Jitter::sequence(jitters as usize)
        } else {
            Vec::new()
        };
        let mut encodings = Vec::with_capacity(faces.len());
        for faces in faces.chunks(CHIPS_AT_ONCE) {
            let chips = self.chips(faces, landmarks)?;
            if jitters.is_empty() {
                encodings.extend(self.encode(&chips)?.into_iter().map(Encoding::from));
                continue;
            }
            for chip in &chips {
                encodings.push(self.mean_encoding(chip, &jitters)?);
            }
        }
        Ok(encodings)
    }

    fn mean_encoding(&self, chip: &Picture, jitters: &[Jitter]) -> Result<Encoding, Error> {
        let mut sums = [0.0; 128];
        for part in jitters.chunks(CHIPS_AT_ONCE) {
            let copies = self.for_each(part, |jitter| jitter.apply(chip))?;
            for numbers in self.encode(&copies)? {
                sums.iter_mut()
                    .zip(numbers)
                    .for_each(|(sum, number)| *sum += f64::from(number));
            }
        }
        Ok(sums.map(|sum| (sum / jitters.len() as f64) as f32).into())
    }

    fn encode(&self, chips: &[Picture]) -> Result<Vec<[f32; 128]>, Error> {
        self.encoder()?
            .encode(&chips.iter().map(Picture::pixels).collect::<Vec<_>>())
    }

    fn encoder(&self) -> Result<&Encoder, Error> {
        self.encoder.get_or_make(|| {
            let (path, bytes) = weights::set_for(Role::Encoder).obtain(&self.settings)?;
            Encoder::new(bytes, &path, &self.settings, self.cards.clone())
        })
    }

    pub(crate) fn on_cards(settings: &Settings, cards: OpenCards) -> Self {
        let (settings, spread) = (settings.clone(), Spread::new(settings.threads()));
        let isa = Request::on(Device::Cpu, &settings).isa();
        Self {
            settings,
            isa,
            spread,
            small: Once::new(),
            large: Once::new(),
            encoder: Once::new(),
            cards,
        }
    }

    /// Refuses an image past the limit before a copy of it is made.
    fn view<'a>(&self, image: &'a (impl AsImage + ?Sized)) -> Result<ImageView<'a>, Error> {
        let limit = self.settings.max_pixels();
        let (width, height) = image.size_hint().unwrap_or_default();
        if (width as u64).saturating_mul(height as u64) > limit {
            let fix = "raise max_pixels (--max-pixels)";
            return Err(Error::TooLarge(format!(
                "{width}×{height} pixels is past the limit of {limit} pixels; {fix}"
            )));
        }
        image.as_image()
    }

    fn points(
        &self,
        faces: &[Subject<'_>],
        landmarks: Landmarks,
    ) -> Result<Vec<Vec<[i32; 2]>>, Error> {
        if faces.is_empty() {
            return Ok(Vec::new());
        }
        let predictor = self.predictor(landmarks)?;
        self.for_each(faces, |&(image, face)| {
            Ok(predictor.predict(self.isa, image, face))
        })
    }

    fn chips(&self, faces: &[Subject<'_>], landmarks: Landmarks) -> Result<Vec<Picture>, Error> {
        if faces.is_empty() {
            return Ok(Vec::new());
        }
        let predictor = self.predictor(landmarks)?;
        self.for_each(faces, |&(image, face)| {
            align::chip(image, &predictor.predict(self.isa, image, face))
        })
    }

    /// `work` of each piece, on several threads. Only the caller's learns of an interruption, and it stops the others.
    fn for_each<P: Sync, T: Send>(
        &self,
        pieces: &[P],
        work: impl Fn(&P) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let is_interrupted = AtomicBool::new(false);
        let results = self.spread.map(pieces, |piece| {
            if is_interrupted.load(Relaxed) || cancel::check().is_err() {
                is_interrupted.store(true, Relaxed);
                return Err(Error::Cancelled);
            }
            work(piece)
        });
        results.into_iter().collect()
    }

    fn predictor(&self, landmarks: Landmarks) -> Result<&Predictor, Error> {
        let predictor = match landmarks {
            Landmarks::Small => &self.small,
            Landmarks::Large => &self.large,
        };
        predictor.get_or_make(|| weights::load_predictor(landmarks, &self.settings))
    }
}

impl Recognizer {
    /// Makes a recognizer with the device, kernels, threads and limits in `settings`. No weights are
    /// loaded yet.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        Request::new(settings)?;
        Ok(Self::on_cards(settings, OpenCards::default()))
    }

    /// Loads the models that `details` need, downloading them if need be. Call it when a program
    /// starts, so that its first face is not slow and a missing file is reported at once.
    pub fn prepare(&self, details: Details) -> Result<(), Error> {
        for landmarks in details.predictors() {
            self.predictor(landmarks)?;
        }
        if details.encodings {
            self.encoder()?;
        }
        Ok(())
    }
}

fn subjects<'a>(view: &'a ImageView<'_>, faces: &[impl AsBox]) -> Result<Vec<Subject<'a>>, Error> {
    let image = view.pixels();
    let mut subjects = Vec::with_capacity(faces.len());
    for face in faces {
        check_order(face.as_box().edges)?;
        subjects.push((image, Frame::of(face)?));
    }
    Ok(subjects)
}

/// Refuses a box that is mirrored, which is what the `x1, y1, x2, y2` of other detectors become. One that is reversed
/// both ways is a face upside down, as it is for dlib.
fn check_order(edges: [i64; 4]) -> Result<(), Error> {
    let [top, right, bottom, left] = edges;
    if (right < left && top < bottom) || (bottom < top && left < right) {
        return Err(Error::InvalidInput(format!(
            "the box with top {top}, right {right}, bottom {bottom} and left {left} is inside out; another \
             detector's (x1, y1, x2, y2) has top y1, right x2, bottom y2 and left x1"
        )));
    }
    Ok(())
}
