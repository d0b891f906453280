//! Reads every frame of a live stream as it comes, and notes its layout, its time and its shot.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use crate::cuts::{CutDetector, Sketch};
use crate::error::{Error, Result};
use crate::ffmpeg::{FrameFormat, FrameLayout, FramePipe, LogEvent};
use crate::file::VideoTrack;
use crate::flatten::Flatten;
use crate::frame_image::FrameImage;

/// ffmpeg's names for the formats that have no times. It would make up 25 frames a second for them,
/// so a frame's time is taken from the clock.
const FORMATS_WITHOUT_TIMES: [&str; 6] =
    ["mjpeg", "mpjpeg", "jpeg_pipe", "png_pipe", "h264", "hevc"];

/// ffmpeg logs a frame's layout before it sends the frame, so only a garbled line takes this long.
const LONGEST_WAIT_FOR_LAYOUT: Duration = Duration::from_secs(5);

/// A live frame as it came, before it is fitted to the first.
pub struct Arrival {
    /// The number of frames before it.
    pub number: u64,
    /// The number of cuts before it.
    pub shot: u64,
    /// When it is shown, in seconds.
    pub time: f64,
    pub image: FrameImage,
    pub layout: FrameLayout,
    /// The layout of the stream's first frame.
    pub first_layout: FrameLayout,
}

#[derive(Clone, Copy)]
struct FirstFrame {
    came_at: Instant,
    layout: FrameLayout,
    format: FrameFormat,
}

pub struct Arrivals {
    pipe: FramePipe,
    events: Receiver<LogEvent>,
    is_file: bool,
    has_alpha: bool,
    /// ffmpeg's name for the stream's container.
    format: String,
    first: Option<FirstFrame>,
    cuts: CutDetector<Arrival>,
    frame_count: u64,
    cut_count: u64,
    has_ended: bool,
}

impl Arrivals {
    /// `track` is there if the stream is a file's.
    pub fn new(pipe: FramePipe, events: Receiver<LogEvent>, track: Option<&VideoTrack>) -> Self {
        Self {
            pipe,
            events,
            is_file: track.is_some(),
            has_alpha: track.is_some_and(|track| track.has_alpha),
            format: String::new(),
            first: None,
            cuts: CutDetector::new(),
            frame_count: 0,
            cut_count: 0,
            has_ended: false,
        }
    }

    /// Returns `None` at the end of the pipe, which also closes when ffmpeg is dropped.
    pub fn next_arrival(&mut self) -> Result<Option<Arrival>> {
        loop {
            if let Some((mut arrival, is_cut)) = self.cuts.pop() {
                self.cut_count += u64::from(is_cut);
                arrival.shot = self.cut_count;
                return Ok(Some(arrival));
            }
            if self.has_ended {
                return Ok(None);
            }
            self.read_frame()?;
        }
    }

    /// Whether the stream is a row of JPEGs in the parts of one HTTP response.
    pub fn is_multipart_jpeg(&self) -> bool {
        self.format == "mpjpeg"
    }

    fn read_frame(&mut self) -> Result<()> {
        let Some(frame) = self.pipe.next_frame()? else {
            self.cuts.end();
            self.has_ended = true;
            return Ok(());
        };
        let came_at = Instant::now();
        let mut pixels = frame.pixels;
        if self.has_alpha {
            pixels = Flatten::OnBlack.rgba_to_rgb(&pixels);
        }
        let (layout, format) = self.description_of(&pixels)?;
        let first = *self.first.get_or_insert(FirstFrame {
            came_at,
            layout,
            format,
        });
        let has_times = self.is_file || !FORMATS_WITHOUT_TIMES.contains(&self.format.as_str());
        let time = if has_times {
            frame.time
        } else {
            (came_at - first.came_at).as_secs_f64()
        };

        let image = FrameImage::new(pixels, layout.stored_size(), format)?;
        let sketch = Sketch::of(&image)?;
        let arrival = Arrival {
            number: self.frame_count,
            // The shot is known only once the frame has left the cut detector.
            shot: 0,
            time,
            image,
            layout,
            first_layout: first.layout,
        };
        self.cuts.push(arrival, sketch, time);
        self.frame_count += 1;
        Ok(())
    }

    /// The next layout and format in the log that fit these pixels, or else the first frame's if
    /// those fit.
    fn description_of(&mut self, pixels: &[u8]) -> Result<(FrameLayout, FrameFormat)> {
        let fits = |layout: FrameLayout, format: FrameFormat| {
            format.fits(layout.stored_size(), pixels.len())
        };
        while let Ok(event) = self.events.recv_timeout(LONGEST_WAIT_FOR_LAYOUT) {
            match event {
                LogEvent::Format(format) => self.format = format,
                LogEvent::Frame(layout, format) if fits(layout, format) => {
                    return Ok((layout, format));
                }
                LogEvent::Frame(..) => {}
            }
        }
        match self.first {
            Some(first) if fits(first.layout, first.format) => Ok((first.layout, first.format)),
            _ => Err(Error::FrameSizeUnknown),
        }
    }
}
