//! Follows faces from frame to frame, by where they are and how they move. Not a public API.

/// A face that has been missing for longer than this many seconds is a new one when it comes back.
pub const MOST_MISSING_SECONDS: f64 = 1.0;

/// How far a face may be from where it was expected, in its own sides, and how much its side may have grown or shrunk.
const MOST_DISTANCE: f64 = 1.5;
const MOST_GROWTH: f64 = 2.0;

/// The share of each new step in a track's speed.
const RESPONSE: f64 = 0.5;

/// A speed is carried on for at most this many seconds.
const LONGEST_GUESS: f64 = 0.5;

/// The same boxes at the same times always get the same numbers.
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    tracks: Vec<Track>,
    next_number: u64,
    last_time: f64,
}

#[derive(Clone, Debug)]
struct Track {
    number: u64,
    last: Spot,
    last_time: f64,
    /// In pixels a second.
    speed: [f64; 2],
}

#[derive(Clone, Copy, Debug)]
struct Spot {
    middle: [f64; 2],
    side: f64,
}

impl Spot {
    fn of([left, top, right, bottom]: [f64; 4]) -> Self {
        Self { middle: [(left + right) / 2.0, (top + bottom) / 2.0], side: (right - left).max(bottom - top).max(1.0) }
    }
}

impl Track {
    /// How unlike this track a face is, or `None` if it cannot be its.
    fn cost(&self, face: Spot, time: f64) -> Option<f64> {
        let ahead = (time - self.last_time).min(LONGEST_GUESS);
        let [x, y] = [0, 1].map(|axis| face.middle[axis] - self.last.middle[axis]);
        let side = face.side.max(self.last.side);
        let [from_guess, from_last] =
            [ahead, 0.0].map(|ahead| (x - self.speed[0] * ahead).hypot(y - self.speed[1] * ahead) / side);
        let growth = side / face.side.min(self.last.side);
        // A face may also have stopped. Of two tracks, the one that was seen later wins.
        (from_guess.min(from_last) <= MOST_DISTANCE && growth <= MOST_GROWTH).then_some(from_guess + growth + ahead)
    }

    fn move_to(&mut self, face: Spot, time: f64) {
        let seconds = time - self.last_time;
        if seconds > 0.0 {
            let step = |axis: usize| (face.middle[axis] - self.last.middle[axis]) / seconds;
            self.speed = [0, 1].map(|axis| self.speed[axis] + RESPONSE * (step(axis) - self.speed[axis]));
        }
        (self.last, self.last_time) = (face, time);
    }
}

impl Tracker {
    /// The number of each face in the next frame, from 0 up. A box is left, top, right and bottom, and `time` is in seconds.
    pub fn follow(&mut self, time: f64, boxes: impl IntoIterator<Item = [f64; 4]>) -> Vec<u64> {
        // Frames may be further apart than a face may be missing.
        let frame_before = std::mem::replace(&mut self.last_time, time);
        self.tracks.retain(|track| track.last_time == frame_before || time - track.last_time <= MOST_MISSING_SECONDS);

        let faces: Vec<Spot> = boxes.into_iter().map(Spot::of).collect();
        let places = self.best_tracks(&faces, time);
        let number = |(face, place): (Spot, Option<usize>)| match place {
            Some(place) => {
                self.tracks[place].move_to(face, time);
                self.tracks[place].number
            }
            None => self.begin(face, time),
        };
        faces.into_iter().zip(places).map(number).collect()
    }

    /// For each face, the place of its track. The likest pairs are taken first.
    fn best_tracks(&self, faces: &[Spot], time: f64) -> Vec<Option<usize>> {
        let mut pairs = Vec::new();
        for (place, track) in self.tracks.iter().enumerate() {
            pairs.extend(
                faces.iter().zip(0..).filter_map(|(&face, index)| Some((track.cost(face, time)?, place, index))),
            );
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut places, mut is_taken) = (vec![None; faces.len()], vec![false; self.tracks.len()]);
        for (_, place, index) in pairs {
            if places[index].is_none() && !is_taken[place] {
                (places[index], is_taken[place]) = (Some(place), true);
            }
        }
        places
    }

    fn begin(&mut self, face: Spot, time: f64) -> u64 {
        let number = self.next_number;
        self.next_number += 1;
        self.tracks.push(Track { number, last: face, last_time: time, speed: [0.0; 2] });
        number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(x: f64) -> [f64; 4] {
        [x, 0.0, x + 50.0, 50.0]
    }

    #[test]
    fn faces_that_cross_keep_their_numbers() {
        let mut tracker = Tracker::default();
        for frame in 0..40 {
            let step = f64::from(frame) * 12.0;
            assert_eq!(tracker.follow(f64::from(frame) / 30.0, [at(step), at(470.0 - step)]), [0, 1], "{frame}");
        }
    }

    #[test]
    fn a_face_outlasts_a_short_gap_and_sparse_frames_but_no_long_gap() {
        let mut tracker = Tracker::default();
        let frames = [(0.0, 1), (0.1, 0), (0.9, 1), (5.0, 1), (5.1, 0), (6.2, 1)];
        let numbers = frames.map(|(time, faces)| tracker.follow(time, vec![at(0.0); faces]));
        assert_eq!(numbers.concat(), [0, 0, 0, 1]);
    }

    #[test]
    fn a_face_elsewhere_or_of_another_size_is_another() {
        let mut tracker = Tracker::default();
        tracker.follow(0.0, [at(0.0)]);
        assert_eq!(tracker.follow(0.1, [at(200.0), [15.0, 15.0, 35.0, 35.0]]), [1, 2]);
    }
}
