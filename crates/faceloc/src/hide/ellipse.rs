//! The ellipse that hides a face, and its soft edge.

use std::f64::consts::SQRT_2;

use super::style::Margin;
use crate::rect::Rect;

/// The soft edge ends at this many times the radius.
const SOFT_EDGE_END: f64 = 1.2;

/// Each radius gets so many pixels more, since a value of a video's colours stands for two.
const SPARE_PIXELS: f64 = 2.0;

/// An upright ellipse, within which everything is hidden in full.
#[derive(Clone, Copy)]
pub struct Ellipse {
    middle: [f64; 2],
    radii: [f64; 2],
}

impl Ellipse {
    /// However small the margin is, the corners of the box are inside.
    pub fn around(face: Rect<f32>, margin: Margin) -> Self {
        let face = face.map(f64::from);
        let radius = |side: f64| {
            let through_corners = SQRT_2 * side / 2.0;
            through_corners.max(side / 2.0 + margin.pixels(side)) + SPARE_PIXELS
        };
        Self {
            middle: face.centre(),
            radii: [face.width(), face.height()].map(radius),
        }
    }

    /// The box that holds the ellipse and its soft edge.
    pub fn bounds(self) -> Rect<f64> {
        let [half_width, half_height] = self.radii.map(|radius| SOFT_EDGE_END * radius);
        Rect::around(self.middle, half_width, half_height)
    }

    /// How much of a point is hidden, from 0 to 1.
    pub fn opacity_at(self, [x, y]: [f64; 2]) -> f64 {
        let across = (x - self.middle[0]) / self.radii[0];
        let down = (y - self.middle[1]) / self.radii[1];
        let in_radii = (across * across + down * down).sqrt();
        let share = ((SOFT_EDGE_END - in_radii) / (SOFT_EDGE_END - 1.0)).clamp(0.0, 1.0);
        share * share * (3.0 - 2.0 * share)
    }

    /// Whether all of a box is hidden in full.
    pub fn contains(self, rect: Rect<f32>) -> bool {
        let Rect {
            left,
            top,
            right,
            bottom,
        } = rect.map(f64::from);
        let corners = [[left, top], [right, top], [left, bottom], [right, bottom]];
        corners.iter().all(|&corner| self.opacity_at(corner) == 1.0)
    }
}
