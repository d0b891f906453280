//! Reads ffmpeg's log, and keeps the little of it that is needed.

use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::Sender;

use super::frame_format::{ColorTags, FrameFormat};
use super::listing::InputListing;
use super::showinfo::{FrameLayout, SHOWINFO, showinfo_field};
use crate::error::Error;

const MOST_LINE_BYTES: u64 = 4096;
const MOST_SHOWINFO_BYTES: usize = 4096;
const MOST_ERRORS: usize = 3;

/// The last that the `showinfo` filter prints of a frame.
const LAST_COLOR_FIELD: &str = "color_trc:";

/// Words in some of ffmpeg's errors, and what they mean to a user. The first that matches counts.
const MEANINGS: [(&str, &str); 8] = [
    (
        "max pixel count",
        "its frames are past the limit of pixels; --max-pixels raises it",
    ),
    (
        "Protocol 'tls' not on whitelist",
        "it leads on to an encrypted stream; give --live that stream's own address",
    ),
    (
        "not on whitelist",
        "this is not a video file that faceloc reads; playlists are never followed",
    ),
    (
        "moov atom not found",
        "the video is cut short before its index, without which no frame can be read",
    ),
    ("matches no streams", "it has no pictures"),
    (
        "Unknown decoder 'libvpx",
        "this ffmpeg cannot read its transparency; install a build with libvpx",
    ),
    (
        "Unknown encoder 'lib",
        "this ffmpeg cannot write H.264 (or VP9 for .webm); install a full build",
    ),
    (
        "without an SDP file",
        "RTP does not say how this stream is coded; give --live the sender's .sdp file",
    ),
];

/// Words in the errors that mean that an output is incomplete.
const WRITE_FAILURES: [&str; 3] = ["Error writing", "Error closing", "write_frame"];

/// What the log tells while ffmpeg still runs.
#[derive(Debug, PartialEq)]
pub enum LogEvent {
    /// The input is open, and this is ffmpeg's name for its container.
    Format(String),
    /// A frame has passed the `showinfo` filter.
    Frame(FrameLayout, FrameFormat),
}

/// What is kept of one ffmpeg's log.
#[derive(Default)]
pub struct FfmpegLog {
    pub listing: InputListing,
    /// What the `showinfo` filter printed of the first frames' formats and colours.
    pub showinfo: String,
    /// The layout and the pixel format of a frame whose colours are still to be printed.
    unfinished_frame: Option<(FrameLayout, String)>,
    /// The colours that were printed last.
    colors: ColorTags,
    /// The first few errors.
    errors: Vec<String>,
    has_failed_to_write: bool,
}

impl FfmpegLog {
    /// Reads until ffmpeg has ended.
    pub fn read(stderr: impl Read, events: &Sender<LogEvent>) -> Self {
        let mut log = Self::default();
        let mut stderr = BufReader::new(stderr);
        let mut line = Vec::new();
        loop {
            line.clear();
            let read = (&mut stderr)
                .take(MOST_LINE_BYTES)
                .read_until(b'\n', &mut line);
            if matches!(read, Ok(0) | Err(_)) {
                return log;
            }
            if let Some(event) = log.add_line(String::from_utf8_lossy(&line).trim_end()) {
                // Only the reader of a live stream listens.
                let _ = events.send(event);
            }
        }
    }

    /// The first thing that went wrong, in words for a user.
    pub fn complaint(&self) -> Option<String> {
        for (words, meaning) in MEANINGS {
            if self.errors.iter().any(|error| error.contains(words)) {
                return Some(meaning.into());
            }
        }
        Some(format!("ffmpeg says: {}", self.errors.first()?))
    }

    /// The complaint as an error, or `otherwise` if there is none.
    pub fn error_or(&self, otherwise: Error) -> Error {
        self.complaint().map_or(otherwise, Error::FfmpegComplained)
    }

    /// The complaint as an error, if an output is incomplete. Some releases exit with 0 even then.
    pub fn write_failure(&self) -> Option<Error> {
        if !self.has_failed_to_write {
            return None;
        }
        self.complaint().map(Error::FfmpegComplained)
    }

    /// Drops the error that ffmpeg logs at the end of every multipart MJPEG, even of one that it
    /// wrote itself. A damaged frame is reported in other words.
    pub fn without_mjpeg_end(mut self) -> Self {
        const MJPEG_END: &str = "Invalid data found when processing input";
        self.errors.retain(|error| !error.ends_with(MJPEG_END));
        self
    }

    fn add_line(&mut self, line: &str) -> Option<LogEvent> {
        if let Some((source, text)) = line.split_once("] [info] ")
            && source.contains(&*SHOWINFO)
        {
            return self.add_showinfo(text);
        }
        // Another thread's unfinished line can take the place of the filter's name. No tag can pass
        // for such a line: tags are all listed before the first frame, and the reader of a live
        // stream checks each layout against the pixels.
        if !self.showinfo.is_empty()
            && (line.contains(" iskey:") || line.contains(LAST_COLOR_FIELD))
        {
            return self.add_frame_line(line);
        }
        if let Some(text) = line.strip_prefix("[info] ") {
            return self.add_info(text);
        }
        self.add_if_error(line);
        None
    }

    fn add_showinfo(&mut self, text: &str) -> Option<LogEvent> {
        let is_frame = text.starts_with("n:");
        let has_colors = text.starts_with("color_range:");
        if (is_frame || has_colors) && self.showinfo.len() < MOST_SHOWINFO_BYTES {
            self.showinfo.push_str(text);
            self.showinfo.push(' ');
        }
        self.add_frame_line(text)
    }

