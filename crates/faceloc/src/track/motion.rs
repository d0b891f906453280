//! One face's track: where the face was last seen, and how it was moving.

use super::outline::Outline;
use super::smooth::Smoother;

/// How far a face may be from where it was expected, measured in its own sides.
const MOST_DISTANCE: f64 = 1.5;

/// The factor by which a face's side may have grown or shrunk since it was last seen.
const MOST_GROWTH: f64 = 2.0;

/// The weight of the newest step in a track's speed. The earlier steps have the rest.
const NEWEST_STEP_WEIGHT: f64 = 0.5;

/// A missing face is taken to move on at its last speed for at most this many seconds.
const LONGEST_GUESS_SECONDS: f64 = 0.5;

#[derive(Clone, Debug)]
pub struct Track {
    pub number: u64,
    /// When the face was last seen, in seconds.
    pub last_time: f64,
    last_seen: Outline,
    /// The speed of the box's middle along x and y, in pixels a second.
    speed: [f64; 2],
    smoother: Smoother,
}

impl Track {
    pub fn new(number: u64, face: Outline, time: f64) -> Self {
        Self {
            number,
            last_time: time,
            last_seen: face,
            speed: [0.0; 2],
            smoother: Smoother::new(face),
        }
    }

    /// How badly `face` fits this track, or `None` if it cannot belong to it.
    pub fn cost(&self, face: &Outline, time: f64) -> Option<f64> {
        let seconds_missing = (time - self.last_time).min(LONGEST_GUESS_SECONDS);
        let [step_x, step_y] = self.step_to(face);
        let larger_side = face.side().max(self.last_seen.side());
        let smaller_side = face.side().min(self.last_seen.side());
        let distance_after = |seconds: f64| {
            let x = step_x - self.speed[0] * seconds;
            let y = step_y - self.speed[1] * seconds;
            x.hypot(y) / larger_side
        };
        let distance_if_moving = distance_after(seconds_missing);
        let distance_if_stopped = distance_after(0.0);
        let growth = larger_side / smaller_side;

        let is_near = distance_if_moving.min(distance_if_stopped) <= MOST_DISTANCE;
        let can_belong = is_near && growth <= MOST_GROWTH;
        // The last term lets the track that was seen later win a tie.
        can_belong.then_some(distance_if_moving + growth + seconds_missing)
    }

    /// Continues the track with `face`, and returns that face steadied.
    pub fn move_to(&mut self, face: Outline, time: f64) -> Outline {
        let seconds = time - self.last_time;
        if seconds > 0.0 {
            let steps = self.step_to(&face);
            for (speed, step) in self.speed.iter_mut().zip(steps) {
                *speed += NEWEST_STEP_WEIGHT * (step / seconds - *speed);
            }
        }
        self.last_seen = face;
        self.last_time = time;
        self.smoother.next(face, seconds)
    }

    /// How far the middle of `face` is from where it was last seen, along x and y.
    fn step_to(&self, face: &Outline) -> [f64; 2] {
        let [from_x, from_y] = self.last_seen.middle();
        let [to_x, to_y] = face.middle();
        [to_x - from_x, to_y - from_y]
    }
}
