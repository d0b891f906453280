//! The sizes that a search is refused at, before anything is allocated for it.

use faceloc_tensor::{Plan, Size};

use crate::Error;
use crate::model::FaceModel;

/// The longest side after upsampling. Positions in a row are summed in f32, which holds little beyond this.
const MAX_SIDE: usize = 1 << 20;

/// The most cells of canvas for each pixel allowed. The published pyramid needs under 4 for a photo, but a model's own
/// paddings and ratio could ask for far more.
const CANVAS_PER_PIXEL: u64 = 8;

#[derive(Clone, Copy)]
pub struct Limits {
    /// After upsampling.
    pub max_pixels: u64,
}

impl Limits {
    pub fn check(self, size: Size, upsample: usize) -> Result<(), Error> {
        let large = (0..upsample.min(64)).fold(size, |size, _| size.upsampled());
        if large.area() as u64 > self.max_pixels {
            let limit = format!(
                "{} pixels; upsample less, or raise max_pixels (--max-pixels)",
                self.max_pixels
            );
            return Err(too_large(size, upsample, &limit));
        }
        if large.width.max(large.height) > MAX_SIDE {
            return Err(too_large(
                size,
                upsample,
                &format!("{MAX_SIDE} pixels on a side"),
            ));
        }
        Ok(())
    }

    /// A model's plan for an image, or `None` if that has no pixels.
    pub fn plan(
        self,
        model: &dyn FaceModel,
        size: Size,
        upsample: usize,
    ) -> Result<Option<Plan>, Error> {
        if size.area() == 0 {
            return Ok(None);
        }
        self.check(size, upsample)?;
        let plan = model.plan(size, upsample);
        if plan.canvas.area() as u64
            > self
                .max_pixels
                .max(1 << 20)
                .saturating_mul(CANVAS_PER_PIXEL)
        {
            return Err(too_large(
                size,
                upsample,
                "this model's pyramid; raise max_pixels (--max-pixels)",
            ));
        }
        Ok(Some(plan))
    }
}

fn too_large(Size { width, height }: Size, upsample: usize, limit: &str) -> Error {
    let upsampled = if upsample > 0 {
        format!(" at upsample {upsample}")
    } else {
        String::new()
    };
    Error::TooLarge(format!(
        "{width}×{height} pixels{upsampled} is past the limit of {limit}"
    ))
}
