//! Views of the `image` crate's buffers.

use std::borrow::Cow;
use std::ops::Deref;

use faceloc_tensor::Size;
use image::{DynamicImage, ImageBuffer, Luma, Rgb, Rgba};

use super::format::ChannelOrder;
use super::image_view::{AsImage, ImageView};
use crate::error::Error;

/// What a conversion to RGB may hold for each pixel: the result, and a copy with alpha on the way.
const CONVERSION_BYTES_PER_PIXEL: usize = 3 + 4;

macro_rules! view_image_buffers {
    ($($pixel:ident as $order:ident),*) => {$(
        impl<C: Deref<Target = [u8]>> AsImage for ImageBuffer<$pixel<u8>, C> {
            fn as_image(&self) -> Result<ImageView<'_>, Error> {
                let size = Size::new(self.width() as usize, self.height() as usize);
                ImageView::packed(Cow::Borrowed(self.as_raw()), size, ChannelOrder::$order)
            }
        }
    )*};
}

view_image_buffers!(Rgb as Rgb, Rgba as Rgba, Luma as Gray);

impl AsImage for DynamicImage {
    fn as_image(&self) -> Result<ImageView<'_>, Error> {
        match self {
            Self::ImageRgb8(image) => image.as_image(),
            Self::ImageRgba8(image) => image.as_image(),
            Self::ImageLuma8(image) => image.as_image(),
            _ => converted_to_rgb(self),
        }
    }

    fn size_hint(&self) -> Option<(usize, usize)> {
        Some((self.width() as usize, self.height() as usize))
    }
}

fn converted_to_rgb(image: &DynamicImage) -> Result<ImageView<'static>, Error> {
    let size = Size::new(image.width() as usize, image.height() as usize);
    // The conversion would abort if the system refused its memory, so as much is asked for first.
    let mut trial = Vec::<u8>::new();
    trial
        .try_reserve_exact(size.area().saturating_mul(CONVERSION_BYTES_PER_PIXEL))
        .map_err(|_| Error::no_memory_for(size))?;
    drop(std::hint::black_box(trial));
    ImageView::packed(image.to_rgb8().into_raw().into(), size, ChannelOrder::Rgb)
}
