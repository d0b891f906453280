//! Draws a face's box, points and score on its image.

use faceloc::{DescribedFace, Face, Rect};
use font8x8::legacy::BASIC_LEGACY;
use image::{Rgb, RgbImage};

const GREEN: Rgb<u8> = Rgb([0, 230, 90]);
const BLACK: Rgb<u8> = Rgb([0, 0, 0]);

/// A dot of the font grows by a pixel for each so many pixels of a box's width. So letters and
/// lines can be seen on a large photo, and do not hide a small face.
const WIDTH_PER_DOT: i64 = 70;

/// The width and height of a letter, in dots.
const LETTER_DOTS: i64 = 8;

/// The border round a caption's text, in dots.
const BORDER_DOTS: i64 = 1;

pub fn draw_face(image: &mut RgbImage, described: &DescribedFace) {
    let rect = described.face.rect().map(i64::from);
    let dot = (rect.width() / WIDTH_PER_DOT).max(1);
    let line = dot + 1;
    draw_outline(image, rect, line);
    for [x, y] in points(described) {
        let left = i64::from(x) - line / 2;
        let top = i64::from(y) - line / 2;
        fill(image, rect_at(left, top, line, line), GREEN);
    }
    draw_caption(image, &caption(&described.face), rect, dot);
}

/// A face's landmarks, or else its keypoints.
fn points(described: &DescribedFace) -> Vec<[i32; 2]> {
    if let Some(landmarks) = &described.landmarks {
        return landmarks.clone();
    }
    let keypoints = described.face.keypoints.iter().flatten();
    keypoints.map(|&[x, y]| [x as i32, y as i32]).collect()
}

fn caption(face: &Face) -> String {
    match &face.label {
        Some(label) => format!("{:.2} {label}", face.score),
        None => format!("{:.2}", face.score),
    }
}

/// Draws lines of this thickness along the inside of `rect`.
fn draw_outline(image: &mut RgbImage, rect: Rect<i64>, line: i64) {
    let top_side = rect_at(rect.left, rect.top, rect.width(), line);
    let left_side = rect_at(rect.left, rect.top, line, rect.height());
    let bottom_side = top_side.shifted(0, rect.height() - line);
    let right_side = left_side.shifted(rect.width() - line, 0);
    for side in [top_side, bottom_side, left_side, right_side] {
        fill(image, side, GREEN);
    }
}

/// Draws text above a face's box, or inside it where there is no room above.
fn draw_caption(image: &mut RgbImage, text: &str, face: Rect<i64>, dot: i64) {
    let letters = text.chars().count() as i64;
    let width = (letters * LETTER_DOTS + 2 * BORDER_DOTS) * dot;
    let height = (LETTER_DOTS + 2 * BORDER_DOTS) * dot;
    let top = if face.top >= height {
        face.top - height
    } else {
        face.top
    };
    fill(image, rect_at(face.left, top, width, height), GREEN);

    let border = BORDER_DOTS * dot;
    let mut first_dot = rect_at(face.left + border, top + border, dot, dot);
    for letter in text.chars() {
        draw_letter(image, letter, first_dot);
        first_dot = first_dot.shifted(LETTER_DOTS * dot, 0);
    }
}

/// Draws a letter whose top left dot is `first_dot`. The font has only ASCII.
fn draw_letter(image: &mut RgbImage, letter: char, first_dot: Rect<i64>) {
    let unknown = &BASIC_LEGACY[usize::from(b'?')];
    let glyph = BASIC_LEGACY.get(letter as usize).unwrap_or(unknown);
    let dot = first_dot.width();
    for (row, bits) in (0..).zip(glyph) {
        for column in 0..LETTER_DOTS {
            if (bits >> column) & 1 == 1 {
                fill(image, first_dot.shifted(column * dot, row * dot), BLACK);
            }
        }
    }
}

fn rect_at(left: i64, top: i64, width: i64, height: i64) -> Rect<i64> {
    Rect {
        left,
        top,
        right: left + width,
        bottom: top + height,
    }
}

/// Fills the part of `rect` that is inside the image.
fn fill(image: &mut RgbImage, rect: Rect<i64>, color: Rgb<u8>) {
    let whole = rect_at(0, 0, image.width().into(), image.height().into());
    let Some(inside) = rect.intersection(whole) else {
        return;
    };
    for y in inside.top..inside.bottom {
        for x in inside.left..inside.right {
            image.put_pixel(x as u32, y as u32, color);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_is_outlined_with_its_caption_above_and_nothing_beyond_the_image() {
        let white = Rgb([255; 3]);
        let mut image = RgbImage::from_pixel(40, 40, white);
        let rect = rect_at(20, 20, 20, 20).map(|edge| edge as u32);
        draw_face(&mut image, &Face::new(rect, 1.0).into());

        for corner in [(20, 10), (20, 20), (39, 39), (38, 30)] {
            assert_eq!(image[corner], GREEN, "{corner:?}");
        }
        for untouched in [(20, 9), (19, 20), (37, 30)] {
            assert_eq!(image[untouched], white, "{untouched:?}");
        }
        assert!(image.pixels().any(|&pixel| pixel == BLACK));
    }
}
