//! A program's own pixels, in its memory or in a card's.

use std::ffi::c_void;

use faceloc::{ChannelOrder, ColorSpace, CudaStream, Error, ImageView};

use crate::arguments::{input_list, invalid};

/// Red, green, blue.
pub const FACELOC_RGB: u32 = 0;
/// Blue, green, red, as OpenCV and Windows bitmaps have them.
pub const FACELOC_BGR: u32 = 1;
/// Red, green, blue, and a byte that is ignored.
pub const FACELOC_RGBA: u32 = 2;
/// Blue, green, red, and a byte that is ignored.
pub const FACELOC_BGRA: u32 = 3;
/// One byte of brightness.
pub const FACELOC_GRAY: u32 = 4;
/// Channels first: a plane each of red, green and blue.
pub const FACELOC_CHW: u32 = 5;
/// A plane of Y, and a plane with U and V for each square of four pixels, as from a video decoder.
pub const FACELOC_NV12: u32 = 6;
/// A plane of Y, and a plane each of U and V for the squares of four pixels: ffmpeg's yuv420p.
pub const FACELOC_I420: u32 = 7;
/// Y, U, Y and V for each two pixels, as from a webcam. It is also called YUY2.
pub const FACELOC_YUYV: u32 = 8;

/// BT.601 in limited range, where black is 16 and white 235. It gives the pixels of OpenCV.
pub const FACELOC_BT601: u32 = 0;
/// BT.601 in full range, as in JPEG.
pub const FACELOC_BT601_FULL: u32 = 1;
/// BT.709 in limited range, as in most HD video.
pub const FACELOC_BT709: u32 = 2;
/// BT.709 in full range.
pub const FACELOC_BT709_FULL: u32 = 3;
/// BT.2020 in limited range.
pub const FACELOC_BT2020: u32 = 4;
/// BT.2020 in full range.
pub const FACELOC_BT2020_FULL: u32 = 5;

/// The program's ordinary memory.
pub const FACELOC_MEMORY_HOST: u32 = 0;
/// An NVIDIA card's memory, in the card's primary context, which is that of `cudaMalloc`.
pub const FACELOC_MEMORY_CUDA: u32 = 1;

/// The `order` of pixels whose `data` is a [`FacelocFrame`]. It is far from every real order, so
/// that no slip leads to it.
const STANDS_FOR_FRAME: u32 = u32::from_be_bytes(*b"FRAM");

/// 8-bit pixels in rows, from the top down.
///
/// Where the order has several planes, each follows the one before, as in OpenCV. The rows of U and
/// V in `FACELOC_I420` are half the stride apart. YUV is taken for `FACELOC_BT601`. Describe any
/// other frame in a `FacelocFrame`.
#[repr(C)]
pub struct FacelocPixels {
    /// The start of the first row.
    pub data: *const u8,
    /// How many bytes can be read at `data`.
    pub length: usize,
    /// The bytes from the start of one row to the start of the next.
    pub stride: usize,
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
    /// One of the orders from `FACELOC_RGB` to `FACELOC_YUYV`.
    pub order: u32,
}

/// The rows of one plane of a frame.
#[repr(C)]
pub struct FacelocPlane {
    /// The start of the row that comes first in memory.
    pub data: *const u8,
    /// How many bytes can be read at `data`. This is not used for a card's memory, where the driver
    /// is asked about the first and the last byte.
    pub length: usize,
    /// The bytes from the start of one row to the start of the next in memory.
    pub stride: usize,
}

