//! From the frames in which a face was found to all the frames in which it is hidden.

use std::collections::BTreeMap;

use crate::rect::Rect;

/// A face is hidden for this many seconds before it is first found and after it is last found, and
/// for at least this many frames.
const LEAD_SECONDS: f64 = 0.2;
const LEAD_FRAMES: usize = 5;

/// A box has jumped if an edge moves by more than this share of its longer side in one frame.
const LONGEST_STEP: f32 = 0.4;

/// A face's speed at each end of a run is measured over this many steps.
const STEPS_FOR_SPEED: usize = 4;

/// Collects the faces of a video frame by frame, and then tells what to hide in each frame.
///
/// A face is hidden where it was found, along a straight line through the frames in which it was
/// missed, and for a moment before it appears and after it goes.
///
/// ```
/// use faceloc::Rect;
/// use faceloc::hide::Sightings;
///
/// let face = Rect { left: 40.0, top: 30.0, right: 60.0, bottom: 56.0 };
/// let track = 0;
/// let mut sightings = Sightings::new();
/// sightings.add_frame(0.00, [(track, face)]);
/// sightings.add_frame(0.04, []);
/// sightings.add_frame(0.08, [(track, face.shifted(4.0, 0.0))]);
///
/// let boxes = sightings.boxes_to_hide();
/// assert!(boxes[1].contains(&face.shifted(2.0, 0.0)));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Sightings {
    /// The time of each frame, in seconds.
    times: Vec<f64>,
    tracks: BTreeMap<u64, Vec<Sighting>>,
}

#[derive(Clone, Copy, Debug)]
struct Sighting {
    track: u64,
    frame: usize,
    face: Rect<f32>,
}

/// A box to hide in some frame, and the sighting that calls for it.
#[derive(Clone, Copy, Debug)]
pub struct Cover {
    /// The box.
    pub rect: Rect<f32>,
    /// The track of that sighting.
    pub track: u64,
    /// The frame of that sighting.
    pub seen_in: usize,
}

impl Sighting {
    fn cover(self, rect: Rect<f32>) -> Cover {
        Cover {
            rect,
            track: self.track,
            seen_in: self.frame,
        }
    }

    /// Whether `next` is in the very next frame, and has not jumped.
    fn leads_to(&self, next: &Self) -> bool {
        let longest_step = LONGEST_STEP * self.face.width().max(self.face.height());
        let is_near = |edge: f32, next_edge: f32| (edge - next_edge).abs() <= longest_step;
        next.frame == self.frame + 1
            && is_near(self.face.left, next.face.left)
            && is_near(self.face.top, next.face.top)
            && is_near(self.face.right, next.face.right)
            && is_near(self.face.bottom, next.face.bottom)
    }
}

impl Sightings {
    /// Starts a video, with no frames yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the next frame, which is shown at `seconds`. Each of its faces is the number that a
    /// [`Tracker`](crate::Tracker) gave it, and its box.
    pub fn add_frame(&mut self, seconds: f64, faces: impl IntoIterator<Item = (u64, Rect<f32>)>) {
        let frame = self.times.len();
        for (track, face) in faces {
            let sightings = self.tracks.entry(track).or_default();
            sightings.push(Sighting { track, frame, face });
        }
        self.times.push(seconds);
    }

    /// The boxes to hide, with one list for each frame that was added.
    pub fn boxes_to_hide(&self) -> Vec<Vec<Rect<f32>>> {
        let rects = |covers: Vec<Cover>| covers.into_iter().map(|cover| cover.rect).collect();
        covers_of(self).into_iter().map(rects).collect()
    }

    fn bridge_gap(&self, before: Sighting, after: Sighting, covers: &mut [Vec<Cover>]) {
        let missed_frames = before.frame + 1..after.frame;
        for frame in missed_frames {
            covers[frame].push(before.cover(self.box_on_line(before, after, frame)));
        }
    }

    fn extend_run(&self, run: &[Sighting], covers: &mut [Vec<Cover>]) {
        let last = run.len() - 1;
        let steps = STEPS_FOR_SPEED.min(last);
        let frames_before = (0..run[0].frame).rev();
        let frames_after = run[last].frame + 1..self.times.len();
        self.extend_end(run[0], run[steps], frames_before, covers);
        self.extend_end(run[last], run[last - steps], frames_after, covers);
    }

