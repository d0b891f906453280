//! A recognizer's calls for dlib's landmarks, chips and encodings.

use faceloc_cpu::RgbBuffer;
use image::RgbImage;

use super::Recognizer;
use super::chips::CHIPS_AT_ONCE;
use super::faces::{FaceInPicture, by_picture, faces_in, faces_in_all};
use crate::align::Jitter;
use crate::encoders::DLIB;
use crate::encoding::Encoding;
use crate::error::Error;
use crate::face_box::AsBox;
use crate::names::Landmarks;
use crate::picture::Picture;
use crate::sampling::into_image;
use crate::view::AsImage;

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

    /// Above 1, an encoding is the mean of so many slightly shifted, turned and mirrored copies,
    /// and takes that many times as long. Every face gets the same changes: those of the first face
    /// in a process of dlib's.
    pub fn jitters(self, jitters: u32) -> Self {
        Self { jitters, ..self }
    }
}

impl Recognizer {
    /// The points of each face as `[x, y]`, in dlib's order. They are not clipped to the image.
    pub fn face_landmarks(
        &self,
        image: &(impl AsImage + ?Sized),
        faces: &[impl AsBox],
        landmarks: Landmarks,
    ) -> Result<Vec<Vec<[i32; 2]>>, Error> {
        let view = self.view(image)?;
        self.points(&faces_in(&Picture::of_view(&view)?, faces)?, landmarks)
    }

    /// Each face as dlib's encoder sees it: upright, and 150×150 with a quarter of the face's size
    /// on each side.
    pub fn face_chips(
        &self,
        image: &(impl AsImage + ?Sized),
        faces: &[impl AsBox],
        landmarks: Landmarks,
    ) -> Result<Vec<RgbImage>, Error> {
        let view = self.view(image)?;
        let picture = Picture::of_view(&view)?;
        let chips = self.chips(&DLIB, &faces_in(&picture, faces)?, landmarks)?;
        let chips = self.cut_on_host(&chips, DLIB.chip)?;
        Ok(chips.into_iter().map(into_image).collect())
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

    /// The encodings of each image's faces. This is faster than a call for each image, and gives
    /// the same numbers.
    pub fn batch_face_encodings<B: AsBox>(
        &self,
        images: &[impl AsImage],
        faces: &[impl AsRef<[B]>],
        alignment: Alignment,
    ) -> Result<Vec<Vec<Encoding>>, Error> {
        let views = self.views(images)?;
        let pictures = Picture::of_views(&views)?;
        let all = self.encodings(&faces_in_all(&pictures, faces)?, alignment)?;
        Ok(by_picture(faces, all))
    }

    pub(crate) fn encodings(
        &self,
        faces: &[FaceInPicture<'_>],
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
            let chips = self.chips(&DLIB, faces, landmarks)?;
            if jitters.is_empty() {
                let all = self.encode(self.dlib_encoder()?, &chips)?;
                encodings.extend(all.iter().map(|numbers| as_encoding(numbers)));
                continue;
            }
            for chip in &self.cut_on_host(&chips, DLIB.chip)? {
                encodings.push(self.mean_encoding(chip, &jitters)?);
            }
        }
        Ok(encodings)
    }

    fn mean_encoding(&self, chip: &RgbBuffer, jitters: &[Jitter]) -> Result<Encoding, Error> {
        let mut sums = [0.0; 128];
        for part in jitters.chunks(CHIPS_AT_ONCE) {
            let copies = self.spread(part, |jitter| jitter.apply(chip))?;
            for numbers in self
                .dlib_encoder()?
                .run(copies.iter().map(RgbBuffer::pixels))?
            {
                for (sum, number) in sums.iter_mut().zip(numbers) {
                    *sum += f64::from(number);
                }
            }
        }
        Ok(sums.map(|sum| (sum / jitters.len() as f64) as f32).into())
    }

    /// The encodings of chips that have been cut on the host.
    pub(crate) fn encode_chips<'a>(
        &self,
        chips: impl Iterator<Item = &'a RgbBuffer>,
    ) -> Result<Vec<Encoding>, Error> {
        let all = self.dlib_encoder()?.run(chips.map(RgbBuffer::pixels))?;
        Ok(all.iter().map(|numbers| as_encoding(numbers)).collect())
    }
}

fn as_encoding(numbers: &[f32]) -> Encoding {
    std::array::from_fn::<f32, 128, _>(|index| numbers[index]).into()
}
