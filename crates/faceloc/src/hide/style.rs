//! What a hidden face looks like, and how much is hidden round it.

/// What a hidden face looks like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Style {
    /// A smooth blend of a few colours.
    #[default]
    Blur,
    /// A few squares, each of one colour.
    Mosaic,
    /// Plain black.
    Solid,
}

/// The outline of what is hidden.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Shape {
    /// The face's box and its margin.
    #[default]
    Box,
    /// An ellipse that hides all of the box and reaches to the ends of its margin, with a soft edge
    /// beyond that.
    Ellipse,
}

/// How much a box is widened on each of its four sides. The default is a quarter of the box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Margin {
    /// A fraction of the box's width on the left and right, and of its height above and below.
    Fraction(f64),
    /// A number of pixels.
    Pixels(f64),
}

impl Default for Margin {
    fn default() -> Self {
        Self::Fraction(0.25)
    }
}

impl Margin {
    /// The pixels that the margin adds to each end of a side of this length.
    pub fn pixels(self, side: f64) -> f64 {
        match self {
            Self::Fraction(fraction) => fraction * side,
            Self::Pixels(pixels) => pixels,
        }
    }
}
