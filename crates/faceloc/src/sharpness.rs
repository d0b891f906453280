//! Measures how sharp a face is, from its pixels alone.
//!
//! The middle of the face is reduced to a grid of gray cells, so that the measure depends neither
//! on the face's size nor much on noise. Blur takes more from the contrast between neighbouring
//! cells than from that between cells further apart, and the ratio of the two is the sharpness. It
//! is taken in four directions, and the lowest counts, since movement blurs a face in only one.

use faceloc_tensor::{Cut, Pixels, Size, Warp, Window};

use crate::error::Error;
use crate::face::Face;
use crate::picture::Picture;
use crate::sampling;

/// The side of the square that is measured, as a share of that of a square as large as the box.
const MEASURED_SHARE: f64 = 0.9;

/// The cells along each side of the grid, and the samples along each side of a cell.
const CELLS: usize = 20;
const SAMPLES: usize = 4;

/// The coarse contrast is that between cells which are this many steps apart.
const COARSE_STEPS: isize = 3;

/// The steps to a neighbouring cell, as `[x, y]`.
const DIRECTIONS: [[isize; 2]; 4] = [[1, 0], [0, 1], [1, 1], [1, -1]];

/// A sharpness is rounded to so many steps in 1.
const PRECISION: f64 = 1000.0;

type Grid = [[i64; CELLS]; CELLS];

/// The sharpness of each face. Of a picture that is only on a device, just the faces are read.
pub fn of_faces(picture: &Picture<'_>, faces: &[Face]) -> Result<Vec<f32>, Error> {
    if faces.is_empty() {
        return Ok(Vec::new());
    }
    let middle = |face| middle_of(face, picture.size());
    let windows: Vec<Window> = faces.iter().map(middle).collect();
    if let Some(image) = picture.on_device()
        && !picture.is_on_host()
    {
        let mut measured = Vec::with_capacity(windows.len());
        match image.read(&windows, &mut |_, pixels| measured.push(measure(pixels))) {
            Ok(()) => return measured.into_iter().collect(),
            Err(error) => log::debug!("the faces cannot be read from the GPU: {error}"),
        }
    }
    let pixels = picture.pixels()?;
    let in_window = |window| measure(pixels.window(window));
    windows.iter().map(in_window).collect()
}

/// The part of a face that is measured. It has at least one pixel, and is within the image.
fn middle_of(face: &Face, image: Size) -> Window {
    let rect = face.rect().map(f64::from);
    let side = MEASURED_SHARE * (rect.width() * rect.height()).abs().sqrt();
    let along = |start: f64, end: f64, image_side: usize| {
        let spare = (end - start - side).max(0.0) / 2.0;
        let first = ((start + spare) as usize).min(image_side - 1);
        first..((end - spare) as usize).clamp(first + 1, image_side)
    };
    Window {
        columns: along(rect.left, rect.right, image.width),
        rows: along(rect.top, rect.bottom, image.height),
    }
}

fn measure(pixels: Pixels<'_>) -> Result<f32, Error> {
    let grid = grid_of(pixels)?;
    let in_direction = |[x, y]: [isize; 2]| {
        let fine = contrast(&grid, [x, y]);
        let coarse = contrast(&grid, [COARSE_STEPS * x, COARSE_STEPS * y]);
        (fine / coarse.max(1.0)).sqrt()
    };
    let lowest = DIRECTIONS.map(in_direction).into_iter().fold(1.0, f64::min);
    Ok(((lowest * PRECISION).round() / PRECISION) as f32)
}

fn grid_of(pixels: Pixels<'_>) -> Result<Grid, Error> {
    let side = CELLS * SAMPLES;
    let step = |length: usize| ((length as i64 - 1) << Warp::FRACTION_BITS) / (side as i64 - 1);
    let from_corner_to_corner = Cut::Warp(Warp {
        origin: [0, 0],
        across: [step(pixels.size().width), 0],
        down: [0, step(pixels.size().height)],
    });
    let samples = sampling::cut(pixels, &from_corner_to_corner, Size::new(side, side))?;

    let mut grid = [[0; CELLS]; CELLS];
    for y in 0..side {
        let (row, _) = samples.pixels().row(y).as_chunks::<3>();
        for (x, color) in row.iter().enumerate() {
            let [red, green, blue] = color.map(i64::from);
            grid[y / SAMPLES][x / SAMPLES] += red + 2 * green + blue;
        }
    }
    Ok(grid)
}

/// How much the inner cells differ from the two that are one `step` before and after them, as a sum
/// of squares. An even slope of light adds nothing to it.
fn contrast(grid: &Grid, [step_x, step_y]: [isize; 2]) -> f64 {
    let cell = |x: isize, y: isize| grid[y as usize][x as usize];
    let inner = COARSE_STEPS..CELLS as isize - COARSE_STEPS;
    let mut sum = 0;
    for y in inner.clone() {
        for x in inner.clone() {
            let beside = cell(x - step_x, y - step_y) + cell(x + step_x, y + step_y);
            sum += (beside - 2 * cell(x, y)).pow(2);
        }
    }
    sum as f64
}

#[cfg(test)]
mod tests {
    use image::{Rgb, RgbImage, imageops};

    use super::*;
    use crate::picture::pixels_of;
    use crate::rect::Rect;

    /// Squares of random grays, which are a twelfth of the image wide.
    fn patches(side: u32) -> RgbImage {
        let gray = |x: u32, y: u32| ((x * 12 / side + 3) * (y * 12 / side + 5) * 97 % 251) as u8;
        RgbImage::from_fn(side, side, |x, y| Rgb([gray(x, y); 3]))
    }

    fn sharpness(image: &RgbImage) -> f32 {
        measure(pixels_of(image)).unwrap()
    }

    #[test]
    fn blur_lowers_the_sharpness_and_size_hardly_changes_it() {
        let sharp = sharpness(&patches(120));
        assert!((sharpness(&patches(600)) - sharp).abs() < 0.05);
        assert!(sharpness(&imageops::blur(&patches(120), 10.0)) < sharp / 2.0);
    }

    #[test]
    fn stripes_and_a_flat_colour_have_none() {
        let stripes = RgbImage::from_fn(90, 90, |_, y| Rgb([(y * y % 251) as u8; 3]));
        assert_eq!(sharpness(&stripes), 0.0);
        assert_eq!(sharpness(&RgbImage::new(1, 1)), 0.0);
    }

    #[test]
    fn a_box_without_pixels_is_measured_within_the_image() {
        let rect = Rect {
            left: 9,
            top: 7,
            right: 9,
            bottom: 2,
        };
        let window = middle_of(&Face::new(rect, 1.0), Size::new(9, 9));
        assert_eq!((window.columns, window.rows), (8..9, 7..8));
    }
}
