//! The parts of a map that a kernel's table entry shows.

use std::ops::Range;

use faceloc_tensor::Size;

use super::args::{LayerMaps, View};

impl View {
    /// Rows of red, green and blue with no gaps.
    pub fn packed(offset: u64, size: Size) -> Self {
        let width = size.width as i32;
        let height = size.height as i32;
        Self {
            offset,
            width,
            height,
            channels: 3,
            pixel_step: 3,
            row_step: 3 * width,
            channel_step: 1,
        }
    }

    /// These rows and channels alone, of a map in f32.
    pub fn part_of_floats(self, rows: Range<usize>, channels: Range<usize>) -> Self {
        let skipped =
            rows.start * self.row_step as usize + channels.start * self.channel_step as usize;
        Self {
            offset: self.offset + (skipped * size_of::<f32>()) as u64,
            height: rows.len() as i32,
            channels: channels.len() as i32,
            ..self
        }
    }

    /// As many of these rows as there are, of a map whose values have so many `bytes`.
    pub fn rows(self, rows: Range<usize>, bytes: usize) -> Self {
        let height = self.height as usize;
        let rows = rows.start.min(height)..rows.end.min(height);
        Self {
            offset: self.offset + (rows.start * self.row_step as usize * bytes) as u64,
            height: rows.len() as i32,
            ..self
        }
    }

    pub fn area(&self) -> usize {
        self.width as usize * self.height as usize
    }
}

impl LayerMaps {
    /// The number of rows that the launch computes.
    pub fn rows(&self) -> usize {
        (self.end_row - self.first_row) as usize
    }

    /// The same entry for a unit. If that is pooled, each row of the output is two of its own.
    pub fn of_unit(self) -> Self {
        let height = self.input_height;
        let factor = if height == self.height { 1 } else { 2 };
        let is_to_the_end = self.end_row == self.height;
        Self {
            first_row: factor * self.first_row,
            end_row: if is_to_the_end {
                height
            } else {
                factor * self.end_row
            },
            ..self
        }
    }
}
