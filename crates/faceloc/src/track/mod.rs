//! Follows faces from frame to frame, by where they are and how they move.

mod motion;
mod outline;
mod smooth;

use motion::Track;
pub use outline::Outline;

use crate::face::Face;

/// A face that has been missing for longer than this many seconds is a new one when it comes back.
pub const MOST_MISSING_SECONDS: f64 = 1.0;

/// Gives each face of a video a number that it keeps from frame to frame, and can steady its box.
///
/// A track follows a face's place, size and speed, and knows nothing of who the face is. It
/// outlasts a second in which the face is missed, and ends at a [cut](Tracker::cut). The same faces
/// at the same times always get the same numbers.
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
    /// The time of the last frame, in seconds.
    last_time: f64,
}

/// A face in one frame, with the number of its track.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tracked {
    /// The track's number. Tracks are counted from 0, in the order in which their faces appeared.
    pub track: u64,
    /// The face as it was given, or with its box and keypoints steadied.
    pub face: Face,
}

/// A face that could continue a track. Both are given by their index.
struct Candidate {
    cost: f64,
    track: usize,
    face: usize,
}

impl Tracker {
    /// Makes a tracker that numbers faces, and leaves their boxes as they are.
    pub fn new() -> Self {
        Self::default()
    }

    /// Steadies boxes and keypoints. Those of a still face then hardly move, and those of a moving
    /// face lag by up to a tenth of its width.
    #[must_use]
    pub fn smooth(self, smooth: bool) -> Self {
        Self {
            smooths: smooth,
            ..self
        }
    }

    /// Ends all tracks. Call it before the first frame of a new shot, so that a face there gets a
    /// new number even if it is where another face was.
    pub fn cut(&mut self) {
        self.tracks.clear();
    }

    /// Takes the faces of the next frame, which is at `seconds`, and returns them in the same order
    /// with their tracks. Call it for the frames without faces too.
    pub fn follow(&mut self, faces: Vec<Face>, seconds: f64) -> Vec<Tracked> {
        let mut outlines: Vec<Outline> = faces.iter().map(Outline::of).collect();
        let numbers = follow_outlines(self, &mut outlines, seconds);

        let mut tracked = Vec::with_capacity(faces.len());
        for ((mut face, outline), track) in faces.into_iter().zip(outlines).zip(numbers) {
            let rect = outline.rect.map(|edge| edge as u32);
            face.left = rect.left;
            face.top = rect.top;
            face.right = rect.right;
            face.bottom = rect.bottom;
            face.keypoints = outline.keypoints;
            tracked.push(Tracked { track, face });
        }
        tracked
    }

    /// Starts the frame at `time`, and ends the tracks whose faces have been missing for too long.
    fn start_frame(&mut self, time: f64) {
        let frame_before = std::mem::replace(&mut self.last_time, time);
        self.tracks.retain(|track| {
            // Frames may be further apart than a face may be missing, so a face that was in the
            // frame before is never missing.
            let was_in_frame_before = track.last_time == frame_before;
            was_in_frame_before || (time - track.last_time).abs() <= MOST_MISSING_SECONDS
        });
    }

    /// The index of the track that each face continues, if any. The best fits are paired first.
    fn match_tracks(&self, faces: &[Outline], time: f64) -> Vec<Option<usize>> {
        let mut candidates = Vec::new();
        for (track, earlier) in self.tracks.iter().enumerate() {
            for (face, outline) in faces.iter().enumerate() {
                if let Some(cost) = earlier.cost(outline, time) {
                    candidates.push(Candidate { cost, track, face });
                }
            }
        }
        candidates.sort_by(|a, b| a.cost.total_cmp(&b.cost));

        let mut track_of_face = vec![None; faces.len()];
        let mut is_taken = vec![false; self.tracks.len()];
        for Candidate { track, face, .. } in candidates {
            if track_of_face[face].is_none() && !is_taken[track] {
                track_of_face[face] = Some(track);
                is_taken[track] = true;
            }
        }
        track_of_face
    }

