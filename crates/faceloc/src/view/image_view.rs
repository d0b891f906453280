//! A frame where its owner has it, which is the one form that the engine reads.

use std::borrow::Cow;
use std::sync::Arc;

#[cfg(feature = "cuda")]
use faceloc_cuda::{CardPlane, CudaStream};
use faceloc_tensor::{DeviceImage, Pixels, Plane, Size};
use image::RgbImage;

use super::format::{ChannelOrder, ColorSpace};
use crate::error::Error;
use crate::sampling;

/// Decoders round the height of their planes up to a multiple of one of these.
const HEIGHT_ALIGNMENTS: [usize; 3] = [16, 32, 64];

/// 8-bit pixels in rows, such as a frame from a camera or a decoder.
///
/// A view borrows the pixels where they are, so nothing is copied. Pass it wherever an image is
/// taken.
///
/// ```
/// use faceloc::{ChannelOrder, ColorSpace, ImageView};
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
///
/// // A decoder's frame of 1920×1080 in NV12, whose two planes lie apart.
/// let luma = vec![0; 1080 * 2048];
/// let chroma = vec![0; 540 * 2048];
/// let planes = [(&luma[..], 2048), (&chroma[..], 2048)];
/// let decoded = ImageView::from_planes(&planes, 1920, 1080, ChannelOrder::Nv12)?;
/// let decoded = decoded.color_space(ColorSpace::Bt709);
/// # Ok::<(), faceloc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ImageView<'a> {
    memory: Memory<'a>,
    size: Size,
    order: ChannelOrder,
    color_space: ColorSpace,
    is_bottom_up: bool,
}

