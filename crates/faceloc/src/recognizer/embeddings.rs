//! A recognizer's calls for the embeddings of an ONNX encoder.

use faceloc_cpu::RgbBuffer;
use faceloc_tensor::{Pixels, Size};
use image::RgbImage;

use super::{CHIPS_AT_ONCE, FaceInImage, Recognizer, as_image, by_image, faces_in};
use crate::align;
use crate::embedding::Embedding;
use crate::encoder_id::EncoderId;
use crate::encoders::ONNX;
use crate::error::Error;
use crate::face_box::AsBox;
use crate::names::Landmarks;
use crate::view::{AsImage, ImageView};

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
        self.embeddings(&faces_in(&view, faces)?)
    }

    /// The embeddings of each image's faces. This is faster than a call for each image.
    pub fn batch_face_embeddings<B: AsBox>(
        &self,
        images: &[impl AsImage],
        faces: &[impl AsRef<[B]>],
    ) -> Result<Vec<Vec<Embedding>>, Error> {
        by_image(&self.views(images)?, faces, |all| self.embeddings(all))
    }

    /// The embedding of each face whose five [keypoints](crate::Face::keypoints) are known.
    pub fn keypoint_embeddings(
        &self,
        image: &(impl AsImage + ?Sized),
        keypoints: &[[[f32; 2]; 5]],
    ) -> Result<Vec<Embedding>, Error> {
        let view = self.view(image)?;
        self.embed_in_parts(keypoints, |part| self.chips_at(view.pixels(), part))
    }

    /// Each face as an ONNX encoder sees it: upright, and 112×112. These are the chips of OpenCV's
    /// `alignCrop` and of InsightFace's `norm_crop`. No encoder is loaded for them.
    pub fn keypoint_chips(
        &self,
        image: &(impl AsImage + ?Sized),
        keypoints: &[[[f32; 2]; 5]],
    ) -> Result<Vec<RgbImage>, Error> {
        let chips = self.chips_at(self.view(image)?.pixels(), keypoints)?;
        Ok(chips.into_iter().map(as_image).collect())
    }

    /// The embeddings of faces that are aligned already, each in an image of 112×112 pixels.
    pub fn chip_embeddings(&self, chips: &[impl AsImage]) -> Result<Vec<Embedding>, Error> {
        self.embed_in_parts(chips, |part| {
            let views = self.views(part)?;
            views.iter().map(as_chip).collect()
        })
    }

    fn embeddings(&self, faces: &[FaceInImage<'_>]) -> Result<Vec<Embedding>, Error> {
        self.embed_in_parts(faces, |part| self.chips(&ONNX, part, Landmarks::Small))
    }

    /// Embeds the chips that `cut` makes of `faces`, and holds only so many of them at a time.
    fn embed_in_parts<F>(
        &self,
        faces: &[F],
        cut: impl Fn(&[F]) -> Result<Vec<RgbBuffer>, Error>,
    ) -> Result<Vec<Embedding>, Error> {
        let mut embeddings = Vec::with_capacity(faces.len());
        for part in faces.chunks(CHIPS_AT_ONCE) {
            let chips = cut(part)?;
            let encoder = self.onnx_encoder()?;
            for numbers in encoder.loaded.run(chips.iter().map(RgbBuffer::pixels))? {
                embeddings.push(Embedding::new(encoder.id.clone(), &numbers)?);
            }
        }
        Ok(embeddings)
    }

    fn chips_at(
        &self,
        image: Pixels<'_>,
        keypoints: &[[[f32; 2]; 5]],
    ) -> Result<Vec<RgbBuffer>, Error> {
        self.spread(keypoints, |points| align::keypoints::chip(image, points))
    }
}

/// A copy in packed RGB, unless the image has another size than a chip.
fn as_chip(image: &ImageView<'_>) -> Result<RgbBuffer, Error> {
    let pixels = image.pixels();
    let Size { width, height } = pixels.size();
    if pixels.size() != ONNX.chip {
        let side = align::keypoints::SIDE;
        return Err(Error::InvalidInput(format!(
            "a chip has to have {side}×{side} pixels, and this one has {width}×{height}"
        )));
    }
    align::copy_of(pixels, 0..height)
}