/// A frame whose planes lie apart, whose rows run upward, that has another colour space, or that is
/// in a card's memory. Start from all zeros, and give it to `faceloc_frame_pixels`.
#[repr(C)]
pub struct FacelocFrame {
    /// Y, U and V, or red, green and blue, as far as the order has planes. The others have null for
    /// their data. For planes that follow each other as in `FacelocPixels`, the first is enough.
    pub planes: [FacelocPlane; 3],
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
    /// One of the orders from `FACELOC_RGB` to `FACELOC_YUYV`.
    pub order: u32,
    /// What the numbers of a YUV frame mean, from `FACELOC_BT601` to `FACELOC_BT2020_FULL`.
    pub color_space: u32,
    /// 1 if each plane starts with its bottom row, and otherwise 0. Faces are given in the upright
    /// image.
    pub bottom_up: i32,
    /// `FACELOC_MEMORY_HOST` or `FACELOC_MEMORY_CUDA`.
    pub memory: u32,
    /// For a card's memory, the `cudaStream_t` or `CUstream` on which the frame is written, or null
    /// for the legacy default stream. Each call waits for the work that is queued there, so the
    /// program need not. The frame may be written again once the call has returned.
    pub stream: *mut c_void,
}

impl FacelocPixels {
    pub(crate) const NULL: Self = Self {
        data: std::ptr::null(),
        length: 0,
        stride: 0,
        width: 0,
        height: 0,
        order: FACELOC_RGB,
    };
}

/// Pixels that stand for a frame in every call that takes pixels, also in a batch.
///
/// They point to `frame` itself, so that has to live for as long as they are used. Each call reads
/// and checks it anew. Of their fields, only the width and the height have their usual meaning.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_frame_pixels(frame: Option<&FacelocFrame>) -> FacelocPixels {
    let Some(frame) = frame else {
        return FacelocPixels::NULL;
    };
    FacelocPixels {
        data: std::ptr::from_ref(frame).cast(),
        length: size_of::<FacelocFrame>(),
        stride: 0,
        width: frame.width,
        height: frame.height,
        order: STANDS_FOR_FRAME,
    }
}

/// The frame that a program's pixels describe or stand for.
///
/// # Safety
/// `length` bytes can be read at `data`.
pub(crate) unsafe fn frame_of(pixels: Option<&FacelocPixels>) -> Result<FacelocFrame, Error> {
    let pixels = match pixels {
        Some(pixels) if !pixels.data.is_null() => pixels,
        _ => return Err(invalid("the pixels are null")),
    };
    if pixels.order == STANDS_FOR_FRAME && pixels.length == size_of::<FacelocFrame>() {
        // SAFETY: the caller's promise, and any bytes are a valid frame.
        return Ok(unsafe { pixels.data.cast::<FacelocFrame>().read_unaligned() });
    }
    let plane = |data| FacelocPlane {
        data,
        length: pixels.length,
        stride: pixels.stride,
    };
    Ok(FacelocFrame {
        planes: [pixels.data, std::ptr::null(), std::ptr::null()].map(plane),
        width: pixels.width,
        height: pixels.height,
        order: pixels.order,
        color_space: FACELOC_BT601,
        bottom_up: 0,
        memory: FACELOC_MEMORY_HOST,
        stream: std::ptr::null_mut(),
    })
}

impl FacelocFrame {
    /// Checks the frame, and borrows its pixels.
    ///
    /// # Safety
    /// The planes can be read and do not change, and the stream is alive, for `'a`.
    pub(crate) unsafe fn view<'a>(&self) -> Result<ImageView<'a>, Error> {
        let view = match self.memory {
            // SAFETY: the caller's promise.
            FACELOC_MEMORY_HOST => unsafe { self.view_on_host() },
            // SAFETY: the caller's promise.
            FACELOC_MEMORY_CUDA => unsafe { self.view_on_card() },
            other => Err(invalid(format!("{other} is not a kind of memory"))),
        }?;
        let view = view.color_space(color_space(self.color_space)?);
        Ok(view.bottom_up(self.bottom_up != 0))
    }

    /// # Safety
    /// The planes can be read, and do not change, for `'a`.
    unsafe fn view_on_host<'a>(&self) -> Result<ImageView<'a>, Error> {
        let mut planes = Vec::new();
        for plane in self.given_planes()? {
            // SAFETY: the caller's promise.
            let bytes = unsafe { input_list(plane.data, plane.length) }?;
            planes.push((bytes, plane.stride));
        }
        let order = channel_order(self.order)?;
        match planes[..] {
            [(bytes, stride)] => ImageView::new(bytes, self.width, self.height, stride, order),
            _ => ImageView::from_planes(&planes, self.width, self.height, order),
        }
    }

