//! The pixels of a frame, in a form that the detector reads where they are.

use faceloc::{AsImage, ChannelOrder, ColorSpace, ImageView};
use image::RgbImage;

use crate::error::{Error, Result};
use crate::ffmpeg::{FrameFormat, Subsampling};

/// A frame's pixels, in RGB or in YUV. The default has none.
#[derive(Debug, Default)]
pub struct FrameImage {
    /// The rows and the planes, with nothing between them.
    bytes: Vec<u8>,
    width: u32,
    height: u32,
    packing: Packing,
}

#[derive(Clone, Copy, Debug, Default)]
enum Packing {
    #[default]
    Rgb,
    I420(ColorSpace),
    Yuyv(ColorSpace),
}

/// Where the values of one of a frame's three channels are.
pub struct Channel<'a> {
    /// The frame's bytes from the channel's first value on.
    bytes: &'a [u8],
    row_bytes: usize,
    /// The bytes from one value to the next.
    step: usize,
    /// How many pixels share a value, across and down.
    sharing: [usize; 2],
}

impl FrameImage {
    /// Takes the bytes that ffmpeg has sent. RGB and 4:2:0 are kept as they are.
    pub(crate) fn new(bytes: Vec<u8>, size: [u32; 2], format: FrameFormat) -> Result<Self> {
        if size.contains(&0) || !format.fits(size, bytes.len()) {
            return Err(Error::FrameSizeChanged);
        }
        let [width, height] = size;
        let packed = |bytes, packing| Self {
            bytes,
            width,
            height,
            packing,
        };
        let FrameFormat::Yuv(subsampling, color_space) = format else {
            return Ok(packed(bytes, Packing::Rgb));
        };
        let (luma, chroma) = bytes.split_at(width as usize * height as usize);
        let (blue, red) = chroma.split_at(chroma.len() / 2);
        match subsampling {
            Subsampling::Yuv420 => Ok(packed(bytes, Packing::I420(color_space))),
            Subsampling::Yuv422 => {
                let yuyv = interleaved([luma, blue, red], width as usize);
                Ok(packed(yuyv, Packing::Yuyv(color_space)))
            }
            Subsampling::Yuv444 => {
                let rgb = planes_to_rgb([luma, blue, red], width, color_space)?;
                Ok(packed(rgb, Packing::Rgb))
            }
        }
    }

    /// The width and the height.
    pub fn dimensions(&self) -> (u32, u32) {
        (self.width, self.height)
    }

    /// The frame as red, green and blue, with the very pixels that a search of it sees.
    pub fn into_rgb(self) -> Result<RgbImage> {
        if self.color_space().is_some() {
            return Ok(self.as_image()?.to_rgb()?);
        }
        RgbImage::from_raw(self.width, self.height, self.bytes).ok_or(Error::FrameSizeChanged)
    }

    /// What the numbers of a frame in YUV mean. A frame in RGB has `None`.
    pub(crate) fn color_space(&self) -> Option<ColorSpace> {
        match self.packing {
            Packing::Rgb => None,
            Packing::I420(color_space) | Packing::Yuyv(color_space) => Some(color_space),
        }
    }

    /// Red, green and blue, or Y, U and V.
    pub(crate) fn channels(&self) -> [Channel<'_>; 3] {
        let channel = |start: usize, row_bytes, step, sharing| Channel {
            bytes: &self.bytes[start..],
            row_bytes,
            step,
            sharing,
        };
        let stride = self.stride();
        match self.packing {
            Packing::Rgb => [0, 1, 2].map(|start| channel(start, stride, 3, [1, 1])),
            Packing::I420(_) => {
                let blue_start = stride * self.height as usize;
                let red_start = blue_start.midpoint(self.bytes.len());
                [
                    channel(0, stride, 1, [1, 1]),
                    channel(blue_start, stride.div_ceil(2), 1, [2, 2]),
                    channel(red_start, stride.div_ceil(2), 1, [2, 2]),
                ]
            }
            Packing::Yuyv(_) => [
                channel(0, stride, 2, [1, 1]),
                channel(1, stride, 4, [2, 1]),
                channel(3, stride, 4, [2, 1]),
            ],
        }
    }

    /// The bytes in a row of the first plane.
    fn stride(&self) -> usize {
        let width = self.width as usize;
        match self.packing {
            Packing::Rgb => 3 * width,
            Packing::I420(_) => width,
            Packing::Yuyv(_) => 4 * width.div_ceil(2),
        }
    }
}

impl From<RgbImage> for FrameImage {
    fn from(image: RgbImage) -> Self {
        Self {
            width: image.width(),
            height: image.height(),
            bytes: image.into_raw(),
            packing: Packing::Rgb,
        }
    }
}

impl AsImage for FrameImage {
    fn as_image(&self) -> Result<ImageView<'_>, faceloc::Error> {
        let order = match self.packing {
            Packing::Rgb => ChannelOrder::Rgb,
            Packing::I420(_) => ChannelOrder::I420,
            Packing::Yuyv(_) => ChannelOrder::Yuyv,
        };
        let view = ImageView::new(&self.bytes, self.width, self.height, self.stride(), order)?;
        Ok(view.color_space(self.color_space().unwrap_or_default()))
    }
}

