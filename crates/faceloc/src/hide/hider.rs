//! Replaces boxes by a few large cells, one channel at a time.

use std::ops::Range;

use image::RgbImage;

use super::ellipse::Ellipse;
use super::plane::Plane;
use super::span::{Axis, Blend, Span};
use super::style::{Margin, Shape, Style};
use crate::rect::Rect;

/// The number of cells along the longer side of a face with the default margin.
const BLUR_CELLS: f64 = 4.0;
const MOSAIC_CELLS: f64 = 6.0;

/// The default margin makes a side this many times as long.
const GROWTH_BY_DEFAULT_MARGIN: f64 = 1.5;

/// Even in a tiny face, a cell has this many pixels along each side.
const LEAST_CELL_SIDE: f64 = 4.0;

const RGB_CHANNELS: usize = 3;

/// Hides boxes in images, in one [`Style`] and [`Shape`], and with one [`Margin`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hider {
    style: Style,
    shape: Shape,
    margin: Margin,
}

impl Hider {
    /// A hider that blurs, with a margin of a quarter of each box.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what a hidden face looks like.
    #[must_use]
    pub fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Sets the outline of what is hidden.
    #[must_use]
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// Sets how much is hidden round each box.
    #[must_use]
    pub fn margin(self, margin: Margin) -> Self {
        Self { margin, ..self }
    }

    /// Hides each box and its margin. A box may lie partly or wholly outside the image.
    pub fn hide(self, image: &mut RgbImage, boxes: &[Rect<f32>]) {
        let width = image.width() as usize;
        let height = image.height() as usize;
        if width == 0 || height == 0 {
            return;
        }
        for channel in 0..RGB_CHANNELS {
            let plane = Plane {
                values: &mut image.as_mut()[channel..],
                stride: RGB_CHANNELS,
                width,
                height,
                subsampling: 1,
                black: 0,
            };
            hide_in_plane(self, plane, boxes, [1.0, 1.0]);
        }
    }

    /// Whether hiding `outer` with its margin hides all of `inner` too.
    pub fn covers(self, outer: Rect<f32>, inner: Rect<f32>) -> bool {
        if let Some(ellipse) = self.ellipse_around(outer) {
            return ellipse.contains(inner);
        }
        let margin_x = self.margin.pixels(outer.width().into()) as f32;
        let margin_y = self.margin.pixels(outer.height().into()) as f32;
        outer.left - margin_x <= inner.left
            && outer.top - margin_y <= inner.top
            && inner.right <= outer.right + margin_x
            && inner.bottom <= outer.bottom + margin_y
    }

    fn ellipse_around(self, face: Rect<f32>) -> Option<Ellipse> {
        (self.shape == Shape::Ellipse).then(|| Ellipse::around(face, self.margin))
    }

    /// The box that holds all that is changed for a face.
    fn bounds(self, face: Rect<f32>) -> Rect<f64> {
        if let Some(ellipse) = self.ellipse_around(face) {
            return ellipse.bounds();
        }
        let margin_x = self.margin.pixels(face.width().into());
        let margin_y = self.margin.pixels(face.height().into());
        Rect {
            left: f64::from(face.left) - margin_x,
            top: f64::from(face.top) - margin_y,
            right: f64::from(face.right) + margin_x,
            bottom: f64::from(face.bottom) + margin_y,
        }
    }

    fn cell_side(self, face: Rect<f32>) -> f64 {
        let cell_count = if self.style == Style::Mosaic {
            MOSAIC_CELLS
        } else {
            BLUR_CELLS
        };
        let longer_side = f64::from(face.width().max(face.height()));
        (GROWTH_BY_DEFAULT_MARGIN * longer_side / cell_count).max(LEAST_CELL_SIDE)
    }
}

/// Hides boxes in one channel of an image.
///
/// A video's pixels need not be square. `pixel_size` is the width and height of a stored pixel as
/// it is shown, and the boxes and the margin are in shown pixels.
pub fn hide_in_plane(
    hider: Hider,
    mut plane: Plane<'_>,
    boxes: &[Rect<f32>],
    pixel_size: [f64; 2],
) {
    let [pixel_width, pixel_height] = pixel_size;
    let x_axis = Axis {
        len: plane.width,
        subsampling: plane.subsampling,
        pixel_size: pixel_width,
    };
    let y_axis = Axis {
        len: plane.height,
        subsampling: plane.subsampling,
        pixel_size: pixel_height,
    };
    for &face in boxes {
        let cell_side = hider.cell_side(face);
        let bounds = hider.bounds(face);
        let across = Span::covering(bounds.left..bounds.right, cell_side, x_axis);
        let down = Span::covering(bounds.top..bounds.bottom, cell_side, y_axis);
        if across.range.is_empty() || down.range.is_empty() {
            continue;
        }
        let left = across.range.start;
        let ellipse = hider.ellipse_around(face);
        let write_row = |plane: &mut Plane<'_>, y: usize, values: &[u8]| match ellipse {
            None => plane.write(left, y, values),
            Some(ellipse) => {
                let opacity = |x| ellipse.opacity_at([x_axis.middle_of(x), y_axis.middle_of(y)]);
                plane.lay_over(left, y, values, opacity);
            }
        };
        fill(&mut plane, &across, &down, hider.style, write_row);
    }
}

