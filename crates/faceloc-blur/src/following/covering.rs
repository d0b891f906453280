//! From judged tracks to the boxes of each frame.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use faceloc::Rect;
use faceloc::hide::{Margin, Sightings};
use faceloc::internal::{Cover, covers_of};

use super::track::{Frame, Link, Part};
use crate::marks::{Mark, Marks, is_same_face};

/// A part of a track, with the number that a list has for it.
#[derive(Clone, Copy)]
struct Numbered<'a> {
    part: &'a Part,
    number: u64,
}

impl Numbered<'_> {
    fn mark(self, rect: Rect<f32>) -> Mark {
        Mark {
            track: Some(self.number),
            name: self.part.name.clone(),
            ..Mark::new(rect)
        }
    }
}

/// The boxes of each frame. The parts of the `tracks` are numbered from `next_number` on.
pub fn marks<'a>(
    tracks: impl Iterator<Item = &'a Vec<Part>>,
    frames: &[Frame],
    next_number: &mut u64,
) -> Vec<Marks> {
    let mut marks = vec![Marks::default(); frames.len()];
    let mut runs = Vec::new();
    for track in tracks {
        let with_numbers = track.iter().zip(*next_number..);
        let numbered = |(part, number)| Numbered { part, number };
        let track: Vec<Numbered<'_>> = with_numbers.map(numbered).collect();
        *next_number += track.len() as u64;
        for shown in track.iter().filter(|it| it.part.is_shown) {
            for &(frame, rect) in &shown.part.boxes {
                marks[frame].shown.push(shown.mark(rect));
            }
        }
        runs.extend(HiddenRun::all_of(&track));
    }

    for (frame, covers) in covers_of_runs(&runs, frames).into_iter().enumerate() {
        let marks = &mut marks[frame];
        for cover in covers {
            let run = &runs[cover.track as usize];
            let is_needless = run.shown_in.iter().any(|it| it.contains(&frame))
                || is_on_a_shown_face(cover, frame, frames, &marks.shown);
            let (_, part) = run.faces[&cover.seen_in];
            let mark = part.mark(cover.rect);
            if !is_needless && !marks.hidden.contains(&mark) {
                marks.hidden.push(mark);
            }
        }
    }
    marks
}

/// Consecutive parts of one track that are all hidden.
#[derive(Default)]
struct HiddenRun<'a> {
    /// Each box and its part, by frame.
    faces: BTreeMap<usize, (Rect<f32>, Numbered<'a>)>,
    /// The frames on each side in which the same face is followed, and is shown. It has not been
    /// missed there, so the run hides nothing in them.
    shown_in: Vec<RangeInclusive<usize>>,
}

impl<'a> HiddenRun<'a> {
    fn all_of(track: &[Numbered<'a>]) -> Vec<Self> {
        let mut runs = Vec::new();
        let mut run = Self::default();
        for (index, &hidden) in track.iter().enumerate() {
            if hidden.part.is_shown {
                continue;
            }
            if let Some(before) = track[..index].last().filter(|it| it.part.is_shown) {
                run.start_after(before.part, hidden);
            }
            for &(frame, rect) in &hidden.part.boxes {
                run.faces.insert(frame, (rect, hidden));
            }
            match track.get(index + 1) {
                Some(after) if after.part.is_shown => run.end_before(after.part, hidden),
                Some(_) => continue,
                None => {}
            }
            runs.push(std::mem::take(&mut run));
        }
        runs
    }

    /// Where the detector has lost a face between a shown and a hidden one, it may be either, so
    /// the run starts right after the shown one.
    fn start_after(&mut self, shown: &Part, hidden: Numbered<'a>) {
        let (frame, rect) = shown.last();
        self.faces.insert(frame + 1, (rect, hidden));
        if hidden.part.link == Link::Unbroken {
            self.shown_in.push(shown.frames());
        }
    }

    /// For the same reason, it lasts until right before the next shown face.
    fn end_before(&mut self, shown: &Part, hidden: Numbered<'a>) {
        let (frame, rect) = shown.first();
        self.faces.entry(frame - 1).or_insert((rect, hidden));
        if shown.link == Link::Unbroken {
            self.shown_in.push(shown.frames());
        }
    }
}

/// The boxes that the runs call for in each frame. A box's `track` is the place of its run.
fn covers_of_runs(runs: &[HiddenRun<'_>], frames: &[Frame]) -> Vec<Vec<Cover>> {
    let mut faces_by_frame = vec![Vec::new(); frames.len()];
    for (run, place) in runs.iter().zip(0..) {
        for (&frame, &(rect, _)) in &run.faces {
            faces_by_frame[frame].push((place, rect));
        }
    }
    let mut sightings = Sightings::new();
    for (frame, faces) in frames.iter().zip(faces_by_frame) {
        sightings.add_frame(frame.time, faces);
    }
    covers_of(&sightings)
}

/// Whether a box that is only there in case a face was missed would hide one that may be shown.
/// Within a shot it gives way only where that face takes its very place.
fn is_on_a_shown_face(cover: Cover, frame: usize, frames: &[Frame], shown: &[Mark]) -> bool {
    if cover.seen_in == frame {
        return false;
    }
    let is_across_a_cut = frames[cover.seen_in].shot != frames[frame].shot;
    shown.iter().any(|face| {
        let is_near = grown(cover.rect).intersection(face.rect).is_some();
        is_same_face(face.rect, cover.rect) || (is_across_a_cut && is_near)
    })
}

/// A box with the default margin.
fn grown(rect: Rect<f32>) -> Rect<f32> {
    let [x, y] =
        [rect.width(), rect.height()].map(|side| Margin::default().pixels(side.into()) as f32);
    rect.shifted(-x, -y).union(rect.shifted(x, y))
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    const FACE: Rect<f32> = Rect {
        left: 0.0,
        top: 0.0,
        right: 40.0,
        bottom: 40.0,
    };

    /// Those of 30 frames in which anything is hidden. A known person is seen until the tenth, and
    /// a stranger `offset` pixels further right from the frame `stranger_from` on.
    fn hidden_frames(stranger_from: usize, offset: f32, link: Link) -> Vec<usize> {
        let frame = |number: usize| Frame {
            time: number as f64 / 10.0,
            shot: usize::from(link == Link::Cut && number >= 10),
        };
        let frames: Vec<Frame> = (0..30).map(frame).collect();
        let part = |frames: Range<usize>, rect: Rect<f32>| Part {
            is_shown: frames.start == 0,
            boxes: frames.map(|frame| (frame, rect)).collect(),
            link,
            name: None,
        };
        let stranger = part(stranger_from..30, FACE.shifted(offset, 0.0));
        let track = vec![part(0..10, FACE), stranger];
        let marks = marks([&track].into_iter(), &frames, &mut 0);
        (0..30).filter(|&it| !marks[it].hidden.is_empty()).collect()
    }

    #[test]
    fn a_stranger_is_not_hidden_on_the_face_that_was_there_before() {
        let from_frame = |first: usize| Vec::from_iter(first..30);
        assert_eq!(hidden_frames(10, 0.0, Link::Leap), from_frame(10));
        assert_eq!(hidden_frames(10, 30.0, Link::Cut), from_frame(10));
        assert_eq!(hidden_frames(10, 30.0, Link::Unbroken), from_frame(10));
        assert_eq!(hidden_frames(10, 30.0, Link::Leap), from_frame(5));
    }

    #[test]
    fn the_frames_between_a_shown_face_and_a_hidden_one_are_hidden() {
        assert_eq!(hidden_frames(19, 0.0, Link::Leap), Vec::from_iter(10..30));
    }
}
