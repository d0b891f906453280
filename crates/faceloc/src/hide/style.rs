//! What a hidden face looks like, and how much is hidden round it.

/// The largest margin without a unit. A bare 20 could mean pixels or per cent, but hardly twenty
/// times the box.
const LARGEST_FRACTION: f64 = 4.0;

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

/// Reads a margin such as `0.25`, `25%` or `20px`. The error says what to give instead.
pub fn parse_margin(text: &str) -> Result<Margin, String> {
    let number_up_to = |text: &str, largest: f64| {
        let number: f64 = text.parse().ok()?;
        (0.0..=largest).contains(&number).then_some(number)
    };
    let margin = if let Some(percent) = text.strip_suffix('%') {
        number_up_to(percent, f64::MAX).map(|percent| Margin::Fraction(percent / 100.0))
    } else if let Some(pixels) = text.strip_suffix("px") {
        number_up_to(pixels, f64::MAX).map(Margin::Pixels)
    } else {
        number_up_to(text, LARGEST_FRACTION).map(Margin::Fraction)
    };
    margin.ok_or_else(|| {
        format!(
            "give a fraction up to {LARGEST_FRACTION} such as 0.25, a percentage such as 25%, or \
             pixels such as 20px"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_margin_needs_its_unit() {
        assert_eq!(parse_margin("20%"), Ok(Margin::Fraction(0.2)));
        assert_eq!(parse_margin("20px"), Ok(Margin::Pixels(20.0)));
        assert_eq!(parse_margin("4"), Ok(Margin::Fraction(4.0)));
        for wrong in ["20", "-1px", "inf%", "NaN", ""] {
            assert!(parse_margin(wrong).is_err(), "{wrong}");
        }
    }
}