/// Blends the cells' colours across each row of cells first, and then down between those rows.
fn fill(
    plane: &mut Plane<'_>,
    across: &Span,
    down: &Span,
    style: Style,
    write_row: impl Fn(&mut Plane<'_>, usize, &[u8]),
) {
    let column_blends = across.blends(style);
    let mut cell_rows = Vec::with_capacity(down.cell_count);
    for row in 0..down.cell_count {
        let colors = cell_colors(plane, across, down.cell(row), style);
        let mixed = |blend: &Blend| blend.mix(colors[blend.cell], colors[blend.next_cell]);
        cell_rows.push(column_blends.iter().map(mixed).collect::<Vec<u8>>());
    }

    let mut values = Vec::new();
    for (y, blend) in down.range.clone().zip(down.blends(style)) {
        let pairs = cell_rows[blend.cell]
            .iter()
            .zip(&cell_rows[blend.next_cell]);
        values.clear();
        values.extend(pairs.map(|(&upper, &lower)| blend.mix(upper, lower)));
        write_row(plane, y, &values);
    }
}

/// The colour of each cell in one row of cells.
fn cell_colors(plane: &Plane<'_>, across: &Span, rows: Range<usize>, style: Style) -> Vec<u8> {
    if style == Style::Solid {
        return vec![plane.black; across.cell_count];
    }
    (0..across.cell_count)
        .map(|cell| plane.mean(across.cell(cell), rows.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use image::Rgb;

    use super::*;

    const FACE: Rect<f32> = Rect {
        left: 21.0,
        top: 20.0,
        right: 41.0,
        bottom: 44.0,
    };

    const WHITE: Rgb<u8> = Rgb([255; 3]);

    fn checkerboard() -> RgbImage {
        RgbImage::from_fn(64, 64, |x, y| Rgb([255 * ((x + y) % 2) as u8; 3]))
    }

    #[test]
    fn a_box_and_its_margin_are_rounded_outward_to_even_pixels() {
        let mut image = RgbImage::from_pixel(64, 64, WHITE);
        let hider = Hider::new().style(Style::Solid).margin(Margin::Pixels(2.0));
        hider.hide(&mut image, &[FACE]);
        for (x, y, &pixel) in image.enumerate_pixels() {
            let is_hidden = (18..44).contains(&x) && (18..46).contains(&y);
            assert_eq!(pixel != WHITE, is_hidden, "at {x}, {y}");
        }
    }

    #[test]
    fn an_ellipse_hides_all_of_the_box_and_fades_outside_it() {
        for margin in [Margin::Pixels(0.0), Margin::default()] {
            let mut image = RgbImage::from_pixel(64, 64, WHITE);
            let hider = Hider::new().style(Style::Solid).shape(Shape::Ellipse);
            hider.margin(margin).hide(&mut image, &[FACE]);
            assert!((21..41).all(|x| (20..44).all(|y| image[(x, y)][0] == 0)));
            assert_eq!(image[(14, 12)], WHITE);

            let outward: Vec<u8> = (41..64).map(|x| image[(x, 32)][0]).collect();
            assert!(outward.is_sorted() && outward.iter().any(|value| (1..255).contains(value)));
            assert!(!hider.covers(FACE, FACE.shifted(5.0, -6.0)) && hider.covers(FACE, FACE));
        }
    }

    #[test]
    fn no_style_keeps_fine_detail() {
        for style in [Style::Blur, Style::Mosaic] {
            let mut image = checkerboard();
            Hider::new().style(style).hide(&mut image, &[FACE]);
            for x in 21..41 {
                assert!(image[(x, 30)][0].abs_diff(128) < 8, "{style:?} at {x}");
            }
        }
    }

    #[test]
    fn a_mosaic_has_a_few_colours_however_large_the_face_is() {
        let mut image = RgbImage::from_fn(240, 240, |x, y| Rgb([x as u8, y as u8, 0]));
        let face = Rect {
            left: 40.0,
            top: 40.0,
            right: 200.0,
            bottom: 200.0,
        };
        Hider::new().style(Style::Mosaic).hide(&mut image, &[face]);
        assert_eq!(image.pixels().collect::<HashSet<_>>().len(), 36);
    }

    #[test]
    fn boxes_that_cover_no_pixel_change_nothing() {
        let inverted = Rect {
            left: 50.0,
            right: 10.0,
            ..FACE
        };
        let boxes = [
            FACE.shifted(-500.0, 0.0),
            FACE.shifted(0.0, 1e30),
            FACE.map(|_| f32::NAN),
            inverted,
        ];
        let mut image = checkerboard();
        Hider::new().hide(&mut image, &boxes);
        assert_eq!(image, checkerboard());
        Hider::new().hide(&mut RgbImage::new(0, 0), &[FACE]);
    }

    #[test]
    fn a_box_in_shown_pixels_is_found_in_a_stretched_plane_of_colours() {
        let mut values = [255; 16 * 32];
        let plane = Plane {
            values: &mut values,
            stride: 1,
            width: 16,
            height: 32,
            subsampling: 2,
            black: 128,
        };
        let hider = Hider::new().style(Style::Solid).margin(Margin::Pixels(0.0));
        hide_in_plane(hider, plane, &[FACE], [2.0, 1.0]);
        for (index, &value) in values.iter().enumerate() {
            let is_hidden = (5..11).contains(&(index % 16)) && (10..22).contains(&(index / 16));
            assert_eq!(value == 128, is_hidden, "at {index}");
        }
    }

    #[test]
    fn a_box_covers_what_lies_within_its_margin() {
        assert!(Hider::new().covers(FACE, FACE.shifted(5.0, -6.0)));
        assert!(!Hider::new().covers(FACE, FACE.shifted(6.0, 0.0)));
    }
}
