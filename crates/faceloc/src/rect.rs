//! The one type for a box in an image.

use std::ops::{Add, Sub};

/// An upright box in an image, whose `x` runs to the right and whose `y` runs downward.
///
/// It covers `left..right` and `top..bottom`, without the ends. Programs order a box's four numbers
/// in different ways, so a `Rect` is made and read by the names of its edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rect<T> {
    /// The left edge.
    pub left: T,
    /// The top edge.
    pub top: T,
    /// The right edge.
    pub right: T,
    /// The bottom edge.
    pub bottom: T,
}

impl<T> Rect<T> {
    /// Applies `convert` to each edge, as for rounding or a change of type.
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Rect<U> {
        self.map_axes(&convert, &convert)
    }

    /// Applies `convert_x` to the left and right edges, and `convert_y` to the top and bottom ones.
    pub fn map_axes<U>(self, convert_x: impl Fn(T) -> U, convert_y: impl Fn(T) -> U) -> Rect<U> {
        Rect {
            left: convert_x(self.left),
            top: convert_y(self.top),
            right: convert_x(self.right),
            bottom: convert_y(self.bottom),
        }
    }

    /// Combines each edge with the same edge of `other`.
    pub(crate) fn zip_with(self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
        Self {
            left: combine(self.left, other.left),
            top: combine(self.top, other.top),
            right: combine(self.right, other.right),
            bottom: combine(self.bottom, other.bottom),
        }
    }
}

impl<T: Copy + PartialOrd + Add<Output = T> + Sub<Output = T>> Rect<T> {
    /// The distance from the left edge to the right one.
    pub fn width(self) -> T {
        self.right - self.left
    }

    /// The distance from the top edge to the bottom one.
    pub fn height(self) -> T {
        self.bottom - self.top
    }

    /// Whether the box covers nothing.
    pub fn is_empty(self) -> bool {
        !(self.left < self.right && self.top < self.bottom)
    }

    /// The same box, moved to the right by `x` and downward by `y`.
    #[must_use]
    pub fn shifted(self, x: T, y: T) -> Self {
        self.map_axes(|edge| edge + x, |edge| edge + y)
    }

    /// The part that both boxes cover, if there is one.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let common = Self {
            left: larger(self.left, other.left),
            top: larger(self.top, other.top),
            right: smaller(self.right, other.right),
            bottom: smaller(self.bottom, other.bottom),
        };
        (!common.is_empty()).then_some(common)
    }

    /// The smallest box that holds both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self {
            left: smaller(self.left, other.left),
            top: smaller(self.top, other.top),
            right: larger(self.right, other.right),
            bottom: larger(self.bottom, other.bottom),
        }
    }
}

impl Rect<f32> {
    /// The area that two boxes have in common, as a share of what they cover together.
    pub fn intersection_over_union(self, other: Self) -> f32 {
        let area = |rect: Self| rect.width() * rect.height();
        let Some(common) = self.intersection(other).map(area) else {
            return 0.0;
        };
        common / (area(self) + area(other) - common)
    }
}

impl Rect<f64> {
    /// The box that reaches so far from its centre on each side.
    pub(crate) fn around([x, y]: [f64; 2], half_width: f64, half_height: f64) -> Self {
        Self {
            left: x - half_width,
            top: y - half_height,
            right: x + half_width,
            bottom: y + half_height,
        }
    }

    /// The middle of the box, as `[x, y]`.
    pub(crate) fn centre(self) -> [f64; 2] {
        [
            (self.left + self.right) / 2.0,
            (self.top + self.bottom) / 2.0,
        ]
    }
}

// `Ord::min` and `Ord::max` do not take floats.
fn smaller<T: PartialOrd>(first: T, second: T) -> T {
    if second < first { second } else { first }
}

fn larger<T: PartialOrd>(first: T, second: T) -> T {
    if second > first { second } else { first }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SQUARE: Rect<u32> = Rect {
        left: 10,
        top: 20,
        right: 14,
        bottom: 24,
    };

    #[test]
    fn boxes_that_only_touch_have_nothing_in_common() {
        assert_eq!(SQUARE.intersection(SQUARE.shifted(4, 0)), None);
    }

    #[test]
    fn an_intersection_and_a_union_keep_the_axes_apart() {
        let other = SQUARE.shifted(1, 3);
        let common = SQUARE.intersection(other).unwrap();
        assert_eq!((common.width(), common.height()), (3, 1));
        let both = SQUARE.union(other);
        assert_eq!((both.width(), both.height()), (5, 7));
    }
}
