//! The levels at which an image is searched, and where they lie. On dlib's canvas the network sees
//! across the gaps between levels, so that layout is part of the result and has to be dlib's to the
//! pixel.

use std::ops::Range;

use crate::size::Size;

/// In a [`Plan::quartered`], each pixel of a level is the mean of a block with this side in the
/// level before it.
pub const QUARTER: usize = 4;

/// dlib's pyramid ends before a level with fewer rows than this.
const LEAST_LEVEL_HEIGHT: usize = 5;

/// A level's place on the canvas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// The first column.
    pub x: usize,
    /// The first row.
    pub y: usize,
    /// The level's size.
    pub size: Size,
}

impl Placement {
    /// The canvas columns covered.
    pub fn columns(&self) -> Range<usize> {
        self.x..self.x + self.size.width
    }

    /// The canvas rows covered.
    pub fn rows(&self) -> Range<usize> {
        self.y..self.y + self.size.height
    }
}

/// How a model wants its pyramid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pyramid {
    /// Each level is `(steps - 1) / steps` of the one before.
    pub steps: usize,
    /// The gap between levels.
    pub padding: usize,
    /// The margin around the canvas.
    pub outer_padding: usize,
}

impl Default for Pyramid {
    fn default() -> Self {
        Self {
            steps: 6,
            padding: 10,
            outer_padding: 11,
        }
    }
}

/// The geometry of one image's run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The size of the image, then its size after each upsampling.
    pub sizes: Vec<Size>,
    /// Level 0 is the upsampled image, and each later level is made from the one before. Where two
    /// overlap on one canvas, the later one shows.
    pub levels: Vec<Placement>,
    /// The size of the canvas that holds level 0. A canvas is zero wherever there is no level.
    pub canvas: Size,
}

impl Plan {
    /// All levels on one canvas, for [`Layout::Pyramid`](crate::Layout::Pyramid). The image has at
    /// least one pixel, and the caller bounds its upsampled size.
    pub fn new(image: Size, upsample: usize, pyramid: Pyramid) -> Self {
        let sizes = upsampled_sizes(image, upsample);
        let base = sizes[upsample];
        let Pyramid {
            padding,
            outer_padding: margin,
            ..
        } = pyramid;
        let level_sizes = level_sizes(base, pyramid.steps);
        let on_the_left = left_column_levels(&level_sizes, padding);

        let mut levels = Vec::with_capacity(level_sizes.len());
        let mut y = margin;
        for &size in &level_sizes[..on_the_left] {
            levels.push(Placement { x: margin, y, size });
            y += size.height + padding;
        }
        let bottom = y - padding;
        for &size in &level_sizes[on_the_left..] {
            match y.checked_sub(size.height + padding) {
                Some(top) if top >= margin + base.height => y = top,
                _ => break,
            }
            levels.push(Placement {
                x: margin + base.width - size.width,
                y,
                size,
            });
        }
        Self {
            sizes,
            levels,
            canvas: Size::new(base.width + 2 * margin, bottom + margin),
        }
    }

    /// Each level on a canvas of its own, for [`Layout::Padded`](crate::Layout::Padded). Levels are
    /// added until one has no side longer than `coarsest`, or the next would be empty.
    pub fn quartered(image: Size, upsample: usize, multiple: usize, coarsest: usize) -> Self {
        let sizes = upsampled_sizes(image, upsample);
        let next = |size: &Size| {
            let next = Size::new(size.width / QUARTER, size.height / QUARTER);
            (size.width.max(size.height) > coarsest && next.area() > 0).then_some(next)
        };
        let levels = std::iter::successors(Some(sizes[upsample]), next).map(|size| Placement {
            x: 0,
            y: 0,
            size,
        });
        Self {
            levels: levels.collect(),
            canvas: sizes[upsample].padded(multiple),
            sizes,
        }
    }

    /// An image as it is, for [`Layout::Chip`](crate::Layout::Chip).
    pub fn chip(size: Size) -> Self {
        Self {
            sizes: vec![size],
            levels: vec![Placement { x: 0, y: 0, size }],
            canvas: size,
        }
    }

    /// How many times the image is upsampled.
    pub fn upsample(&self) -> usize {
        self.sizes.len() - 1
    }
}

fn upsampled_sizes(image: Size, upsample: usize) -> Vec<Size> {
    std::iter::successors(Some(image), |size| Some(size.upsampled()))
        .take(upsample + 1)
        .collect()
}

fn level_sizes(base: Size, steps: usize) -> Vec<Size> {
    let ratio = (steps as f64 - 1.0) / steps as f64;
    let shrink = |side: usize| (ratio * side as f64) as usize;
    let next = |size: &Size| {
        let next = Size::new(shrink(size.width), shrink(size.height));
        (next.height >= LEAST_LEVEL_HEIGHT && next.width > 0).then_some(next)
    };
    std::iter::successors(Some(base), next).collect()
}

/// How many levels are stacked downward on the left before the rest climb back up on the right.
fn left_column_levels(sizes: &[Size], padding: usize) -> usize {
    let width = sizes[0].width as i64;
    let height = sizes[0].height as i64;
    let padding = padding as i64;
    let total = sizes
        .iter()
        .map(|size| size.height as i64 + padding)
        .sum::<i64>()
        - 2 * padding;
    let mut column = 0;
    for (index, pair) in sizes.windows(2).enumerate() {
        column += pair[0].height as i64 + padding;
        let fits_beside = (pair[0].width + pair[1].width) as i64 + padding <= width;
        if fits_beside && 2 * (column - height) >= total - height {
            return index + 1;
        }
    }
    sizes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_1080p_frame_has_28_levels_on_dlibs_canvas() {
        let plan = Plan::new(Size::new(1920, 1080), 0, Pyramid::default());
        assert_eq!(
            (plan.canvas, plan.levels.len()),
            (Size::new(1942, 3937), 28)
        );
    }

    #[test]
    fn small_levels_climb_the_right_edge() {
        let plan = Plan::new(Size::new(5000, 40), 0, Pyramid::default());
        assert_eq!(plan.canvas, Size::new(5022, 202));
        assert_eq!(
            plan.levels[4],
            Placement {
                x: 11,
                y: 173,
                size: Size::new(2410, 18)
            }
        );
        assert_eq!(
            plan.levels[5],
            Placement {
                x: 3003,
                y: 176,
                size: Size::new(2008, 15)
            }
        );
        assert_eq!(
            plan.levels[10],
            Placement {
                x: 4206,
                y: 85,
                size: Size::new(805, 5)
            }
        );
    }

    #[test]
    fn quartering_ends_at_a_small_level_or_before_an_empty_one() {
        let widths = |width, height| -> Vec<usize> {
            Plan::quartered(Size::new(width, height), 0, 32, 256)
                .levels
                .iter()
                .map(|level| level.size.width)
                .collect()
        };
        assert_eq!(widths(1920, 1080), [1920, 480, 120]);
        assert_eq!(widths(256, 256), [256]);
        assert_eq!(widths(9000, 15), [9000, 2250]);
    }

    #[test]
    fn one_pixel_is_one_level() {
        let plan = Plan::new(Size::new(1, 1), 0, Pyramid::default());
        assert_eq!((plan.canvas, plan.levels.len()), (Size::new(23, 23), 1));
    }
}
