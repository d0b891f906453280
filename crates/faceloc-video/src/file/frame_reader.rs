//! A track's frames as they are searched for faces.

use super::raw_frames::RawFrames;
use super::track::VideoTrack;
use crate::cuts::{CutDetector, Sketch};
use crate::error::Result;
use crate::ffmpeg::{ColorTags, FrameFormat};
use crate::flatten::{Flatten, alphas_of};
use crate::frame_image::FrameImage;

/// One frame of a video file.
#[derive(Debug)]
pub struct Frame {
    /// The frame's place in its track, from 0.
    pub number: u64,
    /// When the frame is shown, in seconds.
    pub time: f64,
    /// The frame starts a new shot. This is set only [on request](FrameReader::with_cut_detection).
    pub is_cut: bool,
    /// The picture: upright, opaque, and in the track's [shown size](VideoTrack::shown_size).
    pub image: FrameImage,
}

/// Decodes every frame of a track, in order. Dropping it ends its ffmpeg.
pub struct FrameReader {
    frames: RawFrames,
    /// The format of the frames, once they are opaque.
    format: FrameFormat,
    /// `None` if the track has no alpha channel.
    flatten: Option<Flatten>,
    cuts: Option<CutDetector<Frame>>,
    decoded_count: u64,
    has_met_transparency: bool,
    has_decoded_all: bool,
}

impl FrameReader {
    /// Starts ffmpeg. `flatten` matters only if the track has transparency.
    pub fn start(track: &VideoTrack, flatten: Flatten) -> Result<Self> {
        let colors = track.yuv_colors()?;
        let pixel_format = match colors {
            // Only in this format does every ffmpeg draw its bars in the black of full range.
            Some(colors) if colors.is_full_range() => "yuvj420p",
            Some(_) => "yuv420p",
            None if track.has_alpha => "rgba",
            None => "rgb24",
        };
        // The pipe does not tell a frame's colours, so later frames are converted to the first's.
        let scaler_options = colors.map(ColorTags::scaler_options);
        let scaler_options = scaler_options.as_slice().as_flattened();
        let filters = track.filters(track.shown_size(), pixel_format, scaler_options);
        Ok(Self {
            frames: RawFrames::start(track, &filters, "")?,
            format: FrameFormat::named(pixel_format, colors.unwrap_or_default()),
            flatten: track.has_alpha.then_some(flatten),
            cuts: None,
            decoded_count: 0,
            has_met_transparency: false,
            has_decoded_all: false,
        })
    }

    /// Also marks the frames that start a new shot, for which it may read a few frames ahead.
    #[must_use]
    pub fn with_cut_detection(mut self) -> Self {
        self.cuts = Some(CutDetector::new());
        self
    }

    /// The next frame, or `None` after the last. Do not call this again after an error.
    ///
    /// A video without any frame is an error. One that is damaged later on gives the frames that it
    /// has, and [a warning](Self::take_warning).
    pub fn next_frame(&mut self) -> Result<Option<Frame>> {
        loop {
            if let Some((frame, is_cut)) = self.cuts.as_mut().and_then(CutDetector::pop) {
                return Ok(Some(Frame { is_cut, ..frame }));
            }
            if self.has_decoded_all {
                return Ok(None);
            }
            let frame = self.decode_frame()?;
            let Some(cuts) = &mut self.cuts else {
                return Ok(frame);
            };
            let Some(frame) = frame else {
                cuts.end();
                continue;
            };
            let sketch = Sketch::of(&frame.image)?;
            let time = frame.time;
            cuts.push(frame, sketch, time);
        }
    }

    /// Whether any frame so far had a pixel that was not opaque.
    pub fn has_met_transparency(&self) -> bool {
        self.has_met_transparency
    }

    /// After the last frame, says so if the frames were only a part of the video.
    pub fn take_warning(&mut self) -> Option<String> {
        self.frames.take_warning()
    }

    fn decode_frame(&mut self) -> Result<Option<Frame>> {
        let Some(raw) = self.frames.next_frame()? else {
            self.has_decoded_all = true;
            return Ok(None);
        };
        let mut pixels = raw.pixels;
        if let Some(flatten) = self.flatten {
            self.has_met_transparency |= alphas_of(&pixels).any(|alpha| alpha != u8::MAX);
            pixels = flatten.rgba_to_rgb(&pixels);
        }
        let frame = Frame {
            number: self.decoded_count,
            time: raw.time,
            is_cut: false,
            image: FrameImage::new(pixels, [raw.width, raw.height], self.format)?,
        };
        self.decoded_count += 1;
        Ok(Some(frame))
    }
}
