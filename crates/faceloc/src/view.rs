//! The forms in which pixels are taken.

use std::borrow::Cow;
use std::ops::Deref;

use faceloc_tensor::{Channels, Pixels, Size};
use image::{DynamicImage, ImageBuffer, Luma, Rgb, Rgba};
use ndarray::{ArrayBase, ArrayView3, Axis, Data, Ix2, Ix3, Slice};

use crate::Error;

/// The bytes of one pixel. Alpha is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ChannelOrder {
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red, as OpenCV and Windows bitmaps have them.
    Bgr,
    /// Red, green, blue, alpha.
    Rgba,
    /// Blue, green, red, alpha.
    Bgra,
    /// One byte of brightness.
    Gray,
}

impl ChannelOrder {
    fn channels(self) -> Channels {
        let (bytes, offsets) = match self {
            Self::Rgb => (3, [0, 1, 2]),
            Self::Bgr => (3, [2, 1, 0]),
            Self::Rgba => (4, [0, 1, 2]),
            Self::Bgra => (4, [2, 1, 0]),
            Self::Gray => (1, [0, 0, 0]),
        };
        Channels { bytes, offsets }
    }
}

/// 8-bit pixels in rows, from the top down.
#[derive(Clone, Debug)]
pub struct ImageView<'a> {
    bytes: Cow<'a, [u8]>,
    size: Size,
    stride: usize,
    order: ChannelOrder,
}

impl<'a> ImageView<'a> {
    /// Borrows rows that start `stride` bytes apart. Fails if they overlap or reach past the end of `bytes`.
    pub fn new(
        bytes: &'a [u8],
        width: u32,
        height: u32,
        stride: usize,
        order: ChannelOrder,
    ) -> Result<Self, Error> {
        Self::checked(
            bytes.into(),
            Size::new(width as usize, height as usize),
            stride,
            order,
        )
    }

    fn checked(
        bytes: Cow<'a, [u8]>,
        size: Size,
        stride: usize,
        order: ChannelOrder,
    ) -> Result<Self, Error> {
        if Pixels::new(&bytes, size, stride, order.channels()).is_none() {
            let Size { width, height } = size;
            let len = bytes.len();
            let message = format!(
                "{width}×{height} {order:?} pixels with a stride of {stride} do not fit in {len} bytes"
            );
            return Err(Error::InvalidInput(message));
        }
        Ok(Self {
            bytes,
            size,
            stride,
            order,
        })
    }

    fn packed(bytes: Cow<'a, [u8]>, size: Size, order: ChannelOrder) -> Result<Self, Error> {
        Self::checked(
            bytes,
            size,
            size.width.saturating_mul(order.channels().bytes),
            order,
        )
    }

    pub(crate) fn pixels(&self) -> Pixels<'_> {
        Pixels::new(&self.bytes, self.size, self.stride, self.order.channels())
            .expect("checked when the view was made")
    }
}

/// Something that faces can be looked for in: an [`ImageView`], a buffer of the `image` crate, or an `ndarray` of
/// `u8` by row, column and, unless it is gray, 1, 3 or 4 channels in RGB order. An opaque BGRA frame whose
/// channels have been reversed is taken for what it is.
pub trait AsImage {
    /// The pixels. They are copied only where they are not already 8-bit rows.
    fn as_image(&self) -> Result<ImageView<'_>, Error>;

    /// The width and height, where `as_image` might copy. An image past the limits is then refused without the copy.
    fn size_hint(&self) -> Option<(usize, usize)> {
        None
    }
}

impl AsImage for ImageView<'_> {
    fn as_image(&self) -> Result<ImageView<'_>, Error> {
        Ok(ImageView {
            bytes: Cow::Borrowed(&self.bytes),
            ..*self
        })
    }
}

impl<T: AsImage + ?Sized> AsImage for &T {
    fn as_image(&self) -> Result<ImageView<'_>, Error> {
        (**self).as_image()
    }

    fn size_hint(&self) -> Option<(usize, usize)> {
        (**self).size_hint()
    }
}

macro_rules! image_buffers {
    ($($pixel:ident: $order:ident),*) => {$(
        impl<C: Deref<Target = [u8]>> AsImage for ImageBuffer<$pixel<u8>, C> {
            fn as_image(&self) -> Result<ImageView<'_>, Error> {
                let size = Size::new(self.width() as usize, self.height() as usize);
                ImageView::packed(Cow::Borrowed(self.as_raw()), size, ChannelOrder::$order)
            }
        }
    )*};
}
image_buffers!(Rgb: Rgb, Rgba: Rgba, Luma: Gray);

