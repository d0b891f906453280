//! Describes frames of any format to the kernels, and uploads the planes of those on the host.

use std::ops::Range;

use faceloc_tensor::{PixelFormat, Pixels, Size, Window, Yuv};

use crate::kernels::args::{Frame, Redraw};
use crate::memory::{CardFrame, CardPlane};
use crate::program::script::Script;
use crate::program::upload::{ALIGN, Upload};

/// The weights that tell the kernels to convert nothing.
const NOT_YUV: Yuv = Yuv {
    black: 0,
    brightness: 0,
    red_from_v: 0,
    green_from_u: 0,
    green_from_v: 0,
    blue_from_u: 0,
};

/// A frame whose planes have addresses.
pub fn on_card(frame: &CardFrame) -> Frame {
    let components = frame.format.components();
    let mut starts = [0; 3];
    let mut row_steps = [0; 3];
    for (number, component) in components.iter().enumerate() {
        let CardPlane { address, stride } = frame.planes[component.plane];
        starts[number] = address + component.offset as u64;
        row_steps[number] = stride as i64;
        if frame.is_bottom_up {
            let rows = frame.format.plane_size(component.plane, frame.size).height;
            starts[number] += ((rows - 1) * stride) as u64;
            row_steps[number] *= -1;
        }
    }
    let chroma = components[1];
    let yuv = frame.format.yuv().unwrap_or(NOT_YUV);
    Frame {
        starts,
        row_steps,
        steps: components.map(|component| component.step as i32),
        chroma_shifts: [chroma.column_shift as i32, chroma.row_shift as i32],
        is_in_arena: 0,
        left: 0,
        top: 0,
        width: frame.size.width as i32,
        height: frame.size.height as i32,
        black: yuv.black,
        brightness: yuv.brightness,
        red_from_v: yuv.red_from_v,
        green_from_u: yuv.green_from_u,
        green_from_v: yuv.green_from_v,
        blue_from_u: yuv.blue_from_u,
    }
}

/// A frame whose planes have places in the arena.
fn in_arena(frame: &CardFrame) -> Frame {
    Frame {
        is_in_arena: 1,
        ..on_card(frame)
    }
}

/// Packed red, green and blue at a place in the arena.
pub fn packed(place: u64, size: Size) -> Frame {
    in_arena(&CardFrame::packed(place, size))
}

/// At least the bytes that [`Landing::new`] takes.
pub fn uploaded_bytes(pixels: Pixels<'_>) -> usize {
    let format = pixels.format();
    let plane_bytes = |plane| format.plane_size(plane, pixels.size()).area() + ALIGN;
    (0..format.planes()).map(plane_bytes).sum()
}

/// Where a frame from the host arrives. It is sent in its own format, which for YUV is half the
/// bytes of red, green and blue.
pub struct Landing<'a> {
    pixels: Pixels<'a>,
    planes: CardFrame,
    /// Where its packed red, green and blue are wanted.
    dest: u64,
    needs_conversion: bool,
}

impl<'a> Landing<'a> {
    /// The host copies only into the arena, so a frame that `is_kept` lands there first too.
    pub fn new(script: &mut Script<'a>, pixels: Pixels<'a>, dest: u64, is_kept: bool) -> Self {
        let mut landing = Self {
            pixels,
            planes: CardFrame::packed(dest, pixels.size()),
            dest,
            needs_conversion: is_kept || pixels.format() != PixelFormat::RGB,
        };
        if !landing.needs_conversion {
            return landing;
        }
        landing.planes.format = pixels.format();
        for plane in 0..pixels.format().planes() {
            let rows = pixels.format().plane_size(plane, pixels.size());
            landing.planes.planes[plane] = CardPlane {
                address: script.reserve(rows.area()),
                stride: rows.width,
            };
        }
        landing
    }

    /// Uploads some rows, and returns the table entry that converts them if they need one.
    pub fn send(&self, script: &mut Script<'a>, rows: Range<usize>) -> Option<Redraw> {
        for plane in 0..self.pixels.format().planes() {
            let place = self.planes.planes[plane].address;
            let pieces = Upload::plane(self.pixels, plane, rows.clone(), place);
            script.uploads.extend(pieces);
        }
        if !self.needs_conversion {
            return None;
        }
        let width = self.pixels.size().width;
        let dest = self.dest.wrapping_add((3 * width * rows.start) as u64);
        let size = Size::new(width, rows.len());
        let columns = 0..width;
        let source = window(in_arena(&self.planes), &Window { columns, rows });
        Some(redraw(source, dest, size))
    }
}

pub fn size_of_frame(frame: &Frame) -> Size {
    Size::new(frame.width as usize, frame.height as usize)
}

/// A part of a frame.
pub fn window(frame: Frame, window: &Window) -> Frame {
    assert!(window.is_within(size_of_frame(&frame)));
    Frame {
        left: frame.left + window.columns.start as i32,
        top: frame.top + window.rows.start as i32,
        width: window.columns.len() as i32,
        height: window.rows.len() as i32,
        ..frame
    }
}

/// The table entry that makes an image of this size at `dest`.
pub fn redraw(source: Frame, dest: u64, size: Size) -> Redraw {
    Redraw {
        source,
        dest,
        width: size.width as i32,
        height: size.height as i32,
    }
}

/// The pixels that a table entry makes.
pub fn area(image: &Redraw) -> usize {
    image.width as usize * image.height as usize
}
