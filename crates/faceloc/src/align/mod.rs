//! Says where a face's chip lies in its image, so that the face is upright and of the size that an
//! encoder takes. dlib's chip has every byte that dlib would give, since stored encodings have to
//! match.
//!
//! | Module | Job |
//! |---|---|
//! | `template` | Says where dlib's landmarks should lie in its chip |
//! | `square` | Describes the part of an image that becomes that chip |
//! | `jitter` | Makes slightly changed copies of such a chip |
//! | `keypoints` | Places the chip of the ONNX encoders |

mod jitter;
pub mod keypoints;
mod square;
mod template;

use faceloc_tensor::{Cut, Size};
pub use jitter::Jitter;
pub use square::SIDE;
use square::Square;

use crate::similarity::Similarity;

/// dlib's chip of the face that has these 5 or 68 landmarks. What lies outside the image is black.
pub fn chip(image: Size, points: &[[i32; 2]]) -> Cut {
    let chip_to_image = Similarity::between(template::pairs(points).into_iter());
    let side = SIDE as f64 * chip_to_image.scale();
    let square = Square {
        centre: chip_to_image.apply([SIDE as f64 / 2.0; 2]),
        reach: (side - 1.0) / 2.0,
        angle: chip_to_image.angle(),
    };
    square.cut_from(image)
}
