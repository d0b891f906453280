//! The turn, scaling and shift that best takes one set of points to another.

use crate::face::Point;

/// Takes `[x, y]` to `[cos x - sin y, sin x + cos y] + shift`. `cos` and `sin` include the scale.
#[derive(Clone, Copy, Debug)]
pub struct Similarity {
    pub cos: f64,
    pub sin: f64,
    shift: Point,
}

impl Similarity {
    /// The least-squares fit for pairs of a point and where it should go. In a plane it has a closed form, which gives
    /// what dlib gets from a singular value decomposition.
    pub fn between(pairs: impl Iterator<Item = (Point, Point)> + Clone) -> Self {
        let mean_from = mean(pairs.clone().map(|(from, _)| from));
        let mean_to = mean(pairs.clone().map(|(_, to)| to));
        let mut spread = 0.0;
        let mut along = 0.0;
        let mut across = 0.0;
        for (from, to) in pairs {
            let [x, y] = minus(from, mean_from);
            let [u, v] = minus(to, mean_to);
            spread += x * x + y * y;
            along += x * u + y * v;
            across += x * v - y * u;
        }
        let (cos, sin) = if spread == 0.0 {
            (1.0, 0.0)
        } else {
            (along / spread, across / spread)
        };
        let turned = Self {
            cos,
            sin,
            shift: [0.0; 2],
        }
        .apply(mean_from);
        Self {
            cos,
            sin,
            shift: minus(mean_to, turned),
        }
    }

    /// A turn by `angle` radians that leaves `centre` in its place.
    pub fn turn(centre: Point, angle: f64) -> Self {
        let (sin, cos) = angle.sin_cos();
        let turned = Self {
            cos,
            sin,
            shift: [0.0; 2],
        }
        .apply(centre);
        Self {
            cos,
            sin,
            shift: minus(centre, turned),
        }
    }

    pub fn apply(&self, [x, y]: Point) -> Point {
        [
            self.cos * x - self.sin * y + self.shift[0],
            self.sin * x + self.cos * y + self.shift[1],
        ]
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
