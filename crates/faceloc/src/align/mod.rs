//! Makes dlib's face chip: a face that is turned upright and scaled to the square that the encoder
//! takes. Every byte is the one that dlib would give, since stored encodings have to match.
//!
//! | Module | Job |
//! |---|---|
//! | `template` | Says where the landmarks should lie in a chip |
//! | `square` | Describes the part of an image that becomes a chip |
//! | `cut` | Makes the chip of such a square, with `halve` and then `sample` |
//! | `jitter` | Makes slightly changed copies of a chip |
//!
//! The chip of the ONNX encoders is another one. `keypoints` places it, and `warp` samples it.

mod buffer;
mod cut;
mod halve;
mod jitter;
pub mod keypoints;
mod sample;
mod square;
mod template;
mod warp;

pub use buffer::copy_of;
use faceloc_cpu::RgbBuffer;
use faceloc_tensor::Pixels;
pub use jitter::Jitter;
pub use square::SIDE;
use square::Square;

use crate::error::Error;
use crate::similarity::Similarity;

/// The chip of the face that has these 5 or 68 landmarks. What lies outside the image is black.
pub fn chip(image: Pixels<'_>, points: &[[i32; 2]]) -> Result<RgbBuffer, Error> {
    let chip_to_image = Similarity::between(template::pairs(points).into_iter());
    let side = SIDE as f64 * chip_to_image.scale();
    let square = Square {
        centre: chip_to_image.apply([SIDE as f64 / 2.0; 2]),
        reach: (side - 1.0) / 2.0,
        angle: chip_to_image.angle(),
    };
    cut::cut(image, square)
}
