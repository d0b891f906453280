//! A hidden box along one axis: which values it covers, and how they are divided into cells.

use std::ops::Range;

use super::style::Style;

/// The weight at which a [`Blend`] would be all of the next cell.
const FULL_WEIGHT: u16 = 256;

/// One axis of a plane.
#[derive(Clone, Copy)]
pub struct Axis {
    /// The number of the plane's values along it.
    pub len: usize,
    /// How many stored pixels share a value.
    pub subsampling: usize,
    /// The length of a stored pixel, in the pixels that boxes are given in.
    pub pixel_size: f64,
}

impl Axis {
    /// The middle of a value, in the pixels that boxes are given in.
    pub fn middle_of(self, index: usize) -> f64 {
        (index as f64 + 0.5) * self.subsampling as f64 * self.pixel_size
    }
}

/// The values that are hidden along one axis.
pub struct Span {
    pub range: Range<usize>,
    pub cell_count: usize,
}

/// How one value is mixed from the colours of two neighbouring cells.
#[derive(Clone, Copy)]
pub struct Blend {
    pub cell: usize,
    pub next_cell: usize,
    /// The next cell's share, out of [`FULL_WEIGHT`].
    weight: u16,
}

impl Span {
    /// The values that cover `pixels`, in cells of about `cell_side` pixels.
    pub fn covering(pixels: Range<f64>, cell_side: f64, axis: Axis) -> Self {
        // Round outward to even pixels, because video has one colour sample for every two.
        let start = 2.0 * (pixels.start / axis.pixel_size / 2.0).floor();
        let end = 2.0 * (pixels.end / axis.pixel_size / 2.0).ceil();
        let index_of = |pixel: f64| (pixel as usize / axis.subsampling).min(axis.len);
        let range = index_of(start)..index_of(end);

        let shown_len = (range.len() * axis.subsampling) as f64 * axis.pixel_size;
        let cell_count = ((shown_len / cell_side).round() as usize).max(1);
        Self { range, cell_count }
    }

    /// The values in one cell.
    pub fn cell(&self, cell: usize) -> Range<usize> {
        let start_of = |cell: usize| self.range.start + cell * self.range.len() / self.cell_count;
        start_of(cell)..start_of(cell + 1)
    }

    /// One blend for each value of the span.
    pub fn blends(&self, style: Style) -> Vec<Blend> {
        if style == Style::Blur {
            let offsets = 0..self.range.len();
            return offsets.map(|offset| self.smooth_blend(offset)).collect();
        }
        let mut blends = Vec::with_capacity(self.range.len());
        for cell in 0..self.cell_count {
            let unmixed = self.blend(cell, 0);
            blends.extend(std::iter::repeat_n(unmixed, self.cell(cell).len()));
        }
        blends
    }

    /// A blur fades from the middle of each cell to the middle of the next.
    fn smooth_blend(&self, offset: usize) -> Blend {
        let in_cells = (offset as f32 + 0.5) * self.cell_count as f32 / self.range.len() as f32;
        let from_first_middle = (in_cells - 0.5).clamp(0.0, (self.cell_count - 1) as f32);
        let share = from_first_middle.fract();
        let smoothstep = share * share * (3.0 - 2.0 * share);
        let weight = (smoothstep * f32::from(FULL_WEIGHT)) as u16;
        self.blend(from_first_middle as usize, weight)
    }

    fn blend(&self, cell: usize, weight: u16) -> Blend {
        Blend {
            cell,
            next_cell: (cell + 1).min(self.cell_count - 1),
            weight,
        }
    }
}

impl Blend {
    /// Mixes the colour of the cell with that of the next one.
    pub fn mix(self, color: u8, next_color: u8) -> u8 {
        let own_part = u16::from(color) * (FULL_WEIGHT - self.weight);
        let next_part = u16::from(next_color) * self.weight;
        ((own_part + next_part + FULL_WEIGHT / 2) / FULL_WEIGHT) as u8
    }
}
