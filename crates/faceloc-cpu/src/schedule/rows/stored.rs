//! The maps that one pass leaves for later ones. Each row has a pixel of zeros at both ends, so
//! that a 3×3 layer can read it where it lies.

use std::ops::Range;

use faceloc_tensor::{Region, Size};

use crate::buffer::LINE;
use crate::kernels::WholeMap;
use crate::rows::{InputRows, Rows};

/// The pixels of zeros at each end of a row.
const BORDER: usize = 1;

#[derive(Clone, Copy)]
pub struct StoredShape {
    pub size: Size,
    /// The floats in a pixel.
    pub step: usize,
}

/// A stored map that may be read.
#[derive(Clone, Copy)]
pub struct StoredMap<'a> {
    pub shape: StoredShape,
    pub floats: &'a [f32],
}

impl StoredShape {
    pub fn floats(self) -> usize {
        (self.size.height * self.pitch()).next_multiple_of(LINE)
    }

    fn pitch(self) -> usize {
        (self.size.width + 2 * BORDER) * self.step
    }

    /// The floats of the borders that lie before some columns and after them.
    fn borders(self, columns: &Range<isize>) -> [usize; 2] {
        let at_edge = [columns.start == 0, columns.end == self.size.width as isize];
        at_edge.map(|is_at_edge| usize::from(is_at_edge) * BORDER * self.step)
    }

    /// Gives each region its part of each row, with the borders beside it. The regions cover the
    /// map, and those of a row come from left to right.
    pub fn share_out<'a>(
        self,
        regions: &[Region],
        mut map: &'a mut [f32],
    ) -> Vec<Vec<&'a mut [f32]>> {
        let no_rows = |region: &Region| Vec::with_capacity(region.rows.len());
        let mut shares: Vec<Vec<_>> = regions.iter().map(no_rows).collect();
        for y in 0..self.size.height as isize {
            for (Region { rows, columns }, share) in regions.iter().zip(&mut shares) {
                if rows.contains(&y) {
                    let [before, after] = self.borders(columns);
                    let part = map.split_off_mut(..before + columns.len() * self.step + after);
                    share.push(part.expect("the regions lie within the map"));
                }
            }
        }
        shares
    }

    /// Writes the borders in a part of a row that [`Self::share_out`] has given to these `columns`,
    /// and returns the rest.
    pub fn within_borders<'a>(self, part: &'a mut [f32], columns: &Range<isize>) -> &'a mut [f32] {
        let [before, _] = self.borders(columns);
        let (left, rest) = part.split_at_mut(before);
        let (pixels, right) = rest.split_at_mut(columns.len() * self.step);
        left.fill(0.0);
        right.fill(0.0);
        pixels
    }
}

impl<'a> StoredMap<'a> {
    pub fn whole(self) -> WholeMap<'a> {
        let StoredShape { size, step } = self.shape;
        WholeMap {
            values: self.floats.get(BORDER * step..).unwrap_or_default(),
            size,
            step,
            pitch: self.shape.pitch(),
        }
    }

    /// The map with its borders.
    pub fn rows(self) -> InputRows<'a> {
        let StoredShape { size, step } = self.shape;
        let columns = -(BORDER as isize)..(size.width + BORDER) as isize;
        Rows::whole(self.floats, 0..size.height as isize, columns, step)
    }
}
