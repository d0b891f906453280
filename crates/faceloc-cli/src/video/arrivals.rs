//! Reads every frame of a live stream as it comes, and notes its shape, its time and its shot.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::cuts::{Cuts, Judged, Sketch};
use super::frames::FramePipe;
use super::layout::Layout;
use super::log::News;
use super::transparency::Look;

/// ffmpeg's names for the formats that have no times, for which it would make up 25 frames a second.
const TIMELESS: [&str; 6] = ["mjpeg", "mpjpeg", "jpeg_pipe", "png_pipe", "h264", "hevc"];

/// ffmpeg logs a frame's layout before it sends the frame, so this is only for a line that was garbled.
const LONGEST_WAIT_FOR_LAYOUT: Duration = Duration::from_secs(5);

pub struct Arrival {
    /// Both are counted from 0.
    pub number: u64,
    pub shot: u64,
    pub time: f64,
    /// Packed red, green and blue.
    pub pixels: Vec<u8>,
    pub layout: Layout,
    /// That of the stream's first frame.
    pub first_layout: Layout,
}

pub struct Arrivals {
    pipe: FramePipe,
    news: mpsc::Receiver<News>,
    is_file: bool,
    has_alpha: bool,
    /// ffmpeg's name for the stream's container.
    pub format: String,
    /// When the first frame came, and what it was like.
    first: Option<(Instant, Layout)>,
    cuts: Cuts<Arrival>,
    count: u64,
    shot: u64,
    has_ended: bool,
}

impl Arrivals {
    pub fn new(
        pipe: FramePipe,
        news: mpsc::Receiver<News>,
        is_file: bool,
        has_alpha: bool,
    ) -> Self {
        Self {
            pipe,
            news,
            is_file,
            has_alpha,
            format: String::new(),
            first: None,
            cuts: Cuts::new(),
            count: 0,
            shot: 0,
            has_ended: false,
        }
    }

    /// `None` at the end of the pipe, which dropping ffmpeg closes.
    pub fn next(&mut self) -> Result<Option<Arrival>> {
        loop {
            if let Some(Judged { frame, is_cut }) = self.cuts.pop() {
                self.shot += u64::from(is_cut);
                return Ok(Some(Arrival {
                    shot: self.shot,
                    ..frame
                }));
            }
            if self.has_ended {
                return Ok(None);
            }
            self.read()?;
        }
    }

    fn read(&mut self) -> Result<()> {
        let Some(frame) = self.pipe.next()? else {
            self.cuts.end();
            self.has_ended = true;
            return Ok(());
        };
        let now = Instant::now();
        let pixels = if self.has_alpha {
            Look::OnBlack.flatten(&frame.pixels)
        } else {
            frame.pixels
        };
        let layout = self.layout_of(&pixels)?;
        let (start, first_layout) = *self.first.get_or_insert((now, layout));
        let is_timeless = !self.is_file && TIMELESS.contains(&&*self.format);
        let time = if is_timeless {
            (now - start).as_secs_f64()
        } else {
            frame.time
        };

        let sketch = Sketch::of(&pixels, layout.width as usize, layout.height as usize);
        self.cuts.push(
            Arrival {
                number: self.count,
                shot: 0,
                time,
                pixels,
                layout,
                first_layout,
            },
            sketch,
            time,
        );
        self.count += 1;
        Ok(())
    }

    /// The next that was logged and that fits these pixels.
    fn layout_of(&mut self, pixels: &[u8]) -> Result<Layout> {
        let fits = |layout: Layout| {
            3 * u64::from(layout.width) * u64::from(layout.height) == pixels.len() as u64
        };
        while let Ok(news) = self.news.recv_timeout(LONGEST_WAIT_FOR_LAYOUT) {
            match news {
                News::Format(format) => self.format = format,
                News::Frame(layout) if fits(layout) => return Ok(layout),
                News::Frame(_) => {}
            }
        }
        let first_layout = self.first.map(|(_, layout)| layout);
        first_layout
            .filter(|&layout| fits(layout))
            .context("ffmpeg has not said what size a frame has")
    }
}
