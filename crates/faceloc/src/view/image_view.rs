//! Pixels in rows, which is the one form that the engine reads.

use std::borrow::Cow;

use faceloc_tensor::{Channels, Pixels, Size};

use crate::error::Error;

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

/// 8-bit pixels in rows, from the top down, such as a frame from a camera or a decoder.
///
/// A view borrows the pixels where they are, so nothing is copied. Pass it wherever an image is
/// taken.
///
/// ```
/// use faceloc::{ChannelOrder, ImageView};
///
/// // A frame of 640×480 BGRA pixels, whose rows are padded to 2,688 bytes.
/// let stride = 2688;
/// let frame = vec![0; 480 * stride];
/// let whole = ImageView::new(&frame, 640, 480, stride, ChannelOrder::Bgra)?;
///
/// // A part of it: 200×100 pixels, from column 40 and row 30 on.
/// let corner = 30 * stride + 40 * 4;
/// let part = ImageView::new(&frame[corner..], 200, 100, stride, ChannelOrder::Bgra)?;
///
/// // Rows that reach past the end of the bytes are refused.
/// assert!(ImageView::new(&frame, 640, 481, stride, ChannelOrder::Bgra).is_err());
/// # Ok::<(), faceloc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ImageView<'a> {
    bytes: Cow<'a, [u8]>,
    size: Size,
    stride: usize,
    order: ChannelOrder,
}

impl<'a> ImageView<'a> {
    /// Borrows rows that start `stride` bytes apart. This fails if they overlap, or reach past the
    /// end of `bytes`.
    pub fn new(
        bytes: &'a [u8],
        width: u32,
        height: u32,
        stride: usize,
        order: ChannelOrder,
    ) -> Result<Self, Error> {
        let size = Size::new(width as usize, height as usize);
        Self::checked(bytes.into(), size, stride, order)
    }

    /// A view of rows that have nothing between them.
    pub(super) fn packed(
        bytes: Cow<'a, [u8]>,
        size: Size,
        order: ChannelOrder,
    ) -> Result<Self, Error> {
        let stride = size.width.saturating_mul(order.channels().bytes);
        Self::checked(bytes, size, stride, order)
    }

    fn checked(
        bytes: Cow<'a, [u8]>,
        size: Size,
        stride: usize,
        order: ChannelOrder,
    ) -> Result<Self, Error> {
        if Pixels::new(&bytes, size, stride, order.channels()).is_none() {
            return Err(Error::InvalidInput(format!(
                "{}×{} {order:?} pixels with a stride of {stride} do not fit in {} bytes",
                size.width,
                size.height,
                bytes.len()
            )));
        }
        Ok(Self {
            bytes,
            size,
            stride,
            order,
        })
    }

    pub(crate) fn pixels(&self) -> Pixels<'_> {
        Pixels::new(&self.bytes, self.size, self.stride, self.order.channels())
            .expect("checked when the view was made")
    }
}

/// Something in which faces can be looked for.
///
/// It is implemented for:
///
/// - [`ImageView`].
/// - The buffers of the `image` crate.
/// - An `ndarray` of `u8` with the shape (height, width) for gray, or (height, width, channels)
///   with 1, 3 or 4 channels in RGB order. Reversing the channels of a BGRA frame puts its alpha
///   first; if the frame is opaque, that is recognised and it is read correctly.
pub trait AsImage {
    /// The pixels. They are copied only if they are not already 8-bit rows.
    fn as_image(&self) -> Result<ImageView<'_>, Error>;

    /// The width and the height. Implement this if `as_image` may copy, so that an image past the
    /// limits is refused before the copy is made.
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
