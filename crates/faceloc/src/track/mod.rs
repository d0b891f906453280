//! Follows faces from frame to frame, by where they are and how they move.

mod smooth;

use smooth::Smoother;

use crate::Face;

/// A face that has been missing for longer than this many seconds is a new one when it comes back.
pub const MOST_MISSING_SECONDS: f64 = 1.0;

/// How far a face may be from where it was expected, in its own sides, and how much its side may have grown or shrunk.
const MOST_DISTANCE: f64 = 1.5;
const MOST_GROWTH: f64 = 2.0;

/// The share of each new step in a track's speed.
const RESPONSE: f64 = 0.5;

/// A speed is carried on for at most this many seconds.
const LONGEST_GUESS: f64 = 0.5;

/// Gives each face of a video a number that it keeps from frame to frame, and can steady its box.
///
/// A track follows place, size and speed, and knows nothing of who a face is. It outlasts a second in which the face is
/// missed, and ends at a [cut](Tracker::cut). The same faces at the same times always get the same numbers.
///
/// ```no_run
/// # let frames: Vec<(f64, faceloc::image::RgbImage)> = Vec::new();
/// let mut tracker = faceloc::Tracker::new().smooth(true);
/// for (seconds, frame) in &frames {
///     let faces = faceloc::face_locations(frame, 0, faceloc::Model::Yunet)?;
///     for tracked in tracker.follow(faces, *seconds) {
///         println!("{} is at {}", tracked.track, tracked.face.left);
///     }
/// }
/// # Ok::<(), faceloc::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Tracker {
    smooths: bool,
    tracks: Vec<Track>,
    next_number: u64,
    last_time: f64,
}

/// A face in one frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tracked {
    /// Counted from 0, in the order in which the faces first showed.
    pub track: u64,
    /// As it was given, or with its box and keypoints steadied.
    pub face: Face,
}

/// As much of a face as is followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outline {
    /// Left, top, right and bottom.
    pub edges: [f64; 4],
    pub keypoints: Option<[[f32; 2]; 5]>,
}

#[derive(Clone, Debug)]
struct Track {
    number: u64,
    smoother: Smoother,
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

impl Outline {
    /// A face's box and keypoints.
    pub fn of(face: &Face) -> Self {
        Self {
            edges: [face.left, face.top, face.right, face.bottom].map(f64::from),
            keypoints: face.keypoints,
        }
    }
}

impl Spot {
    fn of([left, top, right, bottom]: [f64; 4]) -> Self {
        Self {
            middle: [(left + right) / 2.0, (top + bottom) / 2.0],
            side: (right - left).max(bottom - top).max(1.0),
        }
    }
}

impl Track {
    /// How unlike this track a face is, or `None` if it cannot be its.
    fn cost(&self, face: Spot, time: f64) -> Option<f64> {
        let ahead = (time - self.last_time).min(LONGEST_GUESS);
        let [x, y] = [0, 1].map(|axis| face.middle[axis] - self.last.middle[axis]);
        let side = face.side.max(self.last.side);
        let [from_guess, from_last] = [ahead, 0.0]
            .map(|ahead| (x - self.speed[0] * ahead).hypot(y - self.speed[1] * ahead) / side);
        let growth = side / face.side.min(self.last.side);
        // A face may also have stopped. Of two tracks, the one that was seen later wins.
        (from_guess.min(from_last) <= MOST_DISTANCE && growth <= MOST_GROWTH)
            .then_some(from_guess + growth + ahead)
    }

    fn begin(number: u64, face: Outline, time: f64) -> Self {
        Self {
            number,
            smoother: Smoother::new(face),
            last: Spot::of(face.edges),
            last_time: time,
            speed: [0.0; 2],
        }
    }

    /// Returns the face steadied.
    fn move_to(&mut self, face: Outline, time: f64) -> Outline {
        let seconds = time - self.last_time;
        let spot = Spot::of(face.edges);
        if seconds > 0.0 {
            let step = |axis: usize| (spot.middle[axis] - self.last.middle[axis]) / seconds;
            self.speed =
                [0, 1].map(|axis| self.speed[axis] + RESPONSE * (step(axis) - self.speed[axis]));
        }
        self.last = spot;
        self.last_time = time;
        self.smoother.next(face, seconds)
    }
}

impl Tracker {
    /// One that leaves boxes as they are.
    pub fn new() -> Self {
        Self::default()
    }

    /// Steadies boxes and keypoints. A still face's hardly move, and a moving one's lag by up to a tenth of its width.
    #[must_use]
    pub fn smooth(self, smooth: bool) -> Self {
        Self {
            smooths: smooth,
            ..self
        }
    }

    /// Ends all tracks. Call it before the first frame of a new shot, so that a face there gets a new number even if
    /// it is where another one was.
    pub fn cut(&mut self) {
        self.tracks.clear();
    }

