//! Gathers the faces of one frame after another into tracks, and has each judged when it ends.

use std::collections::BTreeMap;

use faceloc::Tracker;
use faceloc::internal::{MOST_MISSING_SECONDS, Outline, follow_outlines};

use super::covering;
use super::judge::shown_steps;
use super::track::{Frame, Link, Part, Step};
use crate::deletions::spread_over_track;
use crate::marks::Marks;
use crate::selection::Selection;
use crate::sighted::Sighted;

/// Takes the faces of one pass over a video.
#[derive(Default)]
pub struct Follower {
    tracker: Tracker,
    frames: Vec<Frame>,
    /// The tracks that may go on. Only these hold their faces' numbers.
    open: BTreeMap<u64, Vec<Step>>,
    judged: BTreeMap<u64, Vec<Part>>,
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
        let last_frame = self.frames.last();
        let shot = last_frame.map_or(0, |it| it.shot + usize::from(is_cut));
        self.frames.push(Frame { time, shot });

        let outline = |face: &Sighted| Outline {
            rect: face.rect.map(f64::from),
            keypoints: None,
        };
        let mut outlines: Vec<Outline> = faces.iter().map(outline).collect();
        let tracks = follow_outlines(&mut self.tracker, &mut outlines, time);
        for (track, face) in tracks.into_iter().zip(faces) {
            let link = self.link_to(track, &face, selection);
            let steps = self.open.entry(track).or_default();
            steps.push(Step { frame, face, link });
        }

        let has_ended = |_: &u64, steps: &mut Vec<Step>| {
            let last_seen = self.frames[steps[steps.len() - 1].frame];
            (time - last_seen.time).abs() > MOST_MISSING_SECONDS
        };
        let ended: Vec<_> = self.open.extract_if(.., has_ended).collect();
        for (track, steps) in ended {
            self.judge(track, steps, selection);
        }
    }

    /// How a face in the newest frame is linked to its track.
    fn link_to(&self, track: u64, face: &Sighted, selection: Option<&Selection>) -> Link {
        let frame = self.frames.len() - 1;
        let Some(before) = self.open.get(&track).and_then(|steps| steps.last()) else {
            return Link::Cut;
        };
        if self.frames[before.frame].shot != self.frames[frame].shot {
            return Link::Cut;
        }
        if selection.is_some_and(|selection| selection.is_leap(&before.face, face)) {
            return Link::Leap;
        }
        if before.frame + 1 < frame {
            return Link::Gap;
        }
        Link::Unbroken
    }

    /// Without a selection, every face is hidden.
    fn judge(&mut self, track: u64, mut steps: Vec<Step>, selection: Option<&Selection>) {
        let shown = match selection {
            Some(selection) => {
                let faces = steps.iter_mut().map(|step| &mut step.face);
                spread_over_track(faces.collect(), selection.comparison());
                shown_steps(&steps, &self.frames, selection)
            }
            None => vec![false; steps.len()],
        };
        let parts = self.judged.entry(track).or_default();
        parts.extend(Part::all_of(&steps, &shown));
    }

    /// The time and the boxes of each frame. The tracks are numbered from `next_track` on, and that
    /// is left at the first number which is still free.
    pub fn finish(
        mut self,
        selection: Option<&Selection>,
        next_track: &mut u64,
    ) -> Vec<(f64, Marks)> {
        for (track, steps) in std::mem::take(&mut self.open) {
            self.judge(track, steps, selection);
        }
        let marks = covering::marks(self.judged.values(), &self.frames, next_track);
        self.frames.iter().map(|it| it.time).zip(marks).collect()
    }
}