    /// # Safety
    /// The stream is alive for `'a`.
    unsafe fn view_on_card<'a>(&self) -> Result<ImageView<'a>, Error> {
        let as_pair = |plane: &FacelocPlane| (plane.data.addr() as u64, plane.stride);
        let planes: Vec<_> = self.given_planes()?.iter().map(as_pair).collect();
        let order = channel_order(self.order)?;
        // SAFETY: the caller's promise.
        let stream = unsafe { CudaStream::from_raw(self.stream) };
        ImageView::from_cuda(&planes, self.width, self.height, order, stream)
    }

    /// The planes up to the last that has data.
    fn given_planes(&self) -> Result<&[FacelocPlane], Error> {
        let last = self.planes.iter().rposition(|plane| !plane.data.is_null());
        let given = &self.planes[..=last.unwrap_or(0)];
        for (number, plane) in given.iter().enumerate() {
            if plane.data.is_null() {
                return Err(invalid(format!("plane {number} of the frame is null")));
            }
            if isize::try_from(plane.stride).is_err() {
                return Err(invalid(
                    "the stride is negative; for rows that run upward, give the start of the \
                     bottom row and a positive stride in a FacelocFrame, and set its bottom_up",
                ));
            }
        }
        Ok(given)
    }
}

fn channel_order(number: u32) -> Result<ChannelOrder, Error> {
    match number {
        FACELOC_RGB => Ok(ChannelOrder::Rgb),
        FACELOC_BGR => Ok(ChannelOrder::Bgr),
        FACELOC_RGBA => Ok(ChannelOrder::Rgba),
        FACELOC_BGRA => Ok(ChannelOrder::Bgra),
        FACELOC_GRAY => Ok(ChannelOrder::Gray),
        FACELOC_CHW => Ok(ChannelOrder::Chw),
        FACELOC_NV12 => Ok(ChannelOrder::Nv12),
        FACELOC_I420 => Ok(ChannelOrder::I420),
        FACELOC_YUYV => Ok(ChannelOrder::Yuyv),
        other => Err(invalid(format!("{other} is not an order of channels"))),
    }
}

fn color_space(number: u32) -> Result<ColorSpace, Error> {
    match number {
        FACELOC_BT601 => Ok(ColorSpace::Bt601),
        FACELOC_BT601_FULL => Ok(ColorSpace::Bt601Full),
        FACELOC_BT709 => Ok(ColorSpace::Bt709),
        FACELOC_BT709_FULL => Ok(ColorSpace::Bt709Full),
        FACELOC_BT2020 => Ok(ColorSpace::Bt2020),
        FACELOC_BT2020_FULL => Ok(ColorSpace::Bt2020Full),
        other => Err(invalid(format!("{other} is not a colour space"))),
    }
}

/// Checks a program's pixels, and borrows them.
///
/// # Safety
/// The pixels can be read, and do not change, for as long as the view lives.
pub(crate) unsafe fn view_of(pixels: Option<&FacelocPixels>) -> Result<ImageView<'_>, Error> {
    // SAFETY: the caller's promise.
    unsafe { frame_of(pixels)?.view() }
}

/// Checks a list of `count` images, and borrows them.
///
/// # Safety
/// The list and the pixels of each image can be read, and do not change, for `'a`.
pub(crate) unsafe fn views_of<'a>(
    images: *const FacelocPixels,
    count: usize,
) -> Result<Vec<ImageView<'a>>, Error> {
    let mut views = Vec::new();
    // SAFETY: the caller's promise.
    for pixels in unsafe { input_list(images, count) }? {
        // SAFETY: the caller's promise.
        views.push(unsafe { view_of(Some(pixels)) }?);
    }
    Ok(views)
}