    /// Takes the faces of the next frame, which is at `seconds`, and returns them in the same order. Call it for the
    /// frames without faces too.
    pub fn follow(&mut self, faces: Vec<Face>, seconds: f64) -> Vec<Tracked> {
        let mut outlines: Vec<Outline> = faces.iter().map(Outline::of).collect();
        let tracks = self.follow_outlines(&mut outlines, seconds);
        let tracked = |((face, Outline { edges, keypoints }), track)| {
            let [left, top, right, bottom] = edges.map(|edge| edge as u32);
            Tracked {
                track,
                face: Face {
                    left,
                    top,
                    right,
                    bottom,
                    keypoints,
                    ..face
                },
            }
        };
        faces
            .into_iter()
            .zip(outlines)
            .zip(tracks)
            .map(tracked)
            .collect()
    }

    /// As [`Tracker::follow`], in place. It is for the command and the bindings, and may change in any release.
    #[doc(hidden)]
    pub fn follow_outlines(&mut self, outlines: &mut [Outline], time: f64) -> Vec<u64> {
        self.go_on_to(time);
        let spots: Vec<Spot> = outlines
            .iter()
            .map(|outline| Spot::of(outline.edges))
            .collect();
        let mut numbers = Vec::with_capacity(spots.len());
        for (place, outline) in self.best_tracks(&spots, time).into_iter().zip(outlines) {
            let Some(track) = place.map(|place| &mut self.tracks[place]) else {
                numbers.push(self.next_number);
                self.begin(self.next_number, *outline, time);
                continue;
            };
            let steadied = track.move_to(*outline, time);
            numbers.push(track.number);
            if self.smooths {
                *outline = steadied;
            }
        }
        numbers
    }

    /// Takes a frame whose faces have their `numbers` from an earlier run. It is for the command, and may change in any
    /// release.
    #[doc(hidden)]
    pub fn restore(&mut self, outlines: &[Outline], numbers: &[u64], time: f64) {
        self.go_on_to(time);
        for (&outline, &number) in outlines.iter().zip(numbers) {
            match self.tracks.iter_mut().find(|track| track.number == number) {
                Some(track) => _ = track.move_to(outline, time),
                None => self.begin(number, outline, time),
            }
        }
    }

    /// Ends the tracks that have been missing for too long at `time`.
    fn go_on_to(&mut self, time: f64) {
        // Frames may be further apart than a face may be missing.
        let frame_before = std::mem::replace(&mut self.last_time, time);
        self.tracks.retain(|track| {
            track.last_time == frame_before
                || (time - track.last_time).abs() <= MOST_MISSING_SECONDS
        });
    }

    /// For each face, the place of its track. The likest pairs are taken first.
    fn best_tracks(&self, faces: &[Spot], time: f64) -> Vec<Option<usize>> {
        let mut pairs = Vec::new();
        for (place, track) in self.tracks.iter().enumerate() {
            pairs.extend(
                faces
                    .iter()
                    .zip(0..)
                    .filter_map(|(&face, index)| Some((track.cost(face, time)?, place, index))),
            );
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut places = vec![None; faces.len()];
        let mut is_taken = vec![false; self.tracks.len()];
        for (_, place, index) in pairs {
            if places[index].is_none() && !is_taken[place] {
                (places[index], is_taken[place]) = (Some(place), true);
            }
        }
        places
    }

    fn begin(&mut self, number: u64, face: Outline, time: f64) {
        self.next_number = self.next_number.max(number.saturating_add(1));
        self.tracks.push(Track::begin(number, face, time));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(x: f64) -> Outline {
        Outline {
            edges: [x, 0.0, x + 50.0, 50.0],
            keypoints: None,
        }
    }

    #[test]
    fn faces_that_cross_keep_their_numbers() {
        let mut tracker = Tracker::default();
        for frame in 0..40 {
            let step = f64::from(frame) * 12.0;
            assert_eq!(
                tracker.follow_outlines(&mut [at(step), at(470.0 - step)], f64::from(frame) / 30.0),
                [0, 1],
                "{frame}"
            );
        }
    }

    #[test]
    fn a_face_outlasts_a_short_gap_and_sparse_frames_but_no_long_gap() {
        let mut tracker = Tracker::default();
        let frames = [(0.0, 1), (0.1, 0), (0.9, 1), (5.0, 1), (5.1, 0), (6.2, 1)];
        let numbers =
            frames.map(|(time, faces)| tracker.follow_outlines(&mut vec![at(0.0); faces], time));
        assert_eq!(numbers.concat(), [0, 0, 0, 1]);
    }

    #[test]
    fn a_face_in_the_same_place_after_a_cut_is_another() {
        let mut tracker = Tracker::default();
        assert_eq!(tracker.follow_outlines(&mut [at(0.0)], 0.0), [0]);
        tracker.cut();
        assert_eq!(tracker.follow_outlines(&mut [at(0.0)], 0.1), [1]);
        assert_eq!(tracker.follow_outlines(&mut [at(0.0)], 0.2), [1]);
    }

    #[test]
    fn a_face_elsewhere_or_of_another_size_is_another() {
        let mut tracker = Tracker::default();
        tracker.follow_outlines(&mut [at(0.0)], 0.0);
        let small = Outline {
            edges: [15.0, 15.0, 35.0, 35.0],
            keypoints: None,
        };
        assert_eq!(
            tracker.follow_outlines(&mut [at(200.0), small], 0.1),
            [1, 2]
        );
    }
}
