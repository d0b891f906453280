//! A task that owns what it refers to, so that another caller's thread can run it.

use std::sync::Arc;

use faceloc_tensor::{Cut, DeviceImage, Image, Pixels, Plan, Size, Treatment};

use super::shared::Shared;
use crate::memory::{KeptImage, SharedImage};
use crate::program::{Origin, Packed, Task};

pub enum OwnedImage {
    /// Packed red, green and blue.
    Chip(Vec<u8>, Size),
    /// An image that is known to be on this card.
    OnCard(Arc<dyn DeviceImage>),
    Stored(SharedImage),
    Jpeg(Packed),
}

pub struct Request {
    image: OwnedImage,
    cut: Option<Cut>,
    plan: Plan,
    threshold: f32,
    keep: Option<Arc<KeptImage>>,
}

impl OwnedImage {
    /// Returns `None` for an image on the host that is more than a chip of packed red, green and
    /// blue, since that is not worth a copy.
    pub fn for_chip(image: Image<'_>, treatment: Treatment<'_>) -> Option<Self> {
        match image {
            Image::Device(image) => Some(Self::OnCard(image.clone())),
            Image::Host(_) if treatment.cut.is_some() => None,
            Image::Host(chip) => Some(Self::Chip(chip.as_packed_rgb()?.to_vec(), chip.size())),
        }
    }
}

impl Request {
    pub fn new(
        image: OwnedImage,
        treatment: Treatment<'_>,
        threshold: f32,
        keep: Option<Arc<KeptImage>>,
    ) -> Self {
        Self {
            image,
            cut: treatment.cut.cloned(),
            plan: treatment.plan.clone(),
            threshold,
            keep,
        }
    }

    pub fn task(&self, card: &Shared) -> Task<'_> {
        let origin = match &self.image {
            OwnedImage::Chip(bytes, size) => {
                Origin::Host(Pixels::rgb(bytes, *size).expect("the bytes are a chip's"))
            }
            OwnedImage::OnCard(image) => card.origin_of(&**image).expect("its caller has checked"),
            OwnedImage::Stored(stored) => Origin::Stored(stored),
            OwnedImage::Jpeg(packed) => Origin::Jpeg(packed),
        };
        Task {
            origin,
            cut: self.cut.as_ref(),
            plan: &self.plan,
            threshold: self.threshold,
            keep: self.keep.as_deref(),
        }
    }
}
