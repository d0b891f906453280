//! From judged tracks to the boxes of each frame.

use std::collections::HashMap;
use std::sync::Arc;

use faceloc::Rect;
use faceloc::hide::{Margin, Sightings};
use faceloc::internal::{Cover, covers_of};

use super::track::{Frame, Link, Step, shown_steps};
use crate::marks::{Mark, Marks, is_same_face};
use crate::selection::Rule;

/// The boxes of each frame. Without a rule, every face is hidden.
pub fn marks(
    tracks: impl Iterator<Item = Vec<Step>>,
    frames: &[Frame],
    rule: Option<Rule>,
    next_track: &mut u64,
) -> Vec<Marks> {
    let mut covering = Covering {
        frames,
        marks: vec![Marks::default(); frames.len()],
        to_hide: vec![Vec::new(); frames.len()],
        labels: HashMap::new(),
        next_run: 0,
    };
    for steps in tracks {
        let shown = match rule {
            Some(rule) => shown_steps(&steps, frames, rule),
            None => vec![false; steps.len()],
        };
        covering.add_track(&steps, &shown, next_track);
    }
    covering.finish()
}

/// What a list says of a face: the number of its part of a track, and its name.
#[derive(Clone)]
struct Label {
    track: u64,
    name: Option<Arc<str>>,
}

/// The number of a face's run, and its box.
type FaceInRun = (u64, Rect<f32>);

/// A *run* is a stretch of one track in which all faces are hidden.
struct Covering<'a> {
    frames: &'a [Frame],
    /// So far these have only the faces that are shown.
    marks: Vec<Marks>,
    /// Each frame's hidden faces.
    to_hide: Vec<Vec<FaceInRun>>,
    /// The label of each of those faces, by its run and its frame.
    labels: HashMap<(u64, usize), Label>,
    next_run: u64,
}

impl Covering<'_> {
    fn add_track(&mut self, steps: &[Step], shown: &[bool], next_track: &mut u64) {
        let labels = labels_of(steps, shown, next_track);
        self.next_run += 1;
        for (index, (step, label)) in steps.iter().zip(&labels).enumerate() {
            if !shown[index] {
                self.hide(step.frame, step.rect, label);
                continue;
            }
            let mark = Mark::new(step.rect, Some(label.track), label.name.clone());
            self.marks[step.frame].shown.push(mark);

            // Where the detector has lost a face between a shown and a hidden one, it may be
            // either.
            if index > 0 && !shown[index - 1] && steps[index - 1].frame + 1 < step.frame {
                self.hide(step.frame - 1, step.rect, &labels[index - 1]);
            }
            self.next_run += 1;
            if shown.get(index + 1) == Some(&false) && step.frame + 1 < steps[index + 1].frame {
                self.hide(step.frame + 1, step.rect, &labels[index + 1]);
            }
        }
    }

    fn hide(&mut self, frame: usize, rect: Rect<f32>, label: &Label) {
        self.to_hide[frame].push((self.next_run, rect));
        self.labels.insert((self.next_run, frame), label.clone());
    }

    fn finish(mut self) -> Vec<Marks> {
        let mut sightings = Sightings::new();
        for (frame, faces) in self.frames.iter().zip(std::mem::take(&mut self.to_hide)) {
            sightings.add_frame(frame.time, faces);
        }
        for (frame, covers) in covers_of(&sightings).into_iter().enumerate() {
            for cover in covers {
                let label = self.labels[&(cover.track, cover.seen_in)].clone();
                let mark = Mark::new(cover.rect, Some(label.track), label.name);
                let is_new = !self.marks[frame].hidden.contains(&mark);
                if is_new && !self.is_on_a_shown_face(cover, frame) {
                    self.marks[frame].hidden.push(mark);
                }
            }
        }
        self.marks
    }

    /// Whether a box that is only there in case a face was missed would hide one that may be shown.
    /// Within a shot it gives way only where that face takes its very place.
    fn is_on_a_shown_face(&self, cover: Cover, frame: usize) -> bool {
        if cover.seen_in == frame {
            return false;
        }
        let is_across_a_cut = self.frames[cover.seen_in].shot != self.frames[frame].shot;
        self.marks[frame].shown.iter().any(|face| {
            let is_near = grown(cover.rect).intersection(face.rect).is_some();
            is_same_face(face.rect, cover.rect) || (is_across_a_cut && is_near)
        })
    }
}

/// A box with the default margin.
fn grown(rect: Rect<f32>) -> Rect<f32> {
    let [x, y] =
        [rect.width(), rect.height()].map(|side| Margin::default().pixels(side.into()) as f32);
    rect.shifted(-x, -y).union(rect.shifted(x, y))
}

/// A track gets a new number wherever it may pass to another person, or its verdict changes. So a
/// user's correction to one number holds for one person.
fn labels_of(steps: &[Step], shown: &[bool], next_track: &mut u64) -> Vec<Label> {
    let with_verdicts: Vec<(&Step, bool)> = steps.iter().zip(shown.iter().copied()).collect();
    let mut labels = Vec::with_capacity(steps.len());
    for part in
        with_verdicts.chunk_by(|before, next| before.1 == next.1 && next.0.link <= Link::Gap)
    {
        let label = Label {
            track: *next_track,
            name: part.iter().find_map(|(step, _)| step.name.clone()),
        };
        labels.resize(labels.len() + part.len(), label);
        *next_track += 1;
    }
    labels
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::selection::Verdict;

    const FACE: Rect<f32> = Rect {
        left: 0.0,
        top: 0.0,
        right: 40.0,
        bottom: 40.0,
    };

    /// Whether anything is hidden in each of 30 frames, in which a known person is seen until the
    /// tenth, and a stranger `offset` pixels further right from the frame `stranger_from` on.
    fn hidden_frames(stranger_from: usize, offset: f32, link: Link) -> Vec<usize> {
        let frame = |number: usize| Frame {
            time: number as f64 / 10.0,
            shot: usize::from(link == Link::Cut && number >= 10),
        };
        let frames: Vec<Frame> = (0..30).map(frame).collect();
        let step = |frame: usize| Step {
            frame,
            rect: FACE.shifted(if frame < 10 { 0.0 } else { offset }, 0.0),
            verdict: if frame < 10 {
                Verdict::Show
            } else {
                Verdict::Hide
            },
            name: None,
            link: if frame == stranger_from {
                link
            } else {
                Link::Unbroken
            },
        };
        let track = (0..10).chain(stranger_from..30).map(step).collect();
        let marks = marks([track].into_iter(), &frames, Some(Rule::Except), &mut 0);
        (0..30).filter(|&it| !marks[it].hidden.is_empty()).collect()
    }

    #[test]
    fn a_stranger_is_not_hidden_on_the_face_that_was_there_before() {
        assert_eq!(hidden_frames(10, 0.0, Link::Leap), Vec::from_iter(10..30));
        assert_eq!(hidden_frames(10, 30.0, Link::Cut), Vec::from_iter(10..30));
        assert_eq!(hidden_frames(10, 30.0, Link::Leap), Vec::from_iter(5..30));
    }

    #[test]
    fn the_frames_between_a_shown_face_and_a_hidden_one_are_hidden() {
        assert_eq!(hidden_frames(19, 0.0, Link::Leap), Vec::from_iter(10..30));
    }
}
