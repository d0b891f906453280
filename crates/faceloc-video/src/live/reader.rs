//! Reads a live stream on a thread of its own, and keeps only the newest frame for whoever asks.

use std::process::Stdio;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::arrivals::{Arrival, Arrivals};
use super::fitting::fitted;
use super::opening::LiveInput;
use super::source::LiveSource;
use crate::error::{Error, Result};
use crate::ffmpeg::{
    ACCURATE_SCALING, FfmpegProcess, FrameFormat, FramePipe, SHOWINFO, keeps_colors_in_yuv,
};
use crate::file::{VideoTrack, WITHOUT_COLOR_TAGS};
use crate::frame_image::FrameImage;
use crate::options::DecodeOptions;
use crate::relay::RelayFailures;

/// A connection can die without any sign, and is given up after this long without a frame.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// How often the relay is asked about a refused certificate while no frame comes.
const POLLING_PERIOD: Duration = Duration::from_millis(200);

/// Gives the newest frame of a live stream, and drops those that nobody was ready for.
pub struct LiveReader {
    newest: Receiver<Arrival>,
    /// The thread returns whether the stream was a multipart MJPEG.
    thread: Option<JoinHandle<Result<bool>>>,
    ffmpeg: FfmpegProcess,
    options: DecodeOptions,
    failures: RelayFailures,
    is_on_network: bool,
    is_file: bool,
    track_number: usize,
    arrived_count: u64,
    taken_count: u64,
    warning: Option<String>,
}

/// One frame of a live stream.
pub struct LiveFrame {
    arrival: Arrival,
}

impl LiveFrame {
    /// The number of frames before this one, including those that were dropped.
    pub fn number(&self) -> u64 {
        self.arrival.number
    }

    /// The number of cuts before this frame.
    pub fn shot(&self) -> u64 {
        self.arrival.shot
    }

    /// When the frame is shown, in seconds.
    pub fn time(&self) -> f64 {
        self.arrival.time
    }

    /// The picture as it is shown, in the size of the stream's first frame.
    pub fn into_image(self) -> Result<FrameImage> {
        let arrival = self.arrival;
        fitted(arrival.image, arrival.layout, arrival.first_layout)
    }
}

impl LiveReader {
    /// Starts ffmpeg, which ends when the reader is dropped.
    ///
    /// On Unix this also installs handlers for SIGINT and SIGTERM, which end ffmpeg before the
    /// signal takes its default action. They stay for as long as the process lasts.
    pub fn start(source: &LiveSource, options: DecodeOptions) -> Result<Self> {
        let failures = RelayFailures::default();
        let input = LiveInput::open(source, options, &failures)?;
        let track = input.track.as_ref();
        // Each frame comes in its own size, which the log tells. Without `-noautoscale`, ffmpeg
        // would stretch it to the size of the first.
        let command = input
            .command
            .option("-vf", &filters(track)?)
            .args("-noautoscale -flush_packets 1");
        let command = FramePipe::add_output(command)?;
        let (mut ffmpeg, events) = command.start_with_events(input.stdin, Stdio::piped())?;
        #[cfg(unix)]
        super::signals::kill_on_signal(ffmpeg.child()).map_err(Error::CannotWatchSignals)?;

        let arrivals = Arrivals::new(FramePipe::new(&mut ffmpeg, options), events, track);
        let (sender, newest) = crossbeam_channel::bounded(1);
        let stale = newest.clone();
        let thread = thread::Builder::new().spawn(move || keep_newest(arrivals, &sender, &stale));
        Ok(Self {
            newest,
            thread: Some(thread.map_err(Error::CannotStartThread)?),
            ffmpeg,
            options,
            failures,
            is_on_network: source.is_on_network(),
            is_file: source.is_file(),
            track_number: track.map_or(0, VideoTrack::number),
            arrived_count: 0,
            taken_count: 0,
            warning: None,
        })
    }

