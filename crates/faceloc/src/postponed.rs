//! Lets the chips of several photos go through an encoder together on the CPU, which then reads its
//! weights once for all of them. A GPU gathers the chips of its callers by itself.

use faceloc_cpu::RgbBuffer;

use crate::details::{DescribedFace, Details};
use crate::detector::Detector;
use crate::detector_internals::DetectorInternals;
use crate::encoders::{DLIB, ONNX};
use crate::error::Error;
use crate::files::ImageFile;
use crate::picture::Picture;
use crate::recognizer::faces_in;
use crate::search::Search;

/// More faces than this gain nothing from running together.
pub const FACES_IN_A_BATCH: usize = 16;

/// The faces of one photo, with the chips that are yet to be encoded.
#[derive(Default)]
pub struct PostponedFaces {
    faces: Vec<DescribedFace>,
    /// Each of these two lists is empty, or has a chip for every face.
    for_embeddings: Vec<RgbBuffer>,
    for_encodings: Vec<RgbBuffer>,
}

impl PostponedFaces {
    /// Whether a detector's search for these details has chips that are worth postponing.
    pub fn are_worth_it(detector: &Detector, details: Details) -> bool {
        detector.has_chips(details) && detector.finder.network.is_on_cpu()
    }

    /// Does what [`Detector::describe_faces_in_file`] does, but only cuts the chips, unless the
    /// photo fills a batch by itself.
    pub fn find(
        detector: &Detector,
        file: &ImageFile,
        search: Search,
        details: Details,
    ) -> Result<Self, Error> {
        let mut postponed = Self::default();
        if detector.finder.plan(file.size(), search)?.is_none() {
            return Ok(postponed);
        }
        let picture = Picture::of_file(file, None);
        let faces = detector
            .find_boxes(
                std::slice::from_ref(&picture),
                search.for_details(details),
                false,
            )?
            .remove(0);
        if faces.len() >= FACES_IN_A_BATCH {
            postponed.faces = detector.add_details(&picture, faces, details)?;
            return Ok(postponed);
        }
        let recognizer = detector.recognizer();
        let placed = faces_in(&picture, &faces)?;
        if detector.encoder().is_some() {
            postponed.for_embeddings = recognizer.chip_pixels(&ONNX, &placed)?;
        }
        if details.encodings {
            postponed.for_encodings = recognizer.chip_pixels(&DLIB, &placed)?;
        }
        postponed.faces = detector.without_numbers(&picture, faces, details)?;
        Ok(postponed)
    }

    /// How many faces wait for an encoder.
    pub fn waiting(&self) -> usize {
        self.for_embeddings.len().max(self.for_encodings.len())
    }

    /// The finished faces of each of some photos.
    pub fn finish(detector: &Detector, photos: &[&Self]) -> Result<Vec<Vec<DescribedFace>>, Error> {
        let recognizer = detector.recognizer();
        let mut embeddings = Vec::new().into_iter();
        if photos.iter().any(|photo| !photo.for_embeddings.is_empty()) {
            let chips = photos.iter().flat_map(|photo| &photo.for_embeddings);
            embeddings = recognizer.embed_chips(chips)?.into_iter();
        }
        let mut encodings = Vec::new().into_iter();
        if photos.iter().any(|photo| !photo.for_encodings.is_empty()) {
            let chips = photos.iter().flat_map(|photo| &photo.for_encodings);
            encodings = recognizer.encode_chips(chips)?.into_iter();
        }

        let mut finished = Vec::with_capacity(photos.len());
        for photo in photos {
            let mut faces = photo.faces.clone();
            for described in faces.iter_mut().take(photo.for_embeddings.len()) {
                described.face.embedding = embeddings.next();
            }
            for described in faces.iter_mut().take(photo.for_encodings.len()) {
                described.encoding = encodings.next();
            }
            finished.push(faces);
        }
        Ok(finished)
    }
}