    fn start_track(&mut self, number: u64, face: Outline, time: f64) {
        self.next_number = self.next_number.max(number.saturating_add(1));
        self.tracks.push(Track::new(number, face, time));
    }
}

/// Does what [`Tracker::follow`] does, for boxes that may reach outside the image. It steadies the
/// outlines in place, and returns the numbers of their tracks.
pub fn follow_outlines(tracker: &mut Tracker, outlines: &mut [Outline], time: f64) -> Vec<u64> {
    tracker.start_frame(time);
    let matches = tracker.match_tracks(outlines, time);
    let mut numbers = Vec::with_capacity(outlines.len());
    for (outline, index) in outlines.iter_mut().zip(matches) {
        let Some(index) = index else {
            numbers.push(tracker.next_number);
            tracker.start_track(tracker.next_number, *outline, time);
            continue;
        };
        let track = &mut tracker.tracks[index];
        numbers.push(track.number);
        let steadied = track.move_to(*outline, time);
        if tracker.smooths {
            *outline = steadied;
        }
    }
    numbers
}

/// Gives `tracker` a frame whose faces got their `numbers` in an earlier run, so that a resumed run
/// continues the same tracks.
pub fn restore_tracks(tracker: &mut Tracker, outlines: &[Outline], numbers: &[u64], time: f64) {
    tracker.start_frame(time);
    for (&outline, &number) in outlines.iter().zip(numbers) {
        let mut tracks = tracker.tracks.iter_mut();
        if let Some(track) = tracks.find(|track| track.number == number) {
            track.move_to(outline, time);
        } else {
            tracker.start_track(number, outline, time);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The numbers that faces of 50 pixels with these left edges get.
    fn follow(tracker: &mut Tracker, lefts: &[f64], time: f64) -> Vec<u64> {
        let square = |&left| Outline::square(left, 50.0);
        let mut outlines: Vec<Outline> = lefts.iter().map(square).collect();
        follow_outlines(tracker, &mut outlines, time)
    }

    #[test]
    fn faces_that_cross_keep_their_numbers() {
        let mut tracker = Tracker::new();
        for frame in 0..40 {
            let moved = f64::from(frame) * 12.0;
            let time = f64::from(frame) / 30.0;
            let numbers = follow(&mut tracker, &[moved, 470.0 - moved], time);
            assert_eq!(numbers, [0, 1], "{frame}");
        }
    }

    #[test]
    fn a_face_outlasts_a_short_gap_and_sparse_frames_but_no_long_gap() {
        let mut tracker = Tracker::new();
        let frames = [(0.0, 1), (0.1, 0), (0.9, 1), (5.0, 1), (5.1, 0), (6.2, 1)];
        let numbers = frames.map(|(time, faces)| follow(&mut tracker, &vec![0.0; faces], time));
        assert_eq!(numbers.concat(), [0, 0, 0, 1]);
    }

    #[test]
    fn a_face_in_the_same_place_after_a_cut_is_another() {
        let mut tracker = Tracker::new();
        assert_eq!(follow(&mut tracker, &[0.0], 0.0), [0]);
        tracker.cut();
        assert_eq!(follow(&mut tracker, &[0.0], 0.1), [1]);
        assert_eq!(follow(&mut tracker, &[0.0], 0.2), [1]);
    }

    #[test]
    fn a_face_elsewhere_or_of_another_size_is_another() {
        let mut tracker = Tracker::new();
        follow(&mut tracker, &[0.0], 0.0);
        let elsewhere = Outline::square(200.0, 50.0);
        let mut small = Outline::square(15.0, 20.0);
        small.rect = small.rect.shifted(0.0, 15.0);
        let numbers = follow_outlines(&mut tracker, &mut [elsewhere, small], 0.1);
        assert_eq!(numbers, [1, 2]);
    }
}
