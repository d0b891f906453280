//! Hides faces in images and in the frames of a video, as `faceloc blur` does.
//!
//! A box is replaced by the mean colours of a few large cells, however large the box is. Unlike an
//! ordinary blur, that leaves no detail which could be sharpened again.
//!
//! ```
//! use faceloc::Rect;
//! use faceloc::hide::{Hider, Margin, Style};
//! use faceloc::image::{Rgb, RgbImage};
//!
//! let mut image = RgbImage::from_pixel(100, 100, Rgb([200, 150, 120]));
//! let face = Rect { left: 40.0, top: 30.0, right: 60.0, bottom: 56.0 };
//!
//! let hider = Hider::new().style(Style::Solid).margin(Margin::Pixels(4.0));
//! hider.hide(&mut image, &[face]);
//! assert_eq!(image[(50, 28)], Rgb([0, 0, 0]));
//! ```
//!
//! A detector misses a face in some frames of a video. [`Sightings`] works out the boxes that hide
//! it in those frames too.

mod ellipse;
pub(crate) mod hider;
pub(crate) mod plane;
pub(crate) mod sightings;
mod span;
pub(crate) mod style;

pub use hider::Hider;
pub use sightings::Sightings;
pub use style::{Margin, Shape, Style};
