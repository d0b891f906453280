//! The picture of one face that goes into its person's folder.

use faceloc::Rect;
use faceloc_formats::encode::encode_thumbnail;
use faceloc_rows::BoxedError;
use faceloc_scan::square_around;
use image::RgbImage;

/// The width and the height of a crop. Its face is then large enough for any detector.
const PIXELS: u32 = 160;

/// A crop shows this many times the longer side of its face's box.
const ROOM: f32 = 1.5;

/// Where a face is in its picture.
#[derive(Clone, Copy)]
pub struct Portrait {
    pub rect: Rect<f32>,
    pub keypoints: Option<[[f32; 2]; 5]>,
}

impl Portrait {
    /// The share of its size at which the picture still has enough pixels for the crop.
    pub fn least_scale(self) -> f32 {
        (PIXELS as f32 / self.length()).min(1.0)
    }

    /// The crop as a JPEG. `image` is the picture at this `scale`.
    pub fn jpeg(self, image: &RgbImage, scale: f32) -> Result<Vec<u8>, BoxedError> {
        let rect = self.rect.map(|edge| f64::from(edge * scale));
        let middle = [
            (rect.left + rect.right) / 2.0,
            (rect.top + rect.bottom) / 2.0,
        ];
        let length = f64::from(self.length() * scale);
        let crop = square_around(image, middle, length, PIXELS, self.quarter_turns())?;
        Ok(encode_thumbnail(&crop)?)
    }

    fn length(self) -> f32 {
        ROOM * self.rect.width().max(self.rect.height()).max(1.0)
    }

    /// How often the crop has to be turned clockwise for the mouth to be below the eyes.
    fn quarter_turns(self) -> u8 {
        let Some([right_eye, left_eye, _, mouth_right, mouth_left]) = self.keypoints else {
            return 0;
        };
        let [x, y] = [0, 1]
            .map(|axis| mouth_right[axis] + mouth_left[axis] - right_eye[axis] - left_eye[axis]);
        match (x.abs() > y.abs(), x > 0.0, y < 0.0) {
            (true, true, _) => 1,
            (true, false, _) => 3,
            (false, _, true) => 2,
            (false, _, false) => 0,
        }
    }
}