    /// A frame has a line with its layout, and then one with its colours. Where another thread has
    /// garbled the second, the frame gets the colours of the one before.
    fn add_frame_line(&mut self, line: &str) -> Option<LogEvent> {
        if let Some(layout) = FrameLayout::parse(line) {
            let earlier = self.finish_frame();
            let pixel_format = showinfo_field(line, "fmt").unwrap_or_default();
            self.unfinished_frame = Some((layout, pixel_format.into()));
            return earlier;
        }
        if !line.contains(LAST_COLOR_FIELD) {
            return None;
        }
        if let Some(matrix) = showinfo_field(line, "color_space")
            && let Some(range) = showinfo_field(line, "color_range")
        {
            self.colors = ColorTags::named(matrix, range);
        }
        self.finish_frame()
    }

    fn finish_frame(&mut self) -> Option<LogEvent> {
        let (layout, pixel_format) = self.unfinished_frame.take()?;
        let format = FrameFormat::named(&pixel_format, self.colors);
        Some(LogEvent::Frame(layout, format))
    }

    fn add_info(&mut self, text: &str) -> Option<LogEvent> {
        let had_format = self.listing.format.is_some();
        self.listing.add_line(text);
        if had_format {
            return None;
        }
        self.listing.format.clone().map(LogEvent::Format)
    }

    fn add_if_error(&mut self, line: &str) {
        let Some((source, error)) = split_error(line) else {
            return;
        };
        self.has_failed_to_write |= WRITE_FAILURES.iter().any(|words| error.contains(words));

        // Our own outputs complain of frames that share a time, which are no damage.
        let is_from_our_output = source.contains("[nut @") || source.contains("[null @");
        // ffmpeg opens another connection after this, and loses nothing.
        let is_harmless = error.starts_with("Cannot reuse HTTP connection for different host");
        if !is_from_our_output && !is_harmless && self.errors.len() < MOST_ERRORS {
            self.errors.push(without_file_name(error).into());
        }
    }
}

/// Splits a line into its source and its message, if it reports an error or corrupt data.
fn split_error(line: &str) -> Option<(&str, &str)> {
    let is_damage = line.contains("[warning] ") && line.contains("corrupt");
    let third_level = if is_damage { "[warning] " } else { "[panic] " };
    ["[error] ", "[fatal] ", third_level]
        .into_iter()
        .find_map(|level| line.split_once(level))
}

/// ffmpeg starts some errors with the input's name, which the message for the user has already.
fn without_file_name(error: &str) -> &str {
    match error.strip_prefix("file:") {
        Some(rest) => rest.rsplit(": ").next().unwrap_or(rest),
        None => error,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use faceloc::ColorSpace;

    use super::*;
    use crate::ffmpeg::Subsampling;

    const FRAME: &str = "n:   0 pts: 0 fmt:yuv420p sar:1/1 s:64x48 i:P iskey:1 type:I";
    const COLORS: &str = "color_range:tv color_space:bt709 color_primaries:bt709 color_trc:bt709";

    fn from_filter(text: &str) -> String {
        format!("[{} @ 0x1] [info] {text}\n", *SHOWINFO)
    }

    fn frame_event(color_space: ColorSpace) -> LogEvent {
        let format = FrameFormat::Yuv(Subsampling::Yuv420, color_space);
        LogEvent::Frame(FrameLayout::parse(FRAME).unwrap(), format)
    }

    fn read(text: &str) -> (FfmpegLog, Vec<LogEvent>) {
        let (sender, events) = mpsc::channel();
        let log = FfmpegLog::read(text.as_bytes(), &sender);
        (log, events.try_iter().collect())
    }

    fn complaint(text: &str) -> Option<String> {
        read(text).0.complaint()
    }

    #[test]
    fn a_known_error_is_explained_and_another_is_quoted() {
        let known = complaint("[error] Bad luck\n[mov @ 0x1] [error] moov atom not found\n");
        assert!(known.unwrap().starts_with("the video is cut short"));
        let other = complaint("[fatal] file:/clips/a: b.mp4: Bad luck\n[error] More\n");
        assert_eq!(other.unwrap(), "ffmpeg says: Bad luck");
    }

    #[test]
    fn only_damage_and_real_errors_are_complaints() {
        assert_eq!(complaint("[warning] An old option\n"), None);
        assert_eq!(complaint("[nut @ 0x1] [error] Invalid time\n"), None);
        assert!(complaint("[warning] Packet corrupt\n").is_some());
    }

    #[test]
    fn a_title_cannot_pass_for_a_frame() {
        let opening = "[info] Input #0, mov,mp4, from 'a.mp4':";
        let title = format!("[info]   title : [showinfo @ 0x1] [info] {FRAME}");
        let frame = from_filter(FRAME) + &from_filter(COLORS);
        let (_, events) = read(&format!("{opening}\n{title}\n{frame}"));
        let expected = [
            LogEvent::Format("mov".into()),
            frame_event(ColorSpace::Bt709),
        ];
        assert_eq!(events, expected);
    }

    #[test]
    fn a_frame_has_its_own_colours_or_else_those_of_the_last() {
        let full_range = COLORS.replace(":tv", ":pc");
        let interrupted = COLORS.replace(":tv", ":tvAnother thread's words\n");
        let lines = [
            FRAME,
            COLORS,
            FRAME,
            &full_range,
            FRAME,
            &interrupted,
            FRAME,
            FRAME,
            COLORS,
        ];
        let (_, events) = read(&lines.map(from_filter).concat());
        let [limited, full] = [ColorSpace::Bt709, ColorSpace::Bt709Full];
        assert_eq!(
            events,
            [limited, full, full, full, limited].map(frame_event)
        );
    }
}
