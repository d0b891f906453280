//! Reads the frames of a video that are to be searched. A *pass* is one reading of one of its
//! tracks, from the first frame to the last.

use std::collections::VecDeque;

use faceloc_rows::Moment;
use faceloc_video::{Error, Flatten, FrameImage, FrameReader, VideoTrack};

use super::sampler::FrameSampler;

/// The passes over one video, one after another.
pub struct Passes {
    current: Option<Pass>,
    planned: VecDeque<PassPlan>,
    /// The seconds from one searched frame to the next.
    every: Option<f64>,
    finds_cuts: bool,
    warning: Option<String>,
}

struct PassPlan {
    track: VideoTrack,
    flatten: Flatten,
}

struct Pass {
    plan: PassPlan,
    reader: FrameReader,
    sampler: FrameSampler,
}

impl Passes {
    /// One pass over a track as players show it, which takes a frame for `every` so many seconds.
    pub fn as_shown(track: VideoTrack, every: Option<f64>) -> Self {
        let flatten = Flatten::OnBlack;
        Self {
            current: None,
            planned: [PassPlan { track, flatten }].into(),
            every,
            finds_cuts: true,
            warning: None,
        }
    }

    /// Passes over every frame of these tracks, in each way that can show a face.
    pub fn for_hiding(tracks: Vec<VideoTrack>, finds_cuts: bool) -> Self {
        let flatten = Flatten::FullStrength;
        let plans = tracks.into_iter().map(|track| PassPlan { track, flatten });
        Self {
            current: None,
            planned: plans.collect(),
            every: None,
            finds_cuts,
            warning: None,
        }
    }

    /// The next frame to search. Do not call this again after an error.
    pub fn next_frame(&mut self) -> Result<Option<(Moment, FrameImage)>, Error> {
        loop {
            if let Some(pass) = &mut self.current
                && let Some(frame) = pass.next_frame()?
            {
                return Ok(Some(frame));
            }
            self.end_pass();
            let Some(plan) = self.planned.pop_front() else {
                return Ok(None);
            };
            self.current = Some(self.start_pass(plan)?);
        }
    }

    /// Once all frames are read, tells if they were only a part of the video.
    pub fn take_warning(&mut self) -> Option<String> {
        self.warning.take()
    }

    fn start_pass(&self, plan: PassPlan) -> Result<Pass, Error> {
        let mut reader = FrameReader::start(&plan.track, plan.flatten)?;
        if self.finds_cuts {
            reader = reader.with_cut_detection();
        }
        Ok(Pass {
            plan,
            reader,
            sampler: FrameSampler::new(self.every),
        })
    }

    fn end_pass(&mut self) {
        let Some(mut pass) = self.current.take() else {
            return;
        };
        if self.warning.is_none() {
            self.warning = pass.reader.take_warning();
        }
        // A face can be drawn in the transparency alone, and then shows only against a ground.
        if pass.plan.flatten == Flatten::FullStrength && pass.reader.has_met_transparency() {
            self.planned.push_front(PassPlan {
                track: pass.plan.track,
                flatten: Flatten::OnGray,
            });
        }
    }
}

impl Pass {
    fn next_frame(&mut self) -> Result<Option<(Moment, FrameImage)>, Error> {
        let mut has_passed_cut = false;
        while let Some(frame) = self.reader.next_frame()? {
            has_passed_cut |= frame.is_cut;
            if self.sampler.picks(frame.time) {
                let track = self.plan.track.number();
                let moment = Moment::new(track, frame.number, frame.time, has_passed_cut);
                return Ok(Some((moment, frame.image)));
            }
        }
        Ok(None)
    }
}
