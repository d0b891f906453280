//! Takes faces to their chips, and chips through an encoder. A chip is cut on the device that has
//! its picture, and otherwise on the host.

use faceloc_cpu::RgbBuffer;
use faceloc_tensor::{Cut, Image, Size};

use super::Recognizer;
use super::faces::FaceInPicture;
use crate::encoders::{FaceEncoder, LoadedEncoder};
use crate::error::Error;
use crate::names::Landmarks;
use crate::picture::Picture;
use crate::sampling;

/// The most chips that are held at a time. They take 17 MB.
pub const CHIPS_AT_ONCE: usize = 256;

/// Where a chip lies. Its pixels have not been sampled.
pub struct Chip<'a> {
    pub picture: &'a Picture<'a>,
    pub cut: Cut,
}

impl Recognizer {
    /// The chips for an `encoder`. A face is aligned by its keypoints if it has some and the
    /// encoder takes them, and otherwise by these `landmarks`.
    pub(super) fn chips<'a>(
        &self,
        encoder: &FaceEncoder,
        faces: &[FaceInPicture<'a>],
        landmarks: Landmarks,
    ) -> Result<Vec<Chip<'a>>, Error> {
        let by_keypoints = |face: &FaceInPicture<'_>| encoder.cut_by_keypoints.zip(face.keypoints);
        let mut others = faces.to_vec();
        others.retain(|face| by_keypoints(face).is_none());
        let mut points = self.points(&others, landmarks)?.into_iter();

        let mut chips = Vec::with_capacity(faces.len());
        for face in faces {
            let picture = face.picture;
            let cut = match by_keypoints(face) {
                Some((cut, keypoints)) => cut(&keypoints)?,
                None => {
                    let points = points.next().expect("each of the others has its points");
                    (encoder.cut_by_landmarks)(picture.size(), &points)
                }
            };
            chips.push(Chip { picture, cut });
        }
        Ok(chips)
    }

    /// The pixels of the faces' chips for an `encoder`, aligned in the default way.
    pub(crate) fn chip_pixels(
        &self,
        encoder: &FaceEncoder,
        faces: &[FaceInPicture<'_>],
    ) -> Result<Vec<RgbBuffer>, Error> {
        self.cut_on_host(&self.chips(encoder, faces, Landmarks::Small)?, encoder.chip)
    }

    /// Samples chips of this size on the host.
    pub(super) fn cut_on_host<'a>(
        &self,
        chips: impl IntoIterator<Item = &'a Chip<'a>>,
        size: Size,
    ) -> Result<Vec<RgbBuffer>, Error> {
        // The workers must not be the ones that decode a file, since they cannot be cancelled.
        let mut pieces = Vec::new();
        for Chip { picture, cut } in chips {
            pieces.push((picture.pixels()?, cut));
        }
        self.spread(&pieces, |&(image, cut)| sampling::cut(image, cut, size))
    }

    /// The numbers of each chip.
    pub(super) fn encode(
        &self,
        encoder: &LoadedEncoder,
        chips: &[Chip<'_>],
    ) -> Result<Vec<Vec<f32>>, Error> {
        if !encoder.is_on_cpu()
            && let Some(numbers) = self.encode_in_place(encoder, chips)?
        {
            return Ok(numbers);
        }
        let on_host = self.cut_on_host(chips, encoder.chip_size())?;
        encoder.run(on_host.iter().map(RgbBuffer::pixels))
    }

    fn encode_in_place(
        &self,
        encoder: &LoadedEncoder,
        chips: &[Chip<'_>],
    ) -> Result<Option<Vec<Vec<f32>>>, Error> {
        let of_host = chips
            .iter()
            .filter(|chip| chip.picture.on_device().is_none());
        let on_host = self.cut_on_host(of_host, encoder.chip_size())?;
        let mut on_host = on_host.iter();
        let mut images = Vec::with_capacity(chips.len());
        for Chip { picture, cut } in chips {
            if let Some(frame) = picture.foreign_frame() {
                encoder.check_card_of(frame)?;
            }
            images.push(match picture.on_device() {
                Some(image) => (Image::Device(image), Some(cut)),
                None => (
                    Image::Host(on_host.next().expect("it was cut").pixels()),
                    None,
                ),
            });
        }
        encoder.run_in_place(&images)
    }
}
