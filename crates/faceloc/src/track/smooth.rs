//! Steadies one face's box. As in the 1€ filter, the box is drawn toward each new one, and the harder the faster the
//! face moves. A box that only flips between neighbouring cells has no speed to speak of.

use super::Outline;

/// The seconds over which speed is averaged.
const SPEED_SECONDS: f64 = 0.25;

/// The pull on a still face's box, and what the square of a speed in sides a second adds. Both are rates: a pull of 1
/// closes 63% of the gap in a second. The lag is greatest at the speed where the two are equal, and is then 0.1 sides.
const STILL_PULL: f64 = 1.0;
const MOVING_PULL: f64 = 25.0;

/// In sides. It matters when a face starts off at once, before its speed is known.
const MOST_LAG: f64 = 0.1;

#[derive(Clone, Debug)]
pub struct Smoother {
    steady: Outline,
    last_edges: [f64; 4],
    /// Of each edge, in sides a second.
    speeds: [f64; 4],
}

fn share(rate: f64, seconds: f64) -> f64 {
    1.0 - (-rate * seconds).exp()
}

impl Smoother {
    pub fn new(first: Outline) -> Self {
        Self {
            steady: first,
            last_edges: first.edges,
            speeds: [0.0; 4],
        }
    }

    /// The steadied face, in whole pixels and with keypoints in hundredths, `seconds` after the last.
    pub fn next(&mut self, face: Outline, seconds: f64) -> Outline {
        if !(seconds.is_normal() && seconds > 0.0) {
            *self = Self::new(face);
            return face;
        }
        let pulled = share(
            STILL_PULL + MOVING_PULL * self.squared_speed(face.edges, seconds),
            seconds,
        );
        let pulled = pulled.max(self.least_share(face.edges));
        let between = |from: f64, to: f64| from + pulled * (to - from);
        self.steady.edges =
            std::array::from_fn(|edge| between(self.steady.edges[edge], face.edges[edge]));
        self.steady.keypoints = match (self.steady.keypoints, face.keypoints) {
            (Some(from), Some(to)) => Some(std::array::from_fn(|point| {
                [0, 1].map(|axis| between(from[point][axis].into(), to[point][axis].into()) as f32)
            })),
            (_, keypoints) => keypoints,
        };
        let to_hundredths = |point: [f32; 2]| point.map(|value| (value * 100.0).round() / 100.0);
        let keypoints = self
            .steady
            .keypoints
            .map(|points| points.map(to_hundredths));
        Outline {
            edges: self.steady.edges.map(f64::round),
            keypoints,
        }
    }

    /// The share of the way that brings the box's middle within [`MOST_LAG`] of the face's.
    fn least_share(&self, edges @ [left, top, right, bottom]: [f64; 4]) -> f64 {
        let gap = |edge: usize| edges[edge] - self.steady.edges[edge];
        let lag = (gap(0) + gap(2)).abs().max((gap(1) + gap(3)).abs()) / 2.0;
        1.0 - MOST_LAG * (right - left).max(bottom - top).max(1.0) / lag
    }

    fn squared_speed(&mut self, edges @ [left, top, right, bottom]: [f64; 4], seconds: f64) -> f64 {
        let side = (right - left).max(bottom - top).max(1.0);
        for ((speed, edge), last) in self.speeds.iter_mut().zip(edges).zip(self.last_edges) {
            *speed +=
                share(1.0 / SPEED_SECONDS, seconds) * ((edge - last) / side / seconds - *speed);
        }
        self.last_edges = edges;
        // Two edges go with each direction.
        self.speeds.iter().map(|speed| speed * speed).sum::<f64>() / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lefts(raw: impl Fn(f64) -> f64) -> Vec<f64> {
        let at = |x: f64| Outline {
            edges: [x, 0.0, x + 170.0, 170.0],
            keypoints: None,
        };
        let mut smoother = Smoother::new(at(raw(0.0)));
        (1..200)
            .map(|frame| smoother.next(at(raw(frame.into())), 1.0 / 30.0).edges[0])
            .collect()
    }

    #[test]
    fn a_box_that_flips_is_held_still() {
        let steady = lefts(|frame| {
            if (frame * 0.618).fract() < 0.5 {
                100.0
            } else {
                117.0
            }
        });
        assert!(
            steady
                .windows(2)
                .all(|pair| (pair[0] - pair[1]).abs() <= 2.0),
            "{steady:?}"
        );
    }

    #[test]
    fn a_moving_box_lags_by_about_a_tenth_at_most() {
        for step in [0.3, 1.0, 2.0, 5.0, 20.0] {
            let lags = (1..)
                .zip(lefts(|frame| frame * step))
                .map(|(frame, left)| f64::from(frame) * step - left);
            assert!(lags.fold(0.0, f64::max) <= 18.0, "{step}");
        }
    }
}
