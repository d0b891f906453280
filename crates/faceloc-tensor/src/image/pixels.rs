//! A borrowed 8-bit image.

use std::ops::Range;

use super::format::{Channels, Component, PixelFormat};
use super::window::Window;
use super::yuv::{RUN, Yuv, convert_runs};
use crate::Size;

/// Rows of bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plane<'a> {
    /// These start with the row that is first in memory.
    pub bytes: &'a [u8],
    /// The bytes from one row to the next in memory.
    pub stride: usize,
}

/// An image, or a window of one, whose rows are checked to lie within their bytes.
#[derive(Clone, Copy, Debug)]
pub struct Pixels<'a> {
    format: PixelFormat,
    planes: [Plane<'a>; 3],
    /// The size of all that the planes hold.
    stored_size: Size,
    /// Whether each plane starts with its bottom row.
    is_bottom_up: bool,
    left: usize,
    top: usize,
    size: Size,
}

impl Plane<'_> {
    /// The bytes that rows of this size take from the start of the first to the end of the last.
    /// The result is `None` if they overlap, or no memory could hold them.
    pub fn span(rows: Size, stride: usize) -> Option<usize> {
        if stride < rows.width {
            return None;
        }
        match rows.height {
            0 => Some(0),
            height => (height - 1).checked_mul(stride)?.checked_add(rows.width),
        }
    }
}

impl<'a> Pixels<'a> {
    /// Returns `None` unless the format has so many planes, and each holds its rows.
    pub fn from_planes(given: &[Plane<'a>], size: Size, format: PixelFormat) -> Option<Self> {
        let is_in_pixel = |component: &Component| component.offset < component.step;
        if given.len() != format.planes() || !format.components().iter().all(is_in_pixel) {
            return None;
        }
        let mut planes = [Plane::default(); 3];
        for (number, &plane) in given.iter().enumerate() {
            if Plane::span(format.plane_size(number, size), plane.stride)? > plane.bytes.len() {
                return None;
            }
            planes[number] = plane;
        }
        Some(Self {
            format,
            planes,
            stored_size: size,
            is_bottom_up: false,
            left: 0,
            top: 0,
            size,
        })
    }

    /// Takes planes that [follow each other](PixelFormat::consecutive_planes).
    pub fn new(bytes: &'a [u8], size: Size, stride: usize, format: PixelFormat) -> Option<Self> {
        let mut planes = Vec::new();
        for start in format.consecutive_planes(size, stride) {
            planes.push(Plane {
                bytes: bytes.get(start.offset..)?,
                stride: start.stride,
            });
        }
        Self::from_planes(&planes, size, format)
    }

    /// Tightly packed red, green and blue.
    pub fn rgb(bytes: &'a [u8], size: Size) -> Option<Self> {
        let stride = size.width.checked_mul(3)?;
        Self::from_planes(&[Plane { bytes, stride }], size, PixelFormat::RGB)
    }

    /// The same planes, of which each starts with its bottom row or else with its top row.
    pub fn bottom_up(self, is_bottom_up: bool) -> Self {
        Self {
            is_bottom_up,
            ..self
        }
    }

    /// Width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// How the bytes are arranged.
    pub fn format(&self) -> PixelFormat {
        self.format
    }

    /// The planes of the whole image. As many are in use as the format has.
    pub fn planes(&self) -> [Plane<'a>; 3] {
        self.planes
    }

    /// A part of the image.
    pub fn window(&self, window: &Window) -> Self {
        assert!(window.is_within(self.size));
        Self {
            left: self.left + window.columns.start,
            top: self.top + window.rows.start,
            size: window.size(),
            ..*self
        }
    }

    /// These columns alone.
    pub fn columns(&self, columns: Range<usize>) -> Self {
        let rows = 0..self.size.height;
        self.window(&Window { columns, rows })
    }

    /// Whether this is all that its planes hold, and not a window.
    pub fn is_whole(&self) -> bool {
        self.size == self.stored_size
    }

    /// The bytes, if they are tightly packed red, green and blue.
    pub fn as_packed_rgb(&self) -> Option<&'a [u8]> {
        let (Plane { bytes, stride }, channels) = self.as_packed()?;
        let is_packed = channels == Channels::RGB && stride == 3 * self.size.width;
        is_packed.then(|| &bytes[..3 * self.size.area()])
    }

