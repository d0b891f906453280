//! The frames of a video that are searched, with their numbers and their cuts.

use std::collections::VecDeque;

use anyhow::Result;

use super::Moment;
use super::periods::Periods;
use faceloc_video::{Flatten, FrameReader, VideoTrack};
use image::RgbImage;

pub struct Reel {
    /// `None` between two of them.
    pass: Option<Pass>,
    later_passes: VecDeque<(VideoTrack, Flatten)>,
    every: Option<f64>,
    finds_cuts: bool,
    /// Once all frames are read, says so if that was only a part of the video.
    pub warning: Option<String>,
}

/// One reading of one track, from its first frame.
struct Pass {
    pictures: VideoTrack,
    look: Flatten,
    frames: FrameReader,
    periods: Periods,
}

impl Reel {
    /// A track as players show it, with a frame for `every` so many seconds.
    pub fn shown(pictures: VideoTrack, every: Option<f64>) -> Self {
        let later_passes = [(pictures, Flatten::OnBlack)].into();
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
    pub fn for_hiding(tracks: Vec<VideoTrack>) -> Self {
        let later_passes = tracks
            .into_iter()
            .map(|pictures| (pictures, Flatten::FullStrength))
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
    pub fn next(&mut self) -> Result<Option<(Moment, RgbImage)>> {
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
            if pass.look == Flatten::FullStrength && pass.frames.has_met_transparency() {
                self.later_passes
                    .push_front((pass.pictures.clone(), Flatten::OnGray));
            }
            self.pass = None;
        }
    }

    fn start_pass(&self, pictures: VideoTrack, look: Flatten) -> Result<Pass> {
        let mut frames = FrameReader::start(&pictures, look)?;
        if self.finds_cuts {
            frames = frames.with_cut_detection();
        }
        Ok(Pass {
            frames,
            pictures,
            look,
            periods: Periods::new(self.every),
        })
    }
}

impl Pass {
    fn next_due(&mut self) -> Result<Option<(Moment, RgbImage)>> {
        let mut has_passed_cut = false;
        while let Some(frame) = self.frames.next_frame()? {
            has_passed_cut |= frame.is_cut;
            if self.periods.is_due(frame.time) {
                let track = self.pictures.number();
                let moment = Moment::new(track, frame.number, frame.time, has_passed_cut);
                return Ok(Some((moment, frame.image)));
            }
        }
        Ok(None)
    }
}