    /// Covers the nearest of the `frames` beyond one `end` of a run. The face may stand still there
    /// or go on as it came from the `inner` sighting, so both places are hidden.
    fn extend_end(
        &self,
        end: Sighting,
        inner: Sighting,
        frames: impl Iterator<Item = usize>,
        covers: &mut [Vec<Cover>],
    ) {
        let still = end.face;
        for frame in frames.take_while(|&frame| self.is_within_lead(frame, end.frame)) {
            covers[frame].push(end.cover(still));

            // The box follows the face's middle, and keeps its size.
            let moved = self.box_on_line(end, inner, frame);
            let x = (moved.left + moved.right - still.left - still.right) / 2.0;
            let y = (moved.top + moved.bottom - still.top - still.bottom) / 2.0;
            let shifted = still.shifted(x, y);
            if shifted != still {
                covers[frame].push(end.cover(shifted));
            }
        }
    }

    fn is_within_lead(&self, frame: usize, end: usize) -> bool {
        let seconds_apart = (self.times[frame] - self.times[end]).abs();
        frame.abs_diff(end) <= LEAD_FRAMES || seconds_apart <= LEAD_SECONDS
    }

    /// Where a face is in `frame`, if it moves at a steady speed through two sightings.
    fn box_on_line(&self, from: Sighting, to: Sighting, frame: usize) -> Rect<f32> {
        let start = self.times[from.frame];
        let end = self.times[to.frame];
        let share = if end == start {
            0.0
        } else {
            ((self.times[frame] - start) / (end - start)) as f32
        };
        let between = |from: f32, to: f32| from + share * (to - from);
        Rect {
            left: between(from.face.left, to.face.left),
            top: between(from.face.top, to.face.top),
            right: between(from.face.right, to.face.right),
            bottom: between(from.face.bottom, to.face.bottom),
        }
    }
}

/// What [`Sightings::boxes_to_hide`] gives, with the reason for each box.
pub fn covers_of(sightings: &Sightings) -> Vec<Vec<Cover>> {
    let mut covers = vec![Vec::new(); sightings.times.len()];
    for track in sightings.tracks.values() {
        for sighting in track {
            covers[sighting.frame].push(sighting.cover(sighting.face));
        }
        for pair in track.windows(2) {
            sightings.bridge_gap(pair[0], pair[1], &mut covers);
        }
        // After a gap or a jump it may be another face, or one that did not move in a straight
        // line. So every unbroken run is extended, and not only the track's two ends.
        for run in track.chunk_by(Sighting::leads_to) {
            sightings.extend_run(run, &mut covers);
        }
    }
    covers
}

#[cfg(test)]
mod tests {
    use super::*;

    fn face_at(left: f32) -> Rect<f32> {
        Rect {
            left,
            top: 10.0,
            right: left + 40.0,
            bottom: 50.0,
        }
    }

    /// The boxes of 40 frames, in which one face is found at `left_edge(frame)`.
    fn boxes(frame_rate: f64, left_edge: impl Fn(u8) -> Option<f32>) -> Vec<Vec<Rect<f32>>> {
        let mut sightings = Sightings::new();
        for frame in 0..40 {
            let face = left_edge(frame).map(|left| (0, face_at(left)));
            sightings.add_frame(f64::from(frame) / frame_rate, face);
        }
        sightings.boxes_to_hide()
    }

    fn frames_with_boxes(boxes: &[Vec<Rect<f32>>]) -> Vec<usize> {
        let frames = 0..boxes.len();
        frames.filter(|&frame| !boxes[frame].is_empty()).collect()
    }

    #[test]
    fn a_face_is_hidden_for_five_frames_or_a_fifth_of_a_second_each_way() {
        let only_in_frame_20 = |frame| (frame == 20).then_some(0.0);
        let slow = boxes(2.0, only_in_frame_20);
        assert_eq!(frames_with_boxes(&slow), Vec::from_iter(15..=25));
        let fast = boxes(64.0, only_in_frame_20);
        assert_eq!(frames_with_boxes(&fast), Vec::from_iter(8..=32));
    }

    #[test]
    fn a_gap_is_bridged_by_a_straight_line() {
        let boxes = boxes(2.0, |frame| (frame % 32 == 0).then_some(f32::from(frame)));
        assert_eq!(boxes[16], [face_at(16.0)]);
    }

    #[test]
    fn a_lost_face_is_hidden_where_it_was_and_where_it_was_going() {
        let boxes = boxes(2.0, |frame| (frame <= 10).then_some(4.0 * f32::from(frame)));
        assert_eq!(boxes[12], [face_at(40.0), face_at(48.0)]);
    }

    #[test]
    fn both_places_are_hidden_round_a_jump() {
        let boxes = boxes(2.0, |frame| Some(if frame < 20 { 0.0 } else { 30.0 }));
        assert_eq!(boxes[18], [face_at(0.0), face_at(30.0)]);
        assert_eq!(boxes[22], [face_at(30.0), face_at(0.0)]);
    }
}