/// Where a view's planes are. As many are in use as its order has.
#[derive(Clone, Debug)]
enum Memory<'a> {
    Borrowed([Plane<'a>; 3]),
    /// A copy, whose rows and planes have nothing between them.
    Owned(Vec<u8>),
    #[cfg(feature = "cuda")]
    Cuda([CardPlane; 3], CudaStream),
}

/// A view, ready to be read.
pub enum Located<'a> {
    Host(Pixels<'a>),
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    Device(Arc<dyn DeviceImage>),
}

impl<'a> ImageView<'a> {
    /// Borrows rows that start `stride` bytes apart. This fails if they overlap, or reach past the
    /// end of `bytes`.
    ///
    /// Where the order has several planes, each follows the one before, as in OpenCV. The rows of U
    /// and V in [`ChannelOrder::I420`] are then half the stride apart. Give a frame whose planes
    /// have spare rows to [`ImageView::from_planes`]. Bytes of just that length are refused here.
    pub fn new(
        bytes: &'a [u8],
        width: u32,
        height: u32,
        stride: usize,
        order: ChannelOrder,
    ) -> Result<Self, Error> {
        let size = Size::new(width as usize, height as usize);
        let view = Self::consecutive(bytes, size, stride, order)?;
        if let Some(rows) = padded_height(bytes.len(), size.height, stride, order) {
            return Err(Error::InvalidInput(format!(
                "{} bytes are {rows} rows of {order} pixels with a stride of {stride}, and the frame \
                 has {height}; if its planes have spare rows, give each plane by itself, and \
                 otherwise give only the frame's own bytes",
                bytes.len()
            )));
        }
        Ok(view)
    }

    /// Borrows planes that lie apart, each given as its bytes and its stride. They are in the order
    /// Y, U and V, or red, green and blue.
    pub fn from_planes(
        planes: &[(&'a [u8], usize)],
        width: u32,
        height: u32,
        order: ChannelOrder,
    ) -> Result<Self, Error> {
        order.check_planes(planes.len())?;
        let size = Size::new(width as usize, height as usize);
        let mut all = [Plane::default(); 3];
        for (number, &(bytes, stride)) in planes.iter().enumerate() {
            let rows = order.arrangement().plane_size(number, size);
            if Plane::span(rows, stride).is_none_or(|span| span > bytes.len()) {
                return Err(Error::InvalidInput(format!(
                    "plane {number} of {width}×{height} {order} pixels has {} rows of {} bytes, \
                     which with a stride of {stride} do not fit in {} bytes",
                    rows.height,
                    rows.width,
                    bytes.len()
                )));
            }
            all[number] = Plane { bytes, stride };
        }
        Ok(Self::of(Memory::Borrowed(all), size, order))
    }

    /// Describes a frame in an NVIDIA card's memory, by the address and the stride of each plane.
    /// For an order with several planes that follow each other, one pair is enough.
    ///
    /// Each call that takes the view checks its addresses, and has the card wait for `stream`. The
    /// memory has to belong to the card's primary context, as that of CUDA's runtime and of PyTorch
    /// does. It may be written again or freed once the call has returned.
    ///
    /// ```no_run
    /// use faceloc::{ChannelOrder, CudaStream, Detector, ImageView};
    ///
    /// # let address = 0;
    /// let planes = [(address, 2048)];
    /// let frame = ImageView::from_cuda(&planes, 1920, 1080, ChannelOrder::Nv12, CudaStream::DEFAULT)?;
    /// let faces = Detector::builder().build()?.face_locations(&frame, 0)?;
    /// # Ok::<(), faceloc::Error>(())
    /// ```
    #[cfg(feature = "cuda")]
    pub fn from_cuda(
        planes: &[(u64, usize)],
        width: u32,
        height: u32,
        order: ChannelOrder,
        stream: CudaStream,
    ) -> Result<Self, Error> {
        let size = Size::new(width as usize, height as usize);
        let planes = super::cuda::planes(planes, size, order)?;
        Ok(Self::of(Memory::Cuda(planes, stream), size, order))
    }

    /// Says what the numbers of a YUV frame mean. Other frames pass over this.
    #[must_use]
    pub fn color_space(self, color_space: ColorSpace) -> Self {
        Self {
            color_space,
            ..self
        }
    }

    /// Says whether each plane starts with its bottom row, as Windows bitmaps and OpenGL's do.
    /// Faces are given in the upright image.
    #[must_use]
    pub fn bottom_up(self, is_bottom_up: bool) -> Self {
        Self {
            is_bottom_up,
            ..self
        }
    }

    /// A copy as red, green and blue, with the very pixels that are searched.
    pub fn to_rgb(&self) -> Result<RgbImage, Error> {
        match self.locate()? {
            Located::Host(pixels) => Ok(sampling::into_image(sampling::copy_of(pixels)?)),
            Located::Device(image) => sampling::download(&*image),
        }
    }

    fn of(memory: Memory<'a>, size: Size, order: ChannelOrder) -> Self {
        Self {
            memory,
            size,
            order,
            color_space: ColorSpace::default(),
            is_bottom_up: false,
        }
    }

    fn consecutive(
        bytes: &'a [u8],
        size: Size,
        stride: usize,
        order: ChannelOrder,
    ) -> Result<Self, Error> {
        let Some(pixels) = Pixels::new(bytes, size, stride, order.arrangement()) else {
            return Err(Error::InvalidInput(format!(
                "{}×{} {order:?} pixels with a stride of {stride} do not fit in {} bytes",
                size.width,
                size.height,
                bytes.len()
            )));
        };
        Ok(Self::of(Memory::Borrowed(pixels.planes()), size, order))
    }

    /// A view of rows and planes that have nothing between them.
    pub(super) fn packed(
        bytes: Cow<'a, [u8]>,
        size: Size,
        order: ChannelOrder,
    ) -> Result<Self, Error> {
        let stride = order.arrangement().plane_size(0, size).width;
        match bytes {
            Cow::Borrowed(bytes) => Self::consecutive(bytes, size, stride, order),
            Cow::Owned(bytes) => {
                ImageView::consecutive(&bytes, size, stride, order)?;
                Ok(Self::of(Memory::Owned(bytes), size, order))
            }
        }
    }

    /// The planes of a frame on the host. One on a card has none.
    fn host_planes(&self) -> [Plane<'_>; 3] {
        match &self.memory {
            Memory::Borrowed(planes) => *planes,
            Memory::Owned(bytes) => {
                let format = self.order.arrangement();
                let stride = format.plane_size(0, self.size).width;
                let pixels = Pixels::new(bytes, self.size, stride, format);
                pixels.expect("checked when the view was made").planes()
            }
            #[cfg(feature = "cuda")]
            Memory::Cuda(..) => Default::default(),
        }
    }

    /// Finds the pixels. For a frame on a card, this marks the work that has to be waited for.
    pub(crate) fn locate(&self) -> Result<Located<'_>, Error> {
        let format = self.order.format(self.color_space);
        #[cfg(feature = "cuda")]
        if let Memory::Cuda(planes, stream) = self.memory {
            let frame = faceloc_cuda::CardFrame {
                format,
                size: self.size,
                planes,
                is_bottom_up: self.is_bottom_up,
            };
            return super::cuda::open(frame, stream).map(Located::Device);
        }
        let planes = &self.host_planes()[..format.planes()];
        let pixels = Pixels::from_planes(planes, self.size, format);
        let pixels = pixels.expect("checked when the view was made");
        Ok(Located::Host(pixels.bottom_up(self.is_bottom_up)))
    }
}

/// The greater height to which a decoder would round up a frame's planes, if `len` is just the
/// bytes of that. U and V might then start at either height.
fn padded_height(len: usize, height: usize, stride: usize, order: ChannelOrder) -> Option<usize> {
    // No decoder has an odd stride, and with one a frame's own bytes can have such a length.
    if stride % 2 == 1 || !matches!(order, ChannelOrder::Nv12 | ChannelOrder::I420) {
        return None;
    }
    let heights = HEIGHT_ALIGNMENTS.map(|alignment| height.next_multiple_of(alignment));
    let explains = |&rows: &usize| stride.checked_mul(rows / 2 * 3) == Some(len);
    heights
        .into_iter()
        .filter(|&rows| rows > height)
        .find(explains)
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
        let memory = match &self.memory {
            Memory::Owned(_) => Memory::Borrowed(self.host_planes()),
            other => other.clone(),
        };
        Ok(ImageView { memory, ..*self })
    }

    fn size_hint(&self) -> Option<(usize, usize)> {
        Some((self.size.width, self.size.height))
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
