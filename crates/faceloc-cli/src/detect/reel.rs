//! The frames of a video that are searched, with their numbers and their cuts.

use std::collections::VecDeque;

use anyhow::Result;

use super::Moment;
use super::periods::Periods;
use crate::video::{Cuts, Frame, Judged, Look, Pictures, ShownFrames, Sketch};

pub struct Reel {
    /// `None` between two of them.
    pass: Option<Pass>,
    later_passes: VecDeque<(Pictures, Look)>,
    every: Option<f64>,
    finds_cuts: bool,
    /// Once all frames are read, says so if that was only a part of the video.
    pub warning: Option<String>,
}

/// One reading of one track, from its first frame.
struct Pass {
    pictures: Pictures,
    look: Look,
    frames: ShownFrames,
    cuts: Option<Cuts<Frame>>,
    periods: Periods,
    count: u64,
    has_ended: bool,
}

impl Reel {
    /// A track as players show it, with a frame for `every` so many seconds.
    pub fn shown(pictures: Pictures, every: Option<f64>) -> Self {
        let later_passes = [(pictures, Look::OnBlack)].into();
        Self {
            pass: None,
            later_passes,
            every,
            finds_cuts: true,
            warning: None,
        }
    }

    /// Every frame of these tracks, in each way that can show a face. No cut is marked: where one was imagined, a face
    /// that is missed next to it would no longer be hidden.
    pub fn for_hiding(tracks: Vec<Pictures>) -> Self {
        let later_passes = tracks
            .into_iter()
            .map(|pictures| (pictures, Look::FullStrength))
            .collect();
        Self {
            pass: None,
            later_passes,
            every: None,
            finds_cuts: false,
            warning: None,
        }
    }

    /// It is not to be called again after an error.
    pub fn next(&mut self) -> Result<Option<(Moment, Frame)>> {
        loop {
            let Some(pass) = &mut self.pass else {
                let Some((pictures, look)) = self.later_passes.pop_front() else {
                    return Ok(None);
                };
                self.pass = Some(self.start_pass(pictures, look)?);
                continue;
            };
            if let Some(due) = pass.next_due()? {
                return Ok(Some(due));
            }
            self.warning = self.warning.take().or(pass.frames.take_warning());
            if pass.look == Look::FullStrength && pass.frames.has_met_transparency {
                self.later_passes
                    .push_front((pass.pictures.clone(), Look::OnGray));
            }
            self.pass = None;
        }
    }

    fn start_pass(&self, pictures: Pictures, look: Look) -> Result<Pass> {
        Ok(Pass {
            frames: ShownFrames::start(&pictures, look)?,
            pictures,
            look,
            cuts: self.finds_cuts.then(Cuts::new),
            periods: Periods::new(self.every),
            count: 0,
            has_ended: false,
        })
    }
}

impl Pass {
    fn next_due(&mut self) -> Result<Option<(Moment, Frame)>> {
        let mut has_passed_cut = false;
        while let Some(Judged { frame, is_cut }) = self.next_judged()? {
            let number = self.count;
            self.count += 1;
            has_passed_cut |= is_cut;
            if self.periods.is_due(frame.time) {
                return Ok(Some((
                    Moment::new(self.pictures.number, number, frame.time, has_passed_cut),
                    frame,
                )));
            }
        }
        Ok(None)
    }

    fn next_judged(&mut self) -> Result<Option<Judged<Frame>>> {
        let Some(cuts) = &mut self.cuts else {
            return Ok(self.frames.next()?.map(|frame| Judged {
                frame,
                is_cut: false,
            }));
        };
        loop {
            let judged = cuts.pop();
            if judged.is_some() || self.has_ended {
                return Ok(judged);
            }
            let Some(frame) = self.frames.next()? else {
                cuts.end();
                self.has_ended = true;
                continue;
            };
            let sketch = Sketch::of(&frame.pixels, frame.width as usize, frame.height as usize);
            let time = frame.time;
            cuts.push(frame, sketch, time);
        }
    }
}