impl<'a> Channel<'a> {
    /// The bytes from the first value of the frame's row `y` on.
    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.bytes[y / self.sharing[1] * self.row_bytes..]
    }

    /// Where the value of the frame's column `x` is in a [row](Self::row).
    pub fn offset(&self, x: usize) -> usize {
        x / self.sharing[0] * self.step
    }
}

/// Turns three planes of one size, which hold Y, U and V, into packed RGB.
pub fn planes_to_rgb(planes: [&[u8]; 3], width: u32, color_space: ColorSpace) -> Result<Vec<u8>> {
    let [luma_rows, blue_rows, red_rows] = planes.map(|plane| plane.chunks(width as usize));
    let mut rgb = Vec::with_capacity(3 * planes[0].len());
    let mut pairs = Vec::new();
    // The library reads no YUV with a colour for each pixel. So each pixel goes to it as a pair of
    // equal ones, of which the first is kept.
    for ((luma, blue), red) in luma_rows.zip(blue_rows).zip(red_rows) {
        let pixels = luma.iter().zip(blue).zip(red);
        pairs.clear();
        pairs.extend(pixels.map(|((&y, &u), &v)| [y, u, y, v]));
        let yuyv = pairs.as_flattened();
        let doubled_width = width.saturating_mul(2);
        let view = ImageView::new(yuyv, doubled_width, 1, yuyv.len(), ChannelOrder::Yuyv)?;
        let doubled = view.color_space(color_space).to_rgb()?;
        let (doubled_pixels, _) = doubled.as_chunks::<6>();
        let first_of_pair = |&[red, green, blue, ..]: &[u8; 6]| [red, green, blue];
        rgb.extend(doubled_pixels.iter().flat_map(first_of_pair));
    }
    Ok(rgb)
}

/// Turns the planes of a frame in 4:2:2 into Y, U, Y and V for each two pixels.
fn interleaved([luma, blue, red]: [&[u8]; 3], width: usize) -> Vec<u8> {
    let chroma_width = width.div_ceil(2);
    let chroma_rows = blue.chunks(chroma_width).zip(red.chunks(chroma_width));
    let mut yuyv = Vec::with_capacity(blue.len());
    for (luma, (blue, red)) in luma.chunks(width).zip(chroma_rows) {
        let (pairs, odd_pixel) = luma.as_chunks();
        let with_colors = pairs.iter().zip(blue).zip(red);
        yuyv.extend(with_colors.map(|((&[left, right], &u), &v)| [left, u, right, v]));
        if let &[y] = odd_pixel {
            yuyv.push([y, blue[pairs.len()], y, red[pairs.len()]]);
        }
    }
    yuyv.into_flattened()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One picture of 3×3 pixels, in which the squares of four pixels have one colour each.
    fn picture(subsampling: Subsampling) -> FrameImage {
        let luma = [60, 70, 80, 90, 100, 110, 120, 130, 140];
        let squares: &[usize] = match subsampling {
            Subsampling::Yuv420 => &[0, 1, 2, 3],
            Subsampling::Yuv422 => &[0, 1, 0, 1, 2, 3],
            Subsampling::Yuv444 => &[0, 0, 1, 0, 0, 1, 2, 2, 3],
        };
        let mut bytes = luma.to_vec();
        for colors in [[100, 115, 130, 145], [160, 140, 120, 105]] {
            bytes.extend(squares.iter().map(|&square| colors[square]));
        }
        let format = FrameFormat::Yuv(subsampling, ColorSpace::Bt709);
        FrameImage::new(bytes, [3, 3], format).unwrap()
    }

    #[test]
    fn each_subsampling_gives_the_same_pixels_at_an_odd_size() {
        let expected = picture(Subsampling::Yuv420).into_rgb().unwrap();
        assert_eq!(picture(Subsampling::Yuv422).into_rgb().unwrap(), expected);
        assert_eq!(picture(Subsampling::Yuv444).into_rgb().unwrap(), expected);
    }

    #[test]
    fn the_channels_lead_to_a_pixels_own_values() {
        for subsampling in [Subsampling::Yuv420, Subsampling::Yuv422] {
            let image = picture(subsampling);
            let pixel = |x, y| image.channels().map(|it| it.row(y)[it.offset(x)]);
            assert_eq!(pixel(1, 1), [100, 100, 160]);
            assert_eq!(pixel(2, 1), [110, 115, 140]);
            assert_eq!(pixel(2, 2), [140, 145, 105]);
        }
    }

    #[test]
    fn bytes_that_do_not_fit_the_size_are_refused() {
        assert!(FrameImage::new(vec![0; 11], [2, 2], FrameFormat::Rgb).is_err());
        assert!(FrameImage::new(Vec::new(), [0, 2], FrameFormat::Rgb).is_err());
    }
}
