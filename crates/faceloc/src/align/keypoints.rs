//! The chip of SFace and ArcFace, as OpenCV's `alignCrop` and InsightFace's `norm_crop` cut it.

use faceloc_tensor::{Cut, Size};

use crate::error::Error;
use crate::similarity::{Point, Similarity};

/// The width and the height of a chip.
pub const SIDE: usize = 112;

/// Where the five keypoints belong in a chip. The figures are those that the encoders were trained
/// on.
const KEYPOINTS: [Point; 5] = [
    [38.2946, 51.6963],
    [73.5318, 51.5014],
    [56.0252, 71.7366],
    [41.5493, 92.3655],
    [70.7299, 92.2041],
];

/// Where dlib's 5 landmarks lie in a chip that is cut by YuNet's keypoints. These are their means
/// over 500 frontal photos.
const LANDMARKS: [Point; 5] = [
    [80.9, 52.2],
    [66.2, 53.1],
    [29.5, 52.8],
    [44.4, 53.4],
    [55.8, 80.9],
];

/// The chip of the face that has these keypoints.
pub fn chip(keypoints: &[[f32; 2]; 5]) -> Result<Cut, Error> {
    let numbers = keypoints.as_flattened();
    if !numbers.iter().all(|number| number.is_finite()) {
        return Err(Error::InvalidInput(format!(
            "the keypoints {keypoints:?} have a number that is not finite"
        )));
    }
    let points = keypoints.iter().map(|point| point.map(f64::from));
    Ok(cut(Similarity::between(points.zip(KEYPOINTS))))
}

/// The chip of a face that has no keypoints, but these 5 landmarks of dlib's.
pub fn chip_by_landmarks(_image: Size, landmarks: &[[i32; 2]]) -> Cut {
    let points = landmarks.iter().map(|point| point.map(f64::from));
    cut(Similarity::between(points.zip(LANDMARKS)))
}

fn cut(image_to_chip: Similarity) -> Cut {
    Cut::Warp(image_to_chip.inverse().as_warp())
}