    /// Waits for a frame that has not been taken yet, and returns `None` at the end of the stream.
    /// Do not call this again after an error.
    pub fn next_frame(&mut self) -> Result<Option<LiveFrame>> {
        let Some(arrival) = self.wait_for_arrival()? else {
            self.finish()?;
            return Ok(None);
        };
        self.options.check_size(arrival.first_layout.shown_size())?;
        self.arrived_count = arrival.number + 1;
        self.taken_count += 1;
        Ok(Some(LiveFrame { arrival }))
    }

    /// The [number](VideoTrack::number) of the track that is read.
    pub fn track_number(&self) -> usize {
        self.track_number
    }

    /// How many frames were dropped because a newer one came before they were asked for.
    pub fn dropped(&self) -> u64 {
        self.arrived_count - self.taken_count
    }

    /// After the last frame, says so if the stream was damaged.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    fn wait_for_arrival(&self) -> Result<Option<Arrival>> {
        let start = Instant::now();
        loop {
            let received = self.newest.recv_timeout(POLLING_PERIOD);
            // ffmpeg itself would pass over a segment from such a server, and go on with the next.
            if let Some(refusal) = self.failures.refused_certificate() {
                return Err(Error::Server(refusal));
            }
            match received {
                Ok(arrival) => return Ok(Some(arrival)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.is_on_network && start.elapsed() >= LONGEST_SILENCE {
                return Err(Error::Silence(LONGEST_SILENCE.as_secs()));
            }
        }
    }

    /// Finds out why the stream has ended.
    fn finish(&mut self) -> Result<()> {
        let Some(thread) = self.thread.take() else {
            return Ok(());
        };
        let is_mjpeg = match thread.join() {
            Ok(result) => result?,
            Err(panic) => std::panic::resume_unwind(panic),
        };
        let had_frames = self.taken_count > 0;
        match self.ffmpeg.finish_decoding(had_frames, is_mjpeg) {
            Ok(warning) => self.warning = warning,
            Err(error) => return Err(self.explained(error)),
        }
        if let Some(cause) = self.failures.missed_part() {
            self.warning = Some(format!("a part of the stream is missing: {cause}"));
        }
        Ok(())
    }

    /// Replaces ffmpeg's error where its real cause is known.
    fn explained(&self, error: Error) -> Error {
        if !self.is_file && error.to_string().contains("partial file") {
            return Error::IndexAtEnd;
        }
        // ffmpeg knows only that the relay has failed it.
        self.failures.last().map_or(error, Error::Server)
    }
}

/// `track` is there if the stream is a file's.
fn filters(track: Option<&VideoTrack>) -> Result<String> {
    let color_tags = track.map_or(WITHOUT_COLOR_TAGS.into(), VideoTrack::color_tags_filter);
    let has_alpha = track.is_some_and(|track| track.has_alpha);
    let may_be_yuv = match track {
        Some(track) => track.yuv_colors()?.is_some(),
        None => keeps_colors_in_yuv()?,
    };
    let conversion = if may_be_yuv {
        // A stream cannot be looked into beforehand, so ffmpeg picks the format nearest to its own.
        // If its format or its colours change, ffmpeg may convert it to what it began with. The
        // `scale` filter has that happen here, so that the log describes each frame as it is sent.
        format!("scale={ACCURATE_SCALING},format={}", FrameFormat::ALL_NAMES)
    } else if has_alpha {
        "format=rgba".into()
    } else {
        "format=rgb24".into()
    };
    Ok(format!(
        "{color_tags},{conversion},{}=checksum=0",
        *SHOWINFO
    ))
}

/// Puts each frame into a channel with room for one, in place of any that is still there. Returns
/// whether the stream was a multipart MJPEG.
fn keep_newest(
    mut arrivals: Arrivals,
    sender: &Sender<Arrival>,
    stale: &Receiver<Arrival>,
) -> Result<bool> {
    while let Some(arrival) = arrivals.next_arrival()? {
        let _ = stale.try_recv();
        // This cannot fail or block, since `stale` keeps the channel open and has just emptied it.
        let _ = sender.send(arrival);
    }
    Ok(arrivals.is_multipart_jpeg())
}
