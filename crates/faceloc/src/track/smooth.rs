//! Steadies one face's box.
//!
//! As in the 1€ filter, the steadied box is pulled toward each new one, and the faster the face
//! moves, the harder it is pulled. A box that only flips between two neighbouring places has almost
//! no speed on average, so it is held still.

use super::outline::Outline;
use crate::rect::Rect;

/// The seconds over which speed is averaged.
const SPEED_SECONDS: f64 = 0.25;

/// The pull on a still face's box. A pull is a rate: 1 closes 63% of the gap in a second.
const STILL_PULL: f64 = 1.0;

/// The pull that is added for the square of the speed, in sides a second. The lag is greatest at
/// the speed where this adds as much as [`STILL_PULL`], and is then 0.1 sides.
const MOVING_PULL: f64 = 25.0;

/// The most that the steadied box may lag, in sides. This limit matters when a face starts off
/// suddenly, before its speed is known.
const MOST_LAG: f64 = 0.1;

#[derive(Clone, Debug)]
pub struct Smoother {
    /// The steadied face, not rounded.
    steady: Outline,
    /// The box of the frame before, as it was found.
    last_rect: Rect<f64>,
    /// The speed of each edge, in sides a second.
    speeds: Rect<f64>,
}

/// The share of a gap that a pull of `rate` closes in `seconds`.
fn share_closed(rate: f64, seconds: f64) -> f64 {
    1.0 - (-rate * seconds).exp()
}

/// The value that is `share` of the way from `from` to `to`.
fn toward(from: f64, to: f64, share: f64) -> f64 {
    from + share * (to - from)
}

impl Smoother {
    pub fn new(first: Outline) -> Self {
        Self {
            steady: first,
            last_rect: first.rect,
            speeds: Rect::default(),
        }
    }

    /// Takes the face as it was found `seconds` after the last one, and returns it steadied. The
    /// box is rounded to whole pixels, and the keypoints to hundredths.
    pub fn next(&mut self, face: Outline, seconds: f64) -> Outline {
        let has_time_passed = seconds.is_normal() && seconds > 0.0;
        if !has_time_passed {
            *self = Self::new(face);
            return face;
        }
        self.update_speeds(&face, seconds);
        let pull = STILL_PULL + MOVING_PULL * self.squared_speed();
        let share = share_closed(pull, seconds).max(self.least_share(&face));
        self.pull_toward(&face, share);

        let to_hundredths = |point: [f32; 2]| point.map(|value| (value * 100.0).round() / 100.0);
        let keypoints = self.steady.keypoints;
        Outline {
            rect: self.steady.rect.map(f64::round),
            keypoints: keypoints.map(|points| points.map(to_hundredths)),
        }
    }

    fn update_speeds(&mut self, face: &Outline, seconds: f64) {
        let side = face.side();
        let newest_speeds = face
            .rect
            .zip_with(self.last_rect, |edge, last| (edge - last) / side / seconds);
        let share = share_closed(1.0 / SPEED_SECONDS, seconds);
        self.speeds = self
            .speeds
            .zip_with(newest_speeds, |speed, newest| toward(speed, newest, share));
        self.last_rect = face.rect;
    }

    fn squared_speed(&self) -> f64 {
        let squares = self.speeds.map(|speed| speed * speed);
        // Two edges move along each axis, so the sum counts each axis twice.
        (squares.left + squares.top + squares.right + squares.bottom) / 2.0
    }

    /// The share of the way that brings the steadied box's middle within [`MOST_LAG`] of `face`'s.
    fn least_share(&self, face: &Outline) -> f64 {
        let gaps = face.rect.zip_with(self.steady.rect, |to, from| to - from);
        let lag_x = (gaps.left + gaps.right).abs() / 2.0;
        let lag_y = (gaps.top + gaps.bottom).abs() / 2.0;
        1.0 - MOST_LAG * face.side() / lag_x.max(lag_y)
    }

    fn pull_toward(&mut self, face: &Outline, share: f64) {
        let steady = &mut self.steady;
        steady.rect = steady
            .rect
            .zip_with(face.rect, |from, to| toward(from, to, share));

        let (Some(points), Some(targets)) = (&mut steady.keypoints, face.keypoints) else {
            steady.keypoints = face.keypoints;
            return;
        };
        let coordinates = points.as_flattened_mut().iter_mut();
        for (coordinate, &target) in coordinates.zip(targets.as_flattened()) {
            *coordinate = toward((*coordinate).into(), target.into(), share) as f32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steadied left edge in frames 1 to 199 of a face whose left edge is `found(frame)`.
    fn steadied_lefts(found: impl Fn(f64) -> f64) -> Vec<f64> {
        let face_in = |frame: i32| Outline::square(found(frame.into()), 170.0);
        let mut smoother = Smoother::new(face_in(0));
        (1..200)
            .map(|frame| smoother.next(face_in(frame), 1.0 / 30.0).rect.left)
            .collect()
    }

    #[test]
    fn a_box_that_flips_is_held_still() {
        let lefts = steadied_lefts(|frame| {
            if (frame * 0.618).fract() < 0.5 {
                100.0
            } else {
                117.0
            }
        });
        for pair in lefts.windows(2) {
            assert!((pair[0] - pair[1]).abs() <= 2.0, "{lefts:?}");
        }
    }

    #[test]
    fn a_moving_box_lags_by_about_a_tenth_at_most() {
        for step in [0.3, 1.0, 2.0, 5.0, 20.0] {
            for (frame, left) in (1..).zip(steadied_lefts(|frame| frame * step)) {
                assert!(f64::from(frame) * step - left <= 18.0, "{step}");
            }
        }
    }
}
