//! Hides boxes in a picture that may have transparency.

use faceloc::Rect;
use faceloc::hide::Hider;
use faceloc::internal::{Plane, hide_in_plane};
use faceloc_formats::Raster;
use image::Rgb;

/// This gray replaces the colours that transparency has erased, so that they neither stay in the
/// copy nor have a share in the blur beside them.
const ERASED: Rgb<u8> = Rgb([128; 3]);

pub fn hide_in_raster(hider: Hider, raster: &mut Raster, boxes: &[Rect<f32>]) {
    if let Some(alpha) = &mut raster.alpha {
        for (pixel, &opacity) in raster.image.pixels_mut().zip(alpha.as_raw()) {
            if opacity == 0 {
                *pixel = ERASED;
            }
        }
        // A face can be drawn in the transparency too.
        let plane = Plane {
            width: alpha.width() as usize,
            height: alpha.height() as usize,
            values: alpha,
            stride: 1,
            subsampling: 1,
            black: u8::MAX,
        };
        hide_in_plane(hider, plane, boxes, [1.0, 1.0]);
    }
    hider.hide(&mut raster.image, boxes);
}

#[cfg(test)]
mod tests {
    use faceloc::hide::{Margin, Style};
    use image::{GrayImage, RgbImage};

    use super::*;

    #[test]
    fn a_solid_box_is_opaque_and_erased_colours_are_gone() {
        let mut raster = Raster {
            image: RgbImage::from_pixel(4, 1, Rgb([200; 3])),
            alpha: GrayImage::from_raw(4, 1, vec![0, 50, 0, 50]),
        };
        let left_half = Rect {
            left: 0.0,
            top: 0.0,
            right: 2.0,
            bottom: 1.0,
        };
        let hider = Hider::new().style(Style::Solid).margin(Margin::Pixels(0.0));
        hide_in_raster(hider, &mut raster, &[left_half]);

        let reds: Vec<u8> = raster.image.pixels().map(|pixel| pixel[0]).collect();
        assert_eq!(reds, [0, 0, 128, 200]);
        assert_eq!(raster.alpha.unwrap().into_raw(), [255, 255, 0, 50]);
    }
}
