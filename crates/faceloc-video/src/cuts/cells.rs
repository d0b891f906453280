//! Shrinks a frame, in RGB or in YUV, to the cells of a sketch.

use faceloc::ColorSpace;

use super::grid::{HEIGHT, WIDTH};
use crate::error::Result;
use crate::frame_image::{Channel, FrameImage, planes_to_rgb};

/// A cell is the mean of at most this many pixels along each side.
const MOST_SAMPLES: usize = 4;

/// The Y of black and of white in limited range.
const LIMITED_BLACK: f32 = 16.0;
const LIMITED_WHITE: f32 = 235.0;

/// A frame in [`WIDTH`] by [`HEIGHT`] cells, row by row.
pub struct Cells {
    /// Red, green and blue.
    pub colors: Vec<[u8; 3]>,
    /// From 0 for black to 255 for white.
    pub grays: Vec<f32>,
}

impl Cells {
    pub fn of(image: &FrameImage) -> Result<Self> {
        let channels = image.channels();
        let means = channels.map(|channel| means_of_cells(&channel, image.dimensions()));
        match image.color_space() {
            Some(color_space) => Self::of_yuv(&means, color_space),
            None => Ok(Self::of_rgb(&means)),
        }
    }

    fn of_rgb([reds, greens, blues]: &[Vec<f32>; 3]) -> Self {
        let mut colors = Vec::with_capacity(WIDTH * HEIGHT);
        let mut grays = Vec::with_capacity(WIDTH * HEIGHT);
        for ((&red, &green), &blue) in reds.iter().zip(greens).zip(blues) {
            colors.push([red as u8, green as u8, blue as u8]);
            grays.push(0.3 * red + 0.6 * green + 0.1 * blue);
        }
        Self { colors, grays }
    }

    /// Only the cells are converted to RGB, and not the frame.
    fn of_yuv(means: &[Vec<f32>; 3], color_space: ColorSpace) -> Result<Self> {
        let rounded = |plane: &Vec<f32>| plane.iter().map(|mean| (mean + 0.5) as u8).collect();
        let [luma, blue, red]: [Vec<u8>; 3] = means.each_ref().map(rounded);
        let rgb = planes_to_rgb([&luma, &blue, &red], WIDTH as u32, color_space)?;

        let is_limited = matches!(
            color_space,
            ColorSpace::Bt601 | ColorSpace::Bt709 | ColorSpace::Bt2020
        );
        let mut grays = means[0].clone();
        if is_limited {
            for gray in &mut grays {
                let share = (*gray - LIMITED_BLACK) / (LIMITED_WHITE - LIMITED_BLACK);
                *gray = 255.0 * share.clamp(0.0, 1.0);
            }
        }
        Ok(Self {
            colors: rgb.as_chunks().0.to_vec(),
            grays,
        })
    }
}

/// The mean of one channel in each cell of a frame that has this width and height.
fn means_of_cells(channel: &Channel<'_>, (width, height): (u32, u32)) -> Vec<f32> {
    let offsets_in_cell = |x: usize| -> Vec<usize> {
        let columns = sampled_pixels(x, WIDTH, width as usize);
        columns.map(|column| channel.offset(column)).collect()
    };
    let offsets_by_cell: Vec<Vec<usize>> = (0..WIDTH).map(offsets_in_cell).collect();
    let mut means = Vec::with_capacity(WIDTH * HEIGHT);
    for y in 0..HEIGHT {
        let rows: Vec<&[u8]> = sampled_pixels(y, HEIGHT, height as usize)
            .map(|row| channel.row(row))
            .collect();
        for offsets in &offsets_by_cell {
            means.push(mean_of_samples(&rows, offsets));
        }
    }
    means
}

/// The evenly spread pixels that stand for one cell, along a side of `cells` cells and `pixels`
/// pixels.
fn sampled_pixels(cell: usize, cells: usize, pixels: usize) -> impl Iterator<Item = usize> {
    let per_cell = pixels.div_ceil(cells).min(MOST_SAMPLES);
    let total = cells * per_cell;
    let samples = cell * per_cell..(cell + 1) * per_cell;
    // Each sample is in the middle of its share of the side.
    samples.map(move |sample| (2 * sample + 1) * pixels / (2 * total))
}

fn mean_of_samples(rows: &[&[u8]], offsets: &[usize]) -> f32 {
    let mut sum = 0;
    for row in rows {
        for &offset in offsets {
            sum += u32::from(row[offset]);
        }
    }
    sum as f32 / (rows.len() * offsets.len()) as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffmpeg::{FrameFormat, Subsampling};

    #[test]
    fn a_frame_in_yuv_has_the_cells_of_its_rgb() {
        for color_space in [ColorSpace::Bt601, ColorSpace::Bt601Full] {
            let luma = (0..200 * 100).map(|at| (60 + at % 130) as u8);
            let chroma = (0..2 * 100 * 50).map(|at| (110 + at % 37) as u8);
            let format = FrameFormat::Yuv(Subsampling::Yuv420, color_space);
            let image = FrameImage::new(luma.chain(chroma).collect(), [200, 100], format).unwrap();
            let of_yuv = Cells::of(&image).unwrap();
            let of_rgb = Cells::of(&image.into_rgb().unwrap().into()).unwrap();

            let mut grays = of_yuv.grays.iter().zip(&of_rgb.grays);
            assert!(grays.all(|(first, second)| (first - second).abs() < 1.5));
            let colors = of_yuv.colors.as_flattened().iter();
            let mut values = colors.zip(of_rgb.colors.as_flattened());
            assert!(values.all(|(first, &second)| first.abs_diff(second) <= 3));
        }
    }
}
