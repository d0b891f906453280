//! The frames of a live stream. A thread reads all of them, and keeps only the newest for whoever asks next.

use std::io;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

use super::ffmpeg::{Limits, Running};
use super::frames::{FramePipe, end};
use super::nut::Frame;
use super::stream::Stream;

/// A connection can die without a word.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// ffmpeg's names for the formats that have no times, for which it would make up 25 frames a second.
const TIMELESS: [&str; 6] = ["mjpeg", "mpjpeg", "jpeg_pipe", "png_pipe", "h264", "hevc"];

struct Arrival {
    number: u64,
    at: Instant,
    frame: Frame,
}

pub struct Newest {
    newest: Receiver<Arrival>,
    reader: Option<JoinHandle<io::Result<()>>>,
    ffmpeg: Running,
    may_fall_silent: bool,
    is_file: bool,
    /// ffmpeg's name for it, once a frame was taken.
    format: String,
    /// If frames are timed by when they come, when the first one that was taken came.
    clock_start: Option<Instant>,
    arrived: u64,
    taken: u64,
    /// After the last frame, says so if the stream was damaged.
    pub warning: Option<String>,
}

impl Newest {
    /// As packed red, green and blue.
    pub fn start(stream: &Stream, limits: Limits) -> Result<Self> {
        let (ffmpeg, stdin) = stream.open(limits)?;
        let (pipe, ffmpeg) = FramePipe::start(ffmpeg, stdin, limits, "-pix_fmt rgb24 -flush_packets 1", "")?;
        #[cfg(unix)]
        end_with_us(&ffmpeg.child).context("cannot watch for signals")?;
        let (to_newest, newest) = bounded(1);
        let stale = newest.clone();
        let reader = thread::Builder::new().spawn(move || read_all(pipe, &to_newest, &stale));
        Ok(Self {
            newest,
            reader: Some(reader.context("cannot start a thread")?),
            ffmpeg,
            may_fall_silent: matches!(stream, Stream::Address(_)),
            is_file: matches!(stream, Stream::File(_)),
            format: String::new(),
            clock_start: None,
            arrived: 0,
            taken: 0,
            warning: None,
        })
    }

    /// Waits for a frame that was not yet taken, and gives its number too. It is not to be called again after `None` or
    /// an error.
    pub fn next(&mut self) -> Result<Option<(u64, Frame)>> {
        let Arrival { number, at, mut frame } = loop {
            match self.newest.recv_timeout(LONGEST_SILENCE) {
                Ok(arrival) => break arrival,
                Err(RecvTimeoutError::Disconnected) => return self.end().map(|()| None),
                Err(_) if self.may_fall_silent => bail!("no frame has come for {} s", LONGEST_SILENCE.as_secs()),
                Err(_) => {}
            }
        };
        if self.taken == 0 {
            self.format = self.ffmpeg.input_format().unwrap_or_default();
            self.clock_start = (!self.is_file && TIMELESS.contains(&&*self.format)).then_some(at);
        }
        if let Some(start) = self.clock_start {
            frame.time = (at - start).as_secs_f64();
        }
        (self.arrived, self.taken) = (number + 1, self.taken + 1);
        Ok(Some((number, frame)))
    }

    pub fn dropped(&self) -> u64 {
        self.arrived - self.taken
    }

    fn end(&mut self) -> Result<()> {
        if let Some(reader) = self.reader.take() {
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        match end(&mut self.ffmpeg, self.taken > 0, self.format == "mpjpeg") {
            Err(error) if !self.is_file && error.to_string().contains("partial file") => {
                bail!("this MP4 has its index at the end, so it is no stream; give its name, without --live")
            }
            ended => self.warning = ended?,
        }
        Ok(())
    }
}

/// An ffmpeg that waits for a quiet source would not notice that we are gone, and would keep its port or its camera.
#[cfg(unix)]
fn end_with_us(ffmpeg: &std::process::Child) -> io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGINT, SIGTERM};
    let (mut signals, pid) = (signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?, Pid::from_child(ffmpeg));
    let watch = move || {
        for signal in signals.forever() {
            let _ = kill_process(pid, Signal::KILL);
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    thread::Builder::new().spawn(watch).map(drop)
}

/// It ends with the pipe, which dropping ffmpeg closes.
fn read_all(mut pipe: FramePipe, newest: &Sender<Arrival>, stale: &Receiver<Arrival>) -> io::Result<()> {
    for number in 0.. {
        let Some(frame) = pipe.next()? else { break };
        // With the stale one gone, there is room.
        drop(stale.try_recv());
        drop(newest.send(Arrival { number, at: Instant::now(), frame }));
    }
    Ok(())
}