    /// The bytes from the top left pixel on, if they are packed pixels in rows from the top down.
    #[inline]
    pub fn as_packed(&self) -> Option<(Plane<'a>, Channels)> {
        let PixelFormat::Packed(channels) = self.format else {
            return None;
        };
        if self.is_bottom_up {
            return None;
        }
        let Plane { bytes, stride } = self.planes[0];
        let bytes = bytes.get(self.top * stride + self.left * channels.bytes..)?;
        Some((Plane { bytes, stride }, channels))
    }

    /// The bytes from one row of a plane to the row below it.
    pub fn row_step(&self, plane: usize) -> isize {
        let stride = self.planes[plane].stride as isize;
        if self.is_bottom_up {
            stride.wrapping_neg()
        } else {
            stride
        }
    }

    /// A whole row of one of the planes, counted from the top.
    pub fn plane_row(&self, plane: usize, row: usize) -> &'a [u8] {
        let size = self.format.plane_size(plane, self.stored_size);
        &self.rest_of_plane(plane, row, size.height)[..size.width]
    }

    /// The bytes from the start of a row on, in a plane of so many `rows`.
    #[inline(always)]
    fn rest_of_plane(&self, plane: usize, row: usize, rows: usize) -> &'a [u8] {
        let Plane { bytes, stride } = self.planes[plane];
        let in_memory = if self.is_bottom_up {
            rows - 1 - row
        } else {
            row
        };
        &bytes[in_memory * stride..]
    }

    /// The bytes from the start of the sample that a component has for a pixel.
    #[inline(always)]
    fn samples_from(&self, component: Component, x: usize, y: usize) -> &'a [u8] {
        let rows = self.stored_size.height.div_ceil(1 << component.row_shift);
        let row = self.rest_of_plane(component.plane, (self.top + y) >> component.row_shift, rows);
        &row[((self.left + x) >> component.column_shift) * component.step..]
    }

    /// Row `y` of the first plane. For packed pixels that is all of the row, in its own order.
    pub fn row(&self, y: usize) -> &'a [u8] {
        let first = self.format.components()[0];
        &self.samples_from(first, 0, y)[..self.size.width * first.step]
    }

    /// The red, green and blue of one pixel, which has to be in the image.
    #[inline]
    pub fn pixel(&self, x: usize, y: usize) -> [u8; 3] {
        let sample = |component: Component| self.samples_from(component, x, y)[component.offset];
        let samples = self.format.components().map(sample);
        self.format.yuv().map_or(samples, |yuv| yuv.to_rgb(samples))
    }

    /// Row `y` as red, green and blue: the image's own bytes if it has that order, and `spare`
    /// otherwise.
    pub fn rgb_row<'b>(&'b self, y: usize, spare: &'b mut Vec<u8>) -> &'b [u8] {
        if self.format == PixelFormat::RGB {
            return self.row(y);
        }
        spare.resize(self.size.width * 3, 0);
        self.copy_rgb_row(y, spare);
        spare
    }

    /// Fills `out`, of three bytes a pixel, with row `y` as red, green and blue.
    pub fn copy_rgb_row(&self, y: usize, out: &mut [u8]) {
        let (pixels, _) = out.as_chunks_mut::<3>();
        match self.format {
            PixelFormat::RGB => out.copy_from_slice(self.row(y)),
            PixelFormat::Packed(channels) => {
                for (to, from) in pixels
                    .iter_mut()
                    .zip(self.row(y).chunks_exact(channels.bytes))
                {
                    *to = channels.offsets.map(|at| from[at]);
                }
            }
            PixelFormat::Planar => {
                let [red, green, blue] = self.components_from(0, y);
                for (((to, &red), &green), &blue) in pixels.iter_mut().zip(red).zip(green).zip(blue)
                {
                    *to = [red, green, blue];
                }
            }
            PixelFormat::Nv12(yuv) => self.convert_row::<1, 2>(yuv, y, pixels),
            PixelFormat::I420(yuv) => self.convert_row::<1, 1>(yuv, y, pixels),
            PixelFormat::Yuyv(yuv) => self.convert_row::<2, 4>(yuv, y, pixels),
        }
    }

    /// The bytes of each component, from its sample for one pixel on.
    fn components_from(&self, x: usize, y: usize) -> [&'a [u8]; 3] {
        let from = |component: Component| &self.samples_from(component, x, y)[component.offset..];
        self.format.components().map(from)
    }

    /// Converts a row whose samples of Y are `LUMA_STEP` bytes apart, and those of U and of V
    /// `CHROMA_STEP`.
    fn convert_row<const LUMA_STEP: usize, const CHROMA_STEP: usize>(
        &self,
        yuv: Yuv,
        y: usize,
        out: &mut [[u8; 3]],
    ) {
        // A run starts with two pixels that share U and V. Those around the runs are converted
        // singly.
        let first = (self.left % 2).min(out.len());
        let (runs, _) = out[first..].as_chunks_mut::<RUN>();
        let end = first + runs.len() * RUN;
        if !runs.is_empty() {
            convert_runs::<LUMA_STEP, CHROMA_STEP>(yuv, self.components_from(first, y), runs);
        }
        for x in (0..first).chain(end..out.len()) {
            out[x] = self.pixel(x, y);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::FORMATS;

    const GRAY: PixelFormat = PixelFormat::Packed(Channels {
        bytes: 1,
        offsets: [0; 3],
    });

    #[test]
    fn each_format_has_its_samples_where_opencv_has_them() {
        let yuv = Yuv::BT601_LIMITED;
        let bytes: Vec<u8> = (100..160).collect();
        // This is the last pixel of an image of 4×4.
        let last_pixel = [
            (PixelFormat::Planar, 4, [115, 131, 147]),
            (PixelFormat::Nv12(yuv), 4, yuv.to_rgb([115, 122, 123])),
            (PixelFormat::I420(yuv), 4, yuv.to_rgb([115, 119, 123])),
            (PixelFormat::Yuyv(yuv), 8, yuv.to_rgb([130, 129, 131])),
        ];
        for (format, stride, expected) in last_pixel {
            let pixels = Pixels::new(&bytes, Size::new(4, 4), stride, format).unwrap();
            assert_eq!(pixels.pixel(3, 3), expected, "{format:?}");
            assert_eq!(pixels.bottom_up(true).pixel(3, 0), expected, "{format:?}");
        }
    }

    #[test]
    fn the_rows_of_any_window_have_its_pixels() {
        let size = Size::new(71, 5);
        let bytes: Vec<u8> = (0..3000).map(|at| (at * at / 7) as u8).collect();
        for (format, is_bottom_up) in FORMATS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
            let stride = format.plane_size(0, size).width + 3;
            let whole = Pixels::new(&bytes, size, stride, format)
                .unwrap()
                .bottom_up(is_bottom_up);
            for columns in [0..71, 1..71, 1..2, 2..5, 3..68, 70..71, 4..4] {
                let rows = 1..5;
                let part = whole.window(&Window {
                    columns: columns.clone(),
                    rows,
                });
                for y in 0..4 {
                    let expected: Vec<u8> = columns
                        .clone()
                        .flat_map(|x| whole.pixel(x, y + 1))
                        .collect();
                    assert_eq!(part.rgb_row(y, &mut Vec::new()), expected, "{format:?}");
                }
            }
        }
    }

    #[test]
    fn planes_that_are_too_short_or_whose_rows_overlap_are_refused() {
        let size = Size::new(5, 3);
        for format in FORMATS {
            let stride = format.plane_size(0, size).width;
            let planes = 0..format.planes();
            let len: usize = planes
                .map(|plane| format.plane_size(plane, size).area())
                .sum();
            let bytes = vec![0; len];
            assert!(Pixels::new(&bytes, size, stride, format).is_some());
            assert!(Pixels::new(&bytes[1..], size, stride, format).is_none());
            assert!(Pixels::new(&bytes, size, stride - 1, format).is_none());
        }
        assert!(Pixels::new(&[0; 9], Size::new(1, 3), usize::MAX, GRAY).is_none());
    }
}
