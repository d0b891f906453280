//! How densely an image's pixels lie, which tells its size on paper and the shape of a pixel.

use image::metadata::Orientation;

use crate::ifd::Directory;
use crate::orientation;

const X_RESOLUTION_TAG: u16 = 282;
const Y_RESOLUTION_TAG: u16 = 283;
const RESOLUTION_UNIT_TAG: u16 = 296;

/// Two values of the unit's tag.
const INCH: usize = 2;
const CENTIMETRE: usize = 3;

pub const CENTIMETRES_PER_INCH: f64 = 2.54;
pub const METRES_PER_INCH: f64 = 0.0254;

/// The larger number of a ratio. Many small numbers divide it, so usual ratios come out exactly.
const LARGER_OF_RATIO: f64 = 2640.0;

/// The pixels to a unit of length, along each side. Both numbers are positive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resolution {
    /// The pixels to a unit along a row.
    pub across: f64,
    /// The pixels to a unit along a column.
    pub down: f64,
    /// Whether the unit is an inch. Otherwise only the ratio of the two numbers counts.
    pub is_per_inch: bool,
}

impl Resolution {
    /// Takes a file's numbers, unless they tell nothing. `units_per_inch` is `None` if the file
    /// gives no unit.
    pub(crate) fn new(across: f64, down: f64, units_per_inch: Option<f64>) -> Option<Self> {
        let is_sound = across.is_normal() && down.is_normal() && across > 0.0 && down > 0.0;
        let says_only_square = units_per_inch.is_none() && across == down;
        if !is_sound || says_only_square {
            return None;
        }
        let factor = units_per_inch.unwrap_or(1.0);
        Some(Self {
            across: across * factor,
            down: down * factor,
            is_per_inch: units_per_inch.is_some(),
        })
    }

    /// Reads the resolution of a TIFF's page, or of an EXIF block.
    pub(crate) fn in_directory(directory: Directory<'_>) -> Option<Self> {
        let units_per_inch = match directory.get(RESOLUTION_UNIT_TAG) {
            None | Some(INCH) => Some(1.0),
            Some(CENTIMETRE) => Some(CENTIMETRES_PER_INCH),
            Some(_) => None,
        };
        let across = directory.fraction(X_RESOLUTION_TAG)?;
        let down = directory.fraction(Y_RESOLUTION_TAG)?;
        Self::new(across, down, units_per_inch)
    }

    pub(crate) fn turned(mut self, orientation: Orientation) -> Self {
        if orientation::swaps_sides(orientation) {
            std::mem::swap(&mut self.across, &mut self.down);
        }
        self
    }

    /// The pixels to a metre, across and down. If the unit is not known, this is their ratio.
    pub fn per_metre_or_ratio(self) -> [u32; 2] {
        if !self.is_per_inch {
            return self.ratio().map(u32::from);
        }
        [self.across, self.down].map(|dots| (dots / METRES_PER_INCH).round() as u32)
    }

    /// Two whole numbers that are to each other as `across` is to `down`.
    pub fn ratio(self) -> [u16; 2] {
        let larger = self.across.max(self.down);
        [self.across, self.down]
            .map(|dots| (dots / larger * LARGER_OF_RATIO).round().max(1.0) as u16)
    }

    /// A pixel's width divided by its height.
    pub fn pixel_aspect(self) -> f64 {
        self.down / self.across
    }
}
