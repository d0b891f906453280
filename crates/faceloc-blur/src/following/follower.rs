//! Gathers the faces of one frame after another into tracks.

use std::collections::{BTreeMap, HashMap};

use faceloc::Tracker;
use faceloc::internal::{MOST_MISSING_SECONDS, Outline, follow_outlines};

use super::covering;
use super::track::{Frame, Link, Step};
use crate::marks::Marks;
use crate::selection::{Selection, Sighted};

/// The numbers that a track's face had when it was last seen.
struct LastLook {
    time: f64,
    numbers: Box<[f32]>,
}

/// Takes the faces of one pass over a video.
#[derive(Default)]
pub struct Follower {
    tracker: Tracker,
    frames: Vec<Frame>,
    tracks: BTreeMap<u64, Vec<Step>>,
    last_looks: HashMap<u64, LastLook>,
}

impl Follower {
    /// Adds the next frame, which is shown at `time`. The `selection` has judged its faces.
    pub fn add_frame(
        &mut self,
        time: f64,
        is_cut: bool,
        faces: Vec<Sighted>,
        selection: Option<&Selection>,
    ) {
        let frame = self.frames.len();
        let shot = self
            .frames
            .last()
            .map_or(0, |it| it.shot + usize::from(is_cut));
        self.frames.push(Frame { time, shot });

        let outline = |face: &Sighted| Outline {
            rect: face.rect.map(f64::from),
            keypoints: None,
        };
        let mut outlines: Vec<Outline> = faces.iter().map(outline).collect();
        let tracks = follow_outlines(&mut self.tracker, &mut outlines, time);
        for (track, face) in tracks.into_iter().zip(faces) {
            let step = Step {
                frame,
                rect: face.rect,
                verdict: face.verdict,
                name: face.name(),
                link: self.link_to(track, &face, selection),
            };
            self.tracks.entry(track).or_default().push(step);
            let numbers = face.numbers;
            self.last_looks.insert(track, LastLook { time, numbers });
        }
        // The tracker has ended the others.
        self.last_looks
            .retain(|_, look| (time - look.time).abs() <= MOST_MISSING_SECONDS);
    }

    /// How a face in the newest frame is linked to its track.
    fn link_to(&self, track: u64, face: &Sighted, selection: Option<&Selection>) -> Link {
        let frame = self.frames.len() - 1;
        let Some(before) = self.tracks.get(&track).and_then(|steps| steps.last()) else {
            return Link::Cut;
        };
        if self.frames[before.frame].shot != self.frames[frame].shot {
            return Link::Cut;
        }
        let looks_different = |selection: &Selection| {
            let look = self.last_looks.get(&track);
            look.is_none_or(|look| selection.is_leap(&look.numbers, &face.numbers))
        };
        if selection.is_some_and(looks_different) {
            return Link::Leap;
        }
        if before.frame + 1 < frame {
            return Link::Gap;
        }
        Link::Unbroken
    }

    /// The time and the boxes of each frame. The tracks are numbered from `next_track` on, and that
    /// is left at the first number which is still free.
    pub fn finish(self, selection: Option<&Selection>, next_track: &mut u64) -> Vec<(f64, Marks)> {
        let rule = selection.map(Selection::rule);
        let marks = covering::marks(self.tracks.into_values(), &self.frames, rule, next_track);
        self.frames.iter().map(|it| it.time).zip(marks).collect()
    }
}
