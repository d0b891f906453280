//! How a chip or a canvas is taken from an image: where its pixels lie there, and a rule for
//! sampling them. Each rule is defined to the bit, so a device gets the host's very bytes.

use super::window::Window;
use crate::Size;

/// How an image becomes the one that a graph is run on. The job's plan has the result's size.
#[derive(Clone, Debug, PartialEq)]
pub enum Cut {
    /// The rule of OpenCV's `warpAffine`.
    Warp(Warp),
    /// The rule of dlib's `extract_image_chip`.
    Halved(Halved),
    /// The rule of OpenCV's bilinear `resize`.
    Resized(Resized),
}

/// Bilinear samples of the image itself, which fades to black beyond its edges.
///
/// The chip's pixel in some column and row is at `origin + column * across + row * down`. These are
/// `[x, y]` in fixed point, and none is beyond 2⁵⁵. The bits that a weight has no room for are
/// dropped, and a sample is rounded to the nearest byte.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Warp {
    /// The place of the chip's top left pixel.
    pub origin: [i64; 2],
    /// The step from one column of the chip to the next.
    pub across: [i64; 2],
    /// The step from one row of the chip to the next.
    pub down: [i64; 2],
}

impl Warp {
    /// A place has this many bits for the fraction of a pixel.
    pub const FRACTION_BITS: usize = 24;
    /// The weights of two neighbouring pixels add up to 2 to the power of this.
    pub const WEIGHT_BITS: usize = 8;

    /// The chip is black, since all of it lies outside the image.
    pub const OUTSIDE: Self = Self {
        origin: [-2 << Self::FRACTION_BITS; 2],
        across: [0, 0],
        down: [0, 0],
    };

    /// The chip has the image's own pixels.
    pub const IDENTITY: Self = Self {
        origin: [0, 0],
        across: [1 << Self::FRACTION_BITS, 0],
        down: [0, 1 << Self::FRACTION_BITS],
    };
}

/// Bilinear samples of a window that has been halved some times, each time by a 5×5 binomial filter
/// whose sums are rounded down.
///
/// The chip's pixel in some column and row is at `across * column + down * row + origin`, as
/// `[x, y]` in the last of the halves. A sample is computed in `f64` and rounded down, and it is
/// black unless all four of its neighbours are there.
#[derive(Clone, Debug, PartialEq)]
pub struct Halved {
    /// The part of the image that is read.
    pub window: Window,
    /// How often the window is halved.
    pub halvings: u32,
    /// The place of the chip's top left pixel.
    pub origin: [f64; 2],
    /// The step from one column of the chip to the next.
    pub across: [f64; 2],
    /// The step from one row of the chip to the next.
    pub down: [f64; 2],
}

impl Halved {
    /// The size of an image after one halving. Nothing is left of one with a side of 8 or less.
    pub fn half_of(Size { width, height }: Size) -> Size {
        const TOO_SHORT: usize = 8;
        if width <= TOO_SHORT || height <= TOO_SHORT {
            return Size::default();
        }
        Size::new((width - 3) / 2, (height - 3) / 2)
    }
}

/// The whole image at another size, in the top left corner of a black canvas.
///
/// Two rows are each blended across, and lose their 4 low bits. Each is then multiplied by its
/// weight and loses 16 bits, and their sum is rounded by 2 more.
#[derive(Clone, Debug, PartialEq)]
pub struct Resized {
    /// What each column of the result is made of.
    pub columns: Vec<Blend>,
    /// What each row of the result is made of.
    pub rows: Vec<Blend>,
}

/// Two rows or two columns of an image, and their weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blend {
    /// Their numbers.
    pub sources: [u32; 2],
    /// Their weights, which add up to 2,048.
    pub weights: [u16; 2],
}
