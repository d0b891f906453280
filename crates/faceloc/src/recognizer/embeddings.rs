//! A recognizer's calls for the embeddings of an ONNX encoder.

use faceloc_cpu::RgbBuffer;
use faceloc_tensor::{Cut, Size, Warp};
use image::RgbImage;

use super::Recognizer;
use super::chips::{CHIPS_AT_ONCE, Chip};
use super::faces::{FaceInPicture, by_picture, faces_in, faces_in_all};
use crate::align;
use crate::embedding::Embedding;
use crate::encoder_id::EncoderId;
use crate::encoders::ONNX;
use crate::error::Error;
use crate::face_box::AsBox;
use crate::names::Landmarks;
use crate::picture::Picture;
use crate::sampling::into_image;
use crate::view::AsImage;

/// These calls use the ONNX encoder that the settings name, or SFace if they name no encoder.
impl Recognizer {
    /// The encoder that gives the embeddings. This loads it.
    pub fn encoder(&self) -> Result<&EncoderId, Error> {
        Ok(&self.onnx_encoder()?.id)
    }

    /// How many numbers an embedding has. This loads the encoder.
    pub fn embedding_len(&self) -> Result<usize, Error> {
        Ok(self.onnx_encoder()?.loaded.numbers)
    }

    /// The embedding of each face.
    ///
    /// A face is aligned by its keypoints. One that has none, such as the CNN's, is aligned by
    /// dlib's 5 landmarks, which is about as good from the front and worse in profile.
    pub fn face_embeddings(
        &self,
        image: &(impl AsImage + ?Sized),
        faces: &[impl AsBox],
    ) -> Result<Vec<Embedding>, Error> {
        let view = self.view(image)?;
        self.embeddings(&faces_in(&Picture::of_view(&view)?, faces)?)
    }

    /// The embeddings of each image's faces. This is faster than a call for each image.
    pub fn batch_face_embeddings<B: AsBox>(
        &self,
        images: &[impl AsImage],
        faces: &[impl AsRef<[B]>],
    ) -> Result<Vec<Vec<Embedding>>, Error> {
        let views = self.views(images)?;
        let pictures = Picture::of_views(&views)?;
        let all = self.embeddings(&faces_in_all(&pictures, faces)?)?;
        Ok(by_picture(faces, all))
    }

    /// The embedding of each face whose five [keypoints](crate::Face::keypoints) are known.
    pub fn keypoint_embeddings(
        &self,
        image: &(impl AsImage + ?Sized),
        keypoints: &[[[f32; 2]; 5]],
    ) -> Result<Vec<Embedding>, Error> {
        let view = self.view(image)?;
        let picture = Picture::of_view(&view)?;
        self.embed_in_parts(keypoints, |part| self.embed(&chips_at(&picture, part)?))
    }

    /// Each face as an ONNX encoder sees it: upright, and 112×112. These are the chips of OpenCV's
    /// `alignCrop` and of InsightFace's `norm_crop`. No encoder is loaded for them.
    pub fn keypoint_chips(
        &self,
        image: &(impl AsImage + ?Sized),
        keypoints: &[[[f32; 2]; 5]],
    ) -> Result<Vec<RgbImage>, Error> {
        let view = self.view(image)?;
        let picture = Picture::of_view(&view)?;
        let chips = self.cut_on_host(&chips_at(&picture, keypoints)?, ONNX.chip)?;
        Ok(chips.into_iter().map(into_image).collect())
    }

    /// The embeddings of faces that are aligned already, each in an image of 112×112 pixels.
    pub fn chip_embeddings(&self, chips: &[impl AsImage]) -> Result<Vec<Embedding>, Error> {
        self.embed_in_parts(chips, |part| {
            let views = self.views(part)?;
            let pictures = Picture::of_views(&views)?;
            let chips: Result<Vec<_>, _> = pictures.iter().map(whole_chip).collect();
            self.embed(&chips?)
        })
    }

    pub(crate) fn embeddings(&self, faces: &[FaceInPicture<'_>]) -> Result<Vec<Embedding>, Error> {
        self.embed_in_parts(faces, |part| {
            self.embed(&self.chips(&ONNX, part, Landmarks::Small)?)
        })
    }

    /// Calls `embed` with only so many of the `faces` at a time that their chips can be held.
    fn embed_in_parts<F>(
        &self,
        faces: &[F],
        embed: impl Fn(&[F]) -> Result<Vec<Embedding>, Error>,
    ) -> Result<Vec<Embedding>, Error> {
        let mut embeddings = Vec::with_capacity(faces.len());
        for part in faces.chunks(CHIPS_AT_ONCE) {
            embeddings.extend(embed(part)?);
        }
        Ok(embeddings)
    }

    fn embed(&self, chips: &[Chip<'_>]) -> Result<Vec<Embedding>, Error> {
        self.as_embeddings(&self.encode(&self.onnx_encoder()?.loaded, chips)?)
    }

    /// The embeddings of chips that have been cut on the host.
    pub(crate) fn embed_chips<'a>(
        &self,
        chips: impl Iterator<Item = &'a RgbBuffer>,
    ) -> Result<Vec<Embedding>, Error> {
        self.as_embeddings(
            &self
                .onnx_encoder()?
                .loaded
                .run(chips.map(RgbBuffer::pixels))?,
        )
    }

    fn as_embeddings(&self, all: &[Vec<f32>]) -> Result<Vec<Embedding>, Error> {
        let id = self.encoder()?;
        all.iter()
            .map(|numbers| Embedding::new(id.clone(), numbers))
            .collect()
    }
}

fn chips_at<'a>(
    picture: &'a Picture<'a>,
    keypoints: &[[[f32; 2]; 5]],
) -> Result<Vec<Chip<'a>>, Error> {
    let chip = |points| {
        let cut = align::keypoints::chip(points)?;
        Ok(Chip { picture, cut })
    };
    keypoints.iter().map(chip).collect()
}

/// The chip that is all of a picture, unless that has another size than a chip.
fn whole_chip<'a>(picture: &'a Picture<'a>) -> Result<Chip<'a>, Error> {
    let Size { width, height } = picture.size();
    if picture.size() != ONNX.chip {
        let side = align::keypoints::SIDE;
        return Err(Error::InvalidInput(format!(
            "a chip has to have {side}×{side} pixels, and this one has {width}×{height}"
        )));
    }
    let cut = Cut::Warp(Warp::IDENTITY);
    Ok(Chip { picture, cut })
}
