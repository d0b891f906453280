//! The crop, rotation and mirroring among an image's properties.

use faceloc_tensor::Size;
use heifer::heifer_isobmff::boxes::Property;
use image::RgbImage;
use image::metadata::Orientation;

use crate::error::Cause;
use crate::{orientation, pixels};

/// The part of the coded image that is shown, and how it is turned after that.
#[derive(Clone)]
pub struct Geometry {
    left: usize,
    top: usize,
    pub size: Size,
    /// Whether left and right are exchanged, which comes before the turns.
    is_mirrored: bool,
    /// The quarter turns, anticlockwise, from 0 to 3.
    quarter_turns: u8,
}

impl Geometry {
    /// Applies the properties, in their order, to an image of the `coded` size.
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
                    let across = Span::new(shown.width, fraction(width)?, fraction(horiz_offset)?);
                    let down = Span::new(shown.height, fraction(height)?, fraction(vert_offset)?);
                    geometry.crop(across, down);
                }
                Property::Rotation(turns) => geometry.turn(turns),
                Property::Mirror(is_upside_down) => {
                    geometry.mirror();
                    // Exchanging top and bottom is a mirror and half a turn.
                    if is_upside_down {
                        geometry.turn(2);
                    }
                }
                _ => {}
            }
        }
        Ok(geometry)
    }

    pub fn orientation(&self) -> Orientation {
        let exif_numbers = if self.is_mirrored {
            [2, 5, 4, 7]
        } else {
            [1, 8, 3, 6]
        };
        orientation::from_number(Some(exif_numbers[usize::from(self.quarter_turns)]))
    }

    fn turn(&mut self, quarter_turns: u8) {
        self.quarter_turns = (self.quarter_turns + quarter_turns) % 4;
    }

    /// Exchanges left and right, which reverses the turns so far.
    fn mirror(&mut self) {
        self.is_mirrored = !self.is_mirrored;
        self.quarter_turns = (4 - self.quarter_turns) % 4;
    }

    /// Crops the image as it is turned so far. The standard has the crop before any turn, and older
    /// writers have it after.
    fn crop(&mut self, mut across: Span, mut down: Span) {
        for _ in 0..self.quarter_turns {
            std::mem::swap(&mut across, &mut down);
            across = across.reversed();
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

fn fraction((numerator, denominator): (impl Into<f64>, u32)) -> Result<f64, Cause> {
    if denominator == 0 {
        return Err("its crop divides by zero".into());
    }
    Ok(numerator.into() / f64::from(denominator))
}

/// A crop along one side: the pixels before it, in it and after it.
#[derive(Clone, Copy)]
struct Span {
    before: usize,
    len: usize,
    after: usize,
}

impl Span {
    /// A crop of length `len`, whose centre is `offset` from the centre of the side.
    fn new(side: usize, len: f64, offset: f64) -> Self {
        let start = offset + (side as f64 - len) / 2.0;
        let before = (start.round() as usize).min(side);
        let len = (len.round() as usize).min(side - before);
        Self {
            before,
            len,
            after: side - before - len,
        }
    }

    fn reversed(self) -> Self {
        Self {
            before: self.after,
            len: self.len,
            after: self.before,
        }
    }
}
