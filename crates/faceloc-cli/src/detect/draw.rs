//! Draws a face's box, score and points.

use faceloc::DescribedFace;
use font8x8::legacy::BASIC_LEGACY;
use image::{Rgb, RgbImage};

const GREEN: Rgb<u8> = Rgb([0, 230, 90]);
const BLACK: Rgb<u8> = Rgb([0, 0, 0]);

pub fn face(
    image: &mut RgbImage,
    DescribedFace {
        face, landmarks, ..
    }: &DescribedFace,
) {
    let [top, right, bottom, left] = [face.top, face.right, face.bottom, face.left].map(i64::from);
    // Lines and letters grow with the box, so that they can be read on a large photo and do not hide a small face.
    let scale = ((right - left) / 70).max(1);
    let line = scale + 1;
    for (x, y, width, height) in [
        (left, top, right - left, line),
        (left, bottom - line, right - left, line),
        (left, top, line, bottom - top),
        (right - line, top, line, bottom - top),
    ] {
        fill(image, (x, y), (width, height), GREEN);
    }
    let keypoints = face
        .keypoints
        .iter()
        .flatten()
        .map(|point| point.map(|value| value as i32));
    for [x, y] in landmarks.clone().unwrap_or_else(|| keypoints.collect()) {
        fill(
            image,
            (i64::from(x) - line / 2, i64::from(y) - line / 2),
            (line, line),
            GREEN,
        );
    }
    let text = face
        .label
        .iter()
        .fold(format!("{:.2}", face.score), |score, label| {
            format!("{score} {label}")
        });
    let y = if top >= 10 * scale {
        top - 10 * scale
    } else {
        top
    };
    fill(
        image,
        (left, y),
        ((8 * text.chars().count() as i64 + 2) * scale, 10 * scale),
        GREEN,
    );
    for (index, character) in (0..).zip(text.chars()) {
        for (row, bits) in (0..).zip(
            BASIC_LEGACY
                .get(character as usize)
                .unwrap_or(&BASIC_LEGACY[usize::from(b'?')]),
        ) {
            for column in (0..8).filter(|column| bits >> column & 1 == 1) {
                fill(
                    image,
                    (
                        left + (8 * index + column + 1) * scale,
                        y + (row + 1) * scale,
                    ),
                    (scale, scale),
                    BLACK,
                );
            }
        }
    }
}

fn fill(image: &mut RgbImage, (x, y): (i64, i64), (width, height): (i64, i64), color: Rgb<u8>) {
    for y in y.max(0)..(y + height).min(image.height().into()) {
        for x in x.max(0)..(x + width).min(image.width().into()) {
            image.put_pixel(x as u32, y as u32, color);
        }
    }
}
