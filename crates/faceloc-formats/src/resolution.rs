//! How densely an image's pixels lie, which tells its size on paper and the shape of a pixel.

use image::metadata::Orientation;

use super::ifd::Directory;
use super::orientation;

const X_RESOLUTION_TAG: u16 = 282;
const Y_RESOLUTION_TAG: u16 = 283;
const RESOLUTION_UNIT_TAG: u16 = 296;

pub const CENTIMETRES_PER_INCH: f64 = 2.54;
pub const METRES_PER_INCH: f64 = 0.0254;

/// Many small numbers divide it, so usual ratios come out exactly.
const LARGER_OF_RATIO: f64 = 2640.0;

/// Pixels to a length, along each side. Both numbers are positive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resolution {
    /// Along a row.
    pub across: f64,
    /// Along a column.
    pub down: f64,
    /// Whether that length is an inch. Otherwise only the ratio of the two counts.
    pub is_per_inch: bool,
}

impl Resolution {
    /// `units_per_inch` is `None` where a file gives no unit. The result is `None` if the numbers tell nothing.
    pub(super) fn new(across: f64, down: f64, units_per_inch: Option<f64>) -> Option<Self> {
        let is_sound = across.is_normal() && down.is_normal() && across > 0.0 && down > 0.0;
        if !is_sound || (units_per_inch.is_none() && across == down) {
            return None;
        }
        let factor = units_per_inch.unwrap_or(1.0);
        Some(Self {
            across: across * factor,
            down: down * factor,
            is_per_inch: units_per_inch.is_some(),
        })
    }

    /// That of a TIFF's page, or of an EXIF block.
    pub(super) fn in_directory(directory: Directory<'_>) -> Option<Self> {
        let units_per_inch = match directory.get(RESOLUTION_UNIT_TAG) {
            None | Some(2) => Some(1.0),
            Some(3) => Some(CENTIMETRES_PER_INCH),
            Some(_) => None,
        };
        Self::new(
            directory.fraction(X_RESOLUTION_TAG)?,
            directory.fraction(Y_RESOLUTION_TAG)?,
            units_per_inch,
        )
    }

    pub(super) fn turned(self, orientation: Orientation) -> Self {
        if orientation::swaps_sides(orientation) {
            Self {
                across: self.down,
                down: self.across,
                ..self
            }
        } else {
            self
        }
    }

    /// The pixels to a metre, across and down, if the length is known.
    pub fn per_metre(self) -> Option<[u32; 2]> {
        self.is_per_inch
            .then(|| [self.across, self.down].map(|dots| (dots / METRES_PER_INCH).round() as u32))
    }

    /// Two whole numbers that are to each other as `across` is to `down`.
    pub fn ratio(self) -> [u16; 2] {
        let larger = self.across.max(self.down);
        [self.across, self.down]
            .map(|dots| (dots / larger * LARGER_OF_RATIO).round().max(1.0) as u16)
    }

    /// How many times as wide as high a pixel is.
    pub fn pixel_aspect(self) -> f64 {
        self.down / self.across
    }
}
