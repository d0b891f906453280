//! The frames of a live stream. A thread reads all of them, and keeps only the newest for whoever asks next.

use std::process::Stdio;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use image::RgbImage;

use super::arrivals::{Arrival, Arrivals};
use super::ffmpeg::{Limits, Running};
use super::fitting::fitted;
use super::frames::{FramePipe, end};
use super::log::SHOWINFO;
use super::pictures::{Pictures, WITHOUT_COLOR_TAGS};
use super::relay::Failures;
use super::stream::{Opened, Source, Stream};

/// A connection can die without a word.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// How often a refused certificate is looked for while no frame comes.
const CHECKING_PERIOD: Duration = Duration::from_millis(200);

pub struct Newest {
    newest: Receiver<Arrival>,
    /// It returns ffmpeg's name for the stream's container.
    reader: Option<JoinHandle<Result<String>>>,
    ffmpeg: Running,
    limits: Limits,
    failures: Failures,
    may_fall_silent: bool,
    is_file: bool,
    arrived: u64,
    taken: u64,
    /// The [number](Pictures::number) of the track that is read.
    pub track: usize,
    /// After the last frame, says so if the stream was damaged.
    pub warning: Option<String>,
}

pub struct LiveFrame {
    arrival: Arrival,
}

impl LiveFrame {
    /// Counted from 0, over the frames that were dropped too.
    pub fn number(&self) -> u64 {
        self.arrival.number
    }

    /// How many cuts came before it.
    pub fn shot(&self) -> u64 {
        self.arrival.shot
    }

    pub fn time(&self) -> f64 {
        self.arrival.time
    }

    /// As it is shown, in the size of the stream's first frame.
    pub fn into_image(self) -> Result<RgbImage> {
        fitted(
            self.arrival.pixels,
            self.arrival.layout,
            self.arrival.first_layout,
        )
    }
}

impl Newest {
    pub fn start(stream: &Stream, limits: Limits) -> Result<Self> {
        let Opened {
            ffmpeg,
            stdin,
            pictures,
            failures,
        } = stream.open(limits)?;
        let has_alpha = pictures.as_ref().is_some_and(|pictures| pictures.has_alpha);
        let format = if has_alpha { "rgba" } else { "rgb24" };
        let color_tags = pictures
            .as_ref()
            .map_or(WITHOUT_COLOR_TAGS.into(), Pictures::usable_color_tags);
        // Each frame comes in its own size, which the log tells. ffmpeg would stretch it to that of the first.
        let output = format!(
            "-vf {color_tags},{}=checksum=0,format={format} -noautoscale -flush_packets 1",
            *SHOWINFO
        );
        let (mut ffmpeg, news) = FramePipe::as_output_of(ffmpeg.with(&output))?
            .start_with_news(stdin, Stdio::piped())?;
        #[cfg(unix)]
        end_with_us(&ffmpeg.child).context("cannot watch for signals")?;

        let is_file = pictures.is_some();
        let arrivals = Arrivals::new(FramePipe::of(&mut ffmpeg, limits), news, is_file, has_alpha);
        let (to_newest, newest) = bounded(1);
        let stale = newest.clone();
        let reader = thread::Builder::new().spawn(move || read_all(arrivals, &to_newest, &stale));
        Ok(Self {
            newest,
            reader: Some(reader.context("cannot start a thread")?),
            ffmpeg,
            limits,
            failures,
            may_fall_silent: matches!(stream.source, Source::Address(_) | Source::Session(_)),
            is_file,
            arrived: 0,
            taken: 0,
            track: pictures.map_or(0, |pictures| pictures.number),
            warning: None,
        })
    }

    /// Waits for a frame that was not yet taken. It is not to be called again after `None` or an error.
    pub fn next(&mut self) -> Result<Option<LiveFrame>> {
        let start = Instant::now();
        let arrival = loop {
            let received = self.newest.recv_timeout(CHECKING_PERIOD);
            // ffmpeg would pass over a segment that it cannot have, and go on with the next.
            if let Some(refusal) = self.failures.refusal() {
                bail!(refusal);
            }
            match received {
                Ok(arrival) => break arrival,
                Err(RecvTimeoutError::Disconnected) => return self.end().map(|()| None),
                Err(_) if self.may_fall_silent && start.elapsed() >= LONGEST_SILENCE => {
                    bail!("no frame has come for {} s", LONGEST_SILENCE.as_secs());
                }
                Err(_) => {}
            }
        };
        let [width, height] = arrival.first_layout.shown_size();
        self.limits.check_size(width.into(), height.into())?;
        self.arrived = arrival.number + 1;
        self.taken += 1;
        Ok(Some(LiveFrame { arrival }))
    }

    pub fn dropped(&self) -> u64 {
        self.arrived - self.taken
    }

    fn end(&mut self) -> Result<()> {
        let Some(reader) = self.reader.take() else {
            return Ok(());
        };
        let format = reader
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        match end(&mut self.ffmpeg, self.taken > 0, format == "mpjpeg") {
            Ok(warning) => {
                let missed = self
                    .failures
                    .missed()
                    .map(|cause| format!("a part of the stream is missing: {cause}"));
                self.warning = missed.or(warning);
            }
            Err(error) if !self.is_file && error.to_string().contains("partial file") => {
                bail!(
                    "this MP4 has its index at the end, so it is no stream; give its name, without --live"
                )
            }
            // ffmpeg knows only that our relay has failed it.
            Err(error) => {
                return Err(self
                    .failures
                    .last()
                    .map_or(error, |failure| anyhow!(failure)));
            }
        }
        Ok(())
    }
}

/// An ffmpeg that waits for a quiet source would not notice that we are gone, and would keep its port or its camera.
#[cfg(unix)]
fn end_with_us(ffmpeg: &std::process::Child) -> std::io::Result<()> {
    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let pid = Pid::from_child(ffmpeg);
    let watch = move || {
        for signal in signals.forever() {
            let _ = kill_process(pid, Signal::KILL);
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    thread::Builder::new().spawn(watch).map(drop)
}

fn read_all(
    mut arrivals: Arrivals,
    newest: &Sender<Arrival>,
    stale: &Receiver<Arrival>,
) -> Result<String> {
    while let Some(arrival) = arrivals.next()? {
        // With the stale one gone, there is room.
        drop(stale.try_recv());
        drop(newest.send(arrival));
    }
    Ok(arrivals.format)
}
