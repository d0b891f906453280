//! The crop, rotation and mirroring among an image's properties.

use faceloc_tensor::Size;
use heifer::heifer_isobmff::boxes::Property;
use image::RgbImage;
use image::metadata::Orientation;

use crate::{Cause, orientation, pixels};

/// The part of the coded image that is shown, and how it is turned after that.
#[derive(Clone)]
pub struct Geometry {
    pub left: usize,
    pub top: usize,
    pub size: Size,
    /// Whether left and right are exchanged, which comes before the turns.
    is_mirrored: bool,
    /// Anticlockwise.
    quarter_turns: u8,
}

impl Geometry {
    pub fn of<'a>(
        coded: Size,
        properties: impl Iterator<Item = &'a Property>,
    ) -> Result<Self, Cause> {
        let mut geometry = Self {
            left: 0,
            top: 0,
            size: coded,
            is_mirrored: false,
            quarter_turns: 0,
        };
        for property in properties {
            match *property {
                Property::CleanAperture {
                    width,
                    height,
                    horiz_offset,
                    vert_offset,
                } => {
                    let shown = orientation::turned(geometry.size, geometry.orientation());
                    geometry.crop(
                        Span::new(shown.width, width, horiz_offset)?,
                        Span::new(shown.height, height, vert_offset)?,
                    );
                }
                Property::Rotation(turns) => {
                    geometry.quarter_turns = (geometry.quarter_turns + turns) % 4
                }
                Property::Mirror(top_and_bottom) => {
                    // A mirror reverses the turns before it, and upside down is a mirror and half a turn.
                    geometry.is_mirrored = !geometry.is_mirrored;
                    geometry.quarter_turns =
                        (4 - geometry.quarter_turns + 2 * u8::from(top_and_bottom)) % 4;
                }
                _ => {}
            }
        }
        Ok(geometry)
    }

    pub fn orientation(&self) -> Orientation {
        let in_exif = if self.is_mirrored {
            [2, 5, 4, 7]
        } else {
            [1, 8, 3, 6]
        };
        orientation::from_number(Some(in_exif[usize::from(self.quarter_turns)]))
    }

    /// Takes a crop of the image as it is turned so far. The standard has the crop first, and older writers last.
    fn crop(&mut self, mut across: Span, mut down: Span) {
        for _ in 0..self.quarter_turns {
            (across, down) = (down.reversed(), across);
        }
        if self.is_mirrored {
            across = across.reversed();
        }
        self.left += across.before;
        self.top += down.before;
        self.size = Size::new(across.len, down.len);
    }

    /// Crops the coded image within its own memory.
    pub fn cut_out(&self, image: RgbImage) -> Result<RgbImage, Cause> {
        let coded = pixels::size_of(&image);
        if coded == self.size {
            return Ok(image);
        }
        let mut bytes = image.into_raw();
        let row_len = 3 * self.size.width;
        for y in 0..self.size.height {
            let start = 3 * ((self.top + y) * coded.width + self.left);
            bytes.copy_within(start..start + row_len, y * row_len);
        }
        bytes.truncate(row_len * self.size.height);
        bytes.shrink_to_fit();
        pixels::image(self.size, bytes)
    }
}

/// A crop along one side.
#[derive(Clone, Copy)]
struct Span {
    before: usize,
    len: usize,
    after: usize,
}

impl Span {
    /// From the crop's length, and its centre's offset from that of the side. Both are fractions.
    fn new(side: usize, len: (u32, u32), offset: (i32, u32)) -> Result<Self, Cause> {
        if len.1 == 0 || offset.1 == 0 {
            return Err("its crop divides by zero".into());
        }
        let len = f64::from(len.0) / f64::from(len.1);
        let offset = f64::from(offset.0) / f64::from(offset.1);
        let before = ((offset + (side as f64 - len) / 2.0).round() as usize).min(side);
        let len = (len.round() as usize).min(side - before);
        Ok(Self {
            before,
            len,
            after: side - before - len,
        })
    }

    fn reversed(self) -> Self {
        Self {
            before: self.after,
            after: self.before,
            ..self
        }
    }
}
