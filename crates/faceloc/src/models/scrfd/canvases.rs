//! The canvases on which an image is searched: InsightFace's, and larger ones for small faces.

use std::fmt;

use faceloc_tensor::Size;

use crate::models::interface::{Canvas, Zoom};

/// InsightFace 2.1 searches both. The small one finds a face that fills the image.
const DEFAULT_SIZES: [Size; 2] = [Size::new(128, 128), Size::new(640, 640)];

/// The smallest face that is found at all, in the pixels of a canvas.
pub const SMALLEST_FACE: u32 = 10;

/// The smallest face that is found about as often as any larger one.
pub const CLEAR_FACE: u32 = 32;

/// One canvas finds faces over a wider range of sizes than this, so further ones are this many
/// times apart.
const BETWEEN_CANVASES: f64 = 4.0;

/// A further canvas is left out unless it shows the image this many times as large as
/// InsightFace's.
const LEAST_GAIN: f64 = 1.1;

/// A limit on a scale and on a side that is far beyond any allowed, and keeps them countable.
const FAR_TOO_LARGE: f64 = 1e9;

pub struct Sizes {
    /// The sizes into which InsightFace would fit an image.
    fitted: Vec<Size>,
    /// The sides of a canvas are a multiple of this.
    multiple: usize,
}

impl Sizes {
    /// As in InsightFace, a file that is `fixed` to one size is run at that, whatever is `asked`
    /// for.
    pub fn new(fixed: Option<Size>, asked: Option<Size>, multiple: usize) -> Self {
        if let Some(Size { width, height }) = fixed
            && asked.is_some_and(|asked| Some(asked) != fixed)
        {
            log::warn!(
                "det_size (--det-size) is not used, since this file is fixed to {width}x{height}; \
                 min_face (--min-face) finds smaller faces with it"
            );
        }
        Self {
            fitted: fixed
                .or(asked)
                .map_or(DEFAULT_SIZES.into(), |size| vec![size]),
            multiple,
        }
    }

    /// The canvases for an image of at least one pixel, the smallest first.
    pub fn canvases(&self, image: Size, zoom: Zoom) -> Vec<Canvas> {
        let fit = |&size: &Size| self.fit(image, size);
        let mut canvases: Vec<Canvas> = self.fitted.iter().map(fit).collect();
        let fitted_scale = scale_to_fit(image, self.fitted[self.fitted.len() - 1]);

        let mut scale = wanted_scale(zoom, fitted_scale).min(FAR_TOO_LARGE);
        let place = canvases.len();
        while scale > LEAST_GAIN * fitted_scale {
            canvases.insert(place, self.scaled(image, scale));
            scale /= BETWEEN_CANVASES;
        }
        canvases
    }

    /// InsightFace rounds the shorter side down, and takes the scale of the heights for both axes.
    fn fit(&self, image: Size, size: Size) -> Canvas {
        let tallness = image.height as f64 / image.width as f64;
        let width = size.width as f64;
        let height = size.height as f64;
        let drawn = if tallness > height / width {
            whole_size(height / tallness, height)
        } else {
            whole_size(width, width * tallness)
        };
        Canvas {
            size: whole_size(width, height).padded(self.multiple),
            image: drawn,
            scale: [drawn.height as f64 / image.height as f64; 2],
        }
    }

    /// A canvas that just holds the image at a scale.
    fn scaled(&self, image: Size, scale: f64) -> Canvas {
        let width = image.width as f64;
        let height = image.height as f64;
        let drawn = whole_size((width * scale).round(), (height * scale).round());
        Canvas {
            size: drawn.padded(self.multiple),
            image: drawn,
            scale: [drawn.width as f64 / width, drawn.height as f64 / height],
        }
    }
}

fn scale_to_fit(image: Size, size: Size) -> f64 {
    let across = size.width.max(1) as f64 / image.width as f64;
    let down = size.height.max(1) as f64 / image.height as f64;
    across.min(down)
}

/// The largest scale at which the image is to be shown. An upsampling doubles the one that fits.
fn wanted_scale(zoom: Zoom, fitted_scale: f64) -> f64 {
    match zoom {
        Zoom::Upsample(times) => fitted_scale * f64::from(times).exp2(),
        Zoom::MinFace(pixels) => {
            let on_canvas = pixels.clamp(SMALLEST_FACE, CLEAR_FACE);
            f64::from(on_canvas) / f64::from(pixels)
        }
    }
}

/// Rounds down, but not to nothing.
fn whole_size(width: f64, height: f64) -> Size {
    let whole = |side: f64| side.clamp(1.0, FAR_TOO_LARGE) as usize;
    Size::new(whole(width), whole(height))
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |size: &Size| format!("{}x{}", size.width, size.height);
        let sizes: Vec<String> = self.fitted.iter().map(text).collect();
        f.write_str(&sizes.join(" and "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sides of each canvas, and of the image on it.
    fn sides(asked: Option<Size>, image: Size, zoom: Zoom) -> Vec<[usize; 4]> {
        let canvases = Sizes::new(None, asked, 32).canvases(image, zoom);
        let sides =
            |Canvas { size, image, .. }| [size.width, size.height, image.width, image.height];
        canvases.into_iter().map(sides).collect()
    }

    const PHOTO: Size = Size::new(6000, 4000);
    const FITTED: [[usize; 4]; 2] = [[128, 128, 128, 85], [640, 640, 640, 426]];

    #[test]
    fn a_search_for_large_faces_is_insightfaces() {
        assert_eq!(sides(None, PHOTO, Zoom::Upsample(0)), FITTED);
        assert_eq!(sides(None, PHOTO, Zoom::MinFace(500)), FITTED);
    }

    #[test]
    fn a_search_for_small_faces_adds_canvases_up_to_their_scale() {
        let canvases = sides(None, PHOTO, Zoom::MinFace(20));
        assert_eq!(canvases[..2], FITTED);
        assert_eq!(
            canvases[2..],
            [[1504, 1024, 1500, 1000], [6016, 4000, 6000, 4000]]
        );
        assert_eq!(
            sides(None, PHOTO, Zoom::Upsample(1))[2..],
            [[1280, 864, 1280, 853]]
        );
    }

    #[test]
    fn an_odd_size_is_padded_and_a_thin_image_keeps_a_row() {
        let asked = Some(Size::new(500, 300));
        assert_eq!(
            sides(asked, PHOTO, Zoom::Upsample(0)),
            [[512, 320, 450, 300]]
        );
        assert_eq!(
            sides(asked, Size::new(9000, 2), Zoom::Upsample(0)),
            [[512, 320, 500, 1]]
        );
    }
}
