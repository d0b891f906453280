//! The sizes at which a search is refused, before anything is allocated for it.

use faceloc_tensor::{Plan, Size};

use crate::error::Error;
use crate::models::{Canvas, FaceModel, Scale};

/// The longest side after upsampling. Positions in a row are summed in f32, which holds little
/// beyond this.
const MAX_SIDE: usize = 1 << 20;

/// The most cells of canvas for each pixel allowed. The published pyramid needs under 4 for a
/// photo, but a model's own paddings and ratio could ask for far more.
const CANVAS_PER_PIXEL: u64 = 8;

/// The canvas of a tiny image is mostly margins, so it is allowed as much as one of this many
/// pixels.
const LEAST_CANVAS_PIXELS: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Limits {
    /// The most pixels of an image after upsampling.
    pub max_pixels: u64,
}

impl Limits {
    /// Refuses an image that has too many pixels, or too long a side, once it is upsampled.
    pub fn check(self, scale: Scale) -> Result<(), Error> {
        // After this many doublings any size has saturated.
        let doublings = scale.upsample.min(usize::BITS as usize);
        let large = (0..doublings).fold(scale.size, |size, _| size.upsampled());
        if large.area() as u64 > self.max_pixels {
            let fix = "upsample less, or raise max_pixels (--max-pixels)";
            return Err(too_large(
                scale,
                &format!("{} pixels; {fix}", self.max_pixels),
            ));
        }
        if large.width.max(large.height) > MAX_SIDE {
            return Err(too_large(scale, &format!("{MAX_SIDE} pixels on a side")));
        }
        Ok(())
    }

    /// Refuses a canvas that is too large. One of a model's usual size passes under any limit.
    pub fn check_canvas(self, canvas: Canvas) -> Result<(), Error> {
        let Size { width, height } = canvas.size;
        let most_pixels = self.max_pixels.max(LEAST_CANVAS_PIXELS);
        let limit = if canvas.image.area() as u64 > most_pixels
            || canvas.size.area() as u64 > most_pixels.saturating_mul(2)
        {
            format!(
                "{} pixels; raise max_pixels (--max-pixels), or ask",
                self.max_pixels
            )
        } else if width.max(height) > MAX_SIDE {
            format!("{MAX_SIDE} pixels on a side; ask")
        } else {
            return Ok(());
        };
        Err(Error::TooLarge(format!(
            "a canvas of {width}×{height} pixels is past the limit of {limit} for fewer \
             upsamplings, a larger min_face or a smaller det_size"
        )))
    }

    /// A model's plan for an image, or `None` if that has no pixels.
    pub fn plan(self, model: &dyn FaceModel, scale: Scale) -> Result<Option<Plan>, Error> {
        if scale.size.area() == 0 {
            return Ok(None);
        }
        self.check(scale)?;
        let plan = model.plan(scale.size, scale.upsample);
        let most_cells = self
            .max_pixels
            .max(LEAST_CANVAS_PIXELS)
            .saturating_mul(CANVAS_PER_PIXEL);
        if plan.canvas.area() as u64 > most_cells {
            return Err(too_large(
                scale,
                "this model's pyramid; raise max_pixels (--max-pixels)",
            ));
        }
        Ok(Some(plan))
    }
}

fn too_large(scale: Scale, limit: &str) -> Error {
    let Size { width, height } = scale.size;
    let upsampled = match scale.upsample {
        0 => String::new(),
        times => format!(" at upsample {times}"),
    };
    Error::TooLarge(format!(
        "{width}×{height} pixels{upsampled} is past the limit of {limit}"
    ))
}
