//! The turn, scaling and shift that best takes one set of points to another.

use faceloc_tensor::Warp;

/// The numbers of a warp are at most this many pixels, so that its steps cannot overflow. No
/// image reaches as far.
const FURTHEST: f64 = (1 << 30) as f64;

/// A place in a plane, as `[x, y]`.
pub type Point = [f64; 2];

/// A turn and a scaling about the origin, and then a shift. It takes `[x, y]` to
/// `[cos x - sin y, sin x + cos y] + shift`.
#[derive(Clone, Copy, Debug)]
pub struct Similarity {
    /// The cosine of the angle, times the scale.
    pub cos: f64,
    /// The sine of the angle, times the scale.
    pub sin: f64,
    shift: Point,
}

impl Similarity {
    /// The least-squares fit for pairs of a point and the place where it should go.
    ///
    /// In a plane the fit has a closed form, which gives what dlib gets from a singular value
    /// decomposition.
    pub fn between(pairs: impl Iterator<Item = (Point, Point)> + Clone) -> Self {
        let mean_from = mean(pairs.clone().map(|(from, _)| from));
        let mean_to = mean(pairs.clone().map(|(_, to)| to));
        let mut squared_lengths = 0.0;
        let mut dot_products = 0.0;
        let mut cross_products = 0.0;
        for (from, to) in pairs {
            let [from_x, from_y] = minus(from, mean_from);
            let [to_x, to_y] = minus(to, mean_to);
            squared_lengths += from_x * from_x + from_y * from_y;
            dot_products += from_x * to_x + from_y * to_y;
            cross_products += from_x * to_y - from_y * to_x;
        }
        // Points that all coincide give no direction, so they are only shifted.
        if squared_lengths == 0.0 {
            return Self::taking(mean_from, mean_to, 1.0, 0.0);
        }
        let cos = dot_products / squared_lengths;
        let sin = cross_products / squared_lengths;
        Self::taking(mean_from, mean_to, cos, sin)
    }

    /// A turn by `angle` radians that leaves `centre` in its place.
    pub fn turn(centre: Point, angle: f64) -> Self {
        let (sin, cos) = angle.sin_cos();
        Self::taking(centre, centre, cos, sin)
    }

    /// The similarity with this `cos` and `sin` that takes `from` to `to`.
    fn taking(from: Point, to: Point, cos: f64, sin: f64) -> Self {
        let unshifted = Self {
            cos,
            sin,
            shift: [0.0; 2],
        };
        Self {
            shift: minus(to, unshifted.apply(from)),
            ..unshifted
        }
    }

    pub fn apply(&self, [x, y]: Point) -> Point {
        [
            self.cos * x - self.sin * y + self.shift[0],
            self.sin * x + self.cos * y + self.shift[1],
        ]
    }

    /// The similarity that undoes this one.
    pub fn inverse(&self) -> Self {
        let squared_scale = self.cos * self.cos + self.sin * self.sin;
        let cos = self.cos / squared_scale;
        let sin = -self.sin / squared_scale;
        Self::taking(self.shift, [0.0; 2], cos, sin)
    }

    /// The cut whose chip has, at each pixel, the image's colour where this takes that pixel.
    pub fn as_warp(&self) -> Warp {
        let one = f64::from(1 << Warp::FRACTION_BITS);
        let numbers = [self.cos, self.sin, self.shift[0], self.shift[1]];
        if !numbers.iter().all(|number| number.abs() <= FURTHEST) {
            return Warp::OUTSIDE;
        }
        let fixed = |pixels: f64| (pixels * one).round() as i64;
        // Adding half of a weight's step here makes each weight round to the nearest.
        let rounding = 1 << (Warp::FRACTION_BITS - Warp::WEIGHT_BITS - 1);
        Warp {
            origin: self.shift.map(|place| fixed(place) + rounding),
            across: [self.cos, self.sin].map(fixed),
            down: [-self.sin, self.cos].map(fixed),
        }
    }

    pub fn scale(&self) -> f64 {
        self.cos.hypot(self.sin)
    }

    /// The turn, in radians.
    pub fn angle(&self) -> f64 {
        self.sin.atan2(self.cos)
    }
}

pub fn minus(a: Point, b: Point) -> Point {
    [a[0] - b[0], a[1] - b[1]]
}

fn mean(points: impl Iterator<Item = Point>) -> Point {
    let mut sum = [0.0; 2];
    let mut count = 0.0;
    for [x, y] in points {
        sum = [sum[0] + x, sum[1] + y];
        count += 1.0;
    }
    sum.map(|sum| sum / count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fit_finds_the_turn_the_scale_and_the_shift() {
        let moved = |[x, y]: Point| [10.0 - 2.0 * y, 20.0 + 2.0 * x];
        let points = [[0.0, 0.0], [4.0, 0.0], [4.0, 2.0], [0.0, 2.0]];
        let fit = Similarity::between(points.into_iter().map(|point| (point, moved(point))));
        assert_eq!(fit.scale(), 2.0);
        assert_eq!(fit.angle(), std::f64::consts::FRAC_PI_2);
        assert_eq!(fit.apply([7.0, 9.0]), moved([7.0, 9.0]));
        assert_eq!(fit.inverse().apply(moved([7.0, 9.0])), [7.0, 9.0]);
    }

    #[test]
    fn points_that_coincide_are_only_shifted() {
        let fit = Similarity::between([([1.0, 1.0], [3.0, 4.0]); 2].into_iter());
        assert_eq!(fit.apply([0.0, 0.0]), [2.0, 3.0]);
    }
}