impl AsImage for DynamicImage {
    fn size_hint(&self) -> Option<(usize, usize)> {
        Some((self.width() as usize, self.height() as usize))
    }

    fn as_image(&self) -> Result<ImageView<'_>, Error> {
        match self {
            Self::ImageRgb8(image) => image.as_image(),
            Self::ImageRgba8(image) => image.as_image(),
            Self::ImageLuma8(image) => image.as_image(),
            _ => {
                let size = Size::new(self.width() as usize, self.height() as usize);
                // The conversion cannot fail gracefully, so its memory is tried first: the copy, and one with alpha.
                let mut trial = Vec::<u8>::new();
                trial
                    .try_reserve_exact(size.area().saturating_mul(7))
                    .map_err(|_| Error::no_memory_for(size))?;
                drop(std::hint::black_box(trial));
                ImageView::packed(self.to_rgb8().into_raw().into(), size, ChannelOrder::Rgb)
            }
        }
    }
}

impl<S: Data<Elem = u8>> AsImage for ArrayBase<S, Ix3> {
    fn as_image(&self) -> Result<ImageView<'_>, Error> {
        array(self.view())
    }

    fn size_hint(&self) -> Option<(usize, usize)> {
        Some((self.dim().1, self.dim().0))
    }
}

impl<S: Data<Elem = u8>> AsImage for ArrayBase<S, Ix2> {
    fn as_image(&self) -> Result<ImageView<'_>, Error> {
        array(self.view().insert_axis(Axis(2)))
    }

    fn size_hint(&self) -> Option<(usize, usize)> {
        Some((self.ncols(), self.nrows()))
    }
}

fn array(mut array: ArrayView3<'_, u8>) -> Result<ImageView<'_>, Error> {
    let (height, width, channels) = array.dim();
    let is_reversed = array.strides()[2] < 0;
    let order = match channels {
        1 => ChannelOrder::Gray,
        // OpenCV's images with their channels reversed in place are common enough to be spared a copy.
        3 if is_reversed => ChannelOrder::Bgr,
        3 => ChannelOrder::Rgb,
        4 if has_alpha_first(array)? => ChannelOrder::Bgra,
        4 => ChannelOrder::Rgba,
        _ => {
            return Err(Error::InvalidInput(format!(
                "an array of shape {:?} does not have 1, 3 or 4 channels as its last axis",
                array.dim()
            )));
        }
    };
    if matches!(order, ChannelOrder::Bgr | ChannelOrder::Bgra) {
        array.invert_axis(Axis(2));
    }
    let size = Size::new(width, height);
    let bytes = match array.to_slice() {
        Some(bytes) => Cow::Borrowed(bytes),
        // A broadcast array can claim more pixels than memory holds.
        None => {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(array.len()).map_err(|_| {
                Error::TooLarge(format!("{width}×{height} pixels do not fit in memory"))
            })?;
            array.outer_iter().for_each(|row| match row.as_slice() {
                Some(row) => bytes.extend_from_slice(row),
                None => row.iter().for_each(|&value| bytes.push(value)),
            });
            Cow::Owned(bytes)
        }
    };
    ImageView::packed(bytes, size, order)
}

/// Whether four channels are alpha, red, green and blue. Reversing the channels, which makes RGB of OpenCV's BGR, makes
/// that of its BGRA. An opaque image's alpha is told by being the same everywhere.
fn has_alpha_first(array: ArrayView3<'_, u8>) -> Result<bool, Error> {
    const SAMPLES_ON_A_SIDE: usize = 64;
    if array.is_empty() {
        return Ok(false);
    }
    let samples = array
        .slice_each_axis(|axis| Slice::new(0, None, axis.len.div_ceil(SAMPLES_ON_A_SIDE) as isize));
    let is_flat = |channel: usize| {
        let values = samples.index_axis(Axis(2), channel);
        values.iter().all(|&value| value == values[[0, 0]])
    };

    let is_reversed = array.strides()[2] < 0;
    if !is_reversed {
        // This is RGBA, unless it is plainly a copy of a reversed view.
        return Ok(is_flat(0) && !(1..4).any(is_flat));
    }
    if !is_flat(0) && !is_flat(3) {
        return Err(Error::InvalidInput(format!(
            "an array of shape {:?} has its four channels reversed, so alpha may be the first or the last; give the \
             three colours alone, which for a BGRA frame are [:, :, 2::-1] in NumPy and s![.., .., ..3;-1] in ndarray",
            array.dim()
        )));
    }
    Ok(is_flat(0))
}
