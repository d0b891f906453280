//! Listens to what ffmpeg says, and keeps the little that is needed.

use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader, Read};
use std::process::ChildStderr;
use std::sync::LazyLock;
use std::sync::mpsc::Sender;

use super::contents::Contents;
use super::layout::Layout;

const MOST_LINE_BYTES: u64 = 4096;
const MOST_ERRORS: usize = 3;

/// Some of ffmpeg's errors, and what they mean to a user.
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

/// ffmpeg's `showinfo` filter, with a random name. The log also has titles and file names, and none can pass for it.
pub static SHOWINFO: LazyLock<String> =
    LazyLock::new(|| format!("showinfo@{:x}", RandomState::new().hash_one(())));

/// What is told while ffmpeg still runs.
pub enum News {
    /// Its name for the input's container.
    Format(String),
    /// A frame has passed its `showinfo` filter.
    Frame(Layout),
}

#[derive(Default)]
pub struct Said {
    errors: Vec<String>,
    has_failed_to_write: bool,
    pub contents: Contents,
    /// What its `showinfo` filter printed of the first frames' formats and colours.
    pub facts: String,
}

/// Returns when ffmpeg has ended.
pub fn listen(log: ChildStderr, news: Sender<News>) -> Said {
    let mut said = Said::default();
    let mut log = BufReader::new(log);
    let mut line = Vec::new();
    while (&mut log)
        .take(MOST_LINE_BYTES)
        .read_until(b'\n', &mut line)
        .is_ok_and(|len| len > 0)
    {
        if let Some(piece) = said.note(String::from_utf8_lossy(&line).trim_end()) {
            // Only a live stream has somebody who asks.
            let _ = news.send(piece);
        }
        line.clear();
    }
    said
}

fn text_of_showinfo(line: &str) -> Option<&str> {
    let (source, text) = line.split_once("] [info] ")?;
    source.contains(&*SHOWINFO).then_some(text)
}

impl Said {
    fn note(&mut self, line: &str) -> Option<News> {
        if let Some(text) = text_of_showinfo(line) {
            return self.note_fact(text);
        }
        // Another thread's unfinished line can take the place of the filter's name. A live stream's tags are all
        // listed before its first frame, and its reader checks each layout against the pixels.
        if !self.facts.is_empty() && line.contains(" iskey:") {
            return Layout::parse(line).map(News::Frame);
        }
        if let Some(text) = line.strip_prefix("[info] ") {
            let had_format = self.contents.format.is_some();
            self.contents.note(text);
            return if had_format {
                None
            } else {
                self.contents.format.clone().map(News::Format)
            };
        }
        self.note_error(line);
        None
    }

    fn note_fact(&mut self, text: &str) -> Option<News> {
        let is_frame = text.starts_with("n:");
        let has_colors = text.starts_with("color_range:");
        if (is_frame || has_colors) && self.facts.len() < MOST_LINE_BYTES as usize {
            self.facts += &format!("{text} ");
        }
        if is_frame {
            Layout::parse(text).map(News::Frame)
        } else {
            None
        }
    }

    fn note_error(&mut self, line: &str) {
        let is_damage = line.contains("[warning] ") && line.contains("corrupt");
        let levels = [
            "[error] ",
            "[fatal] ",
            if is_damage { "[warning] " } else { "[panic] " },
        ];
        let Some((source, error)) = levels.into_iter().find_map(|level| line.split_once(level))
        else {
            return;
        };
        self.has_failed_to_write |= ["Error writing", "Error closing", "write_frame"]
            .iter()
            .any(|words| error.contains(words));
        // Frames that share a time are no damage. Our own pipes would complain of them.
        let is_ours = source.contains("[nut @") || source.contains("[null @");
        // It opens another connection, and loses nothing.
        let is_harmless = error.starts_with("Cannot reuse HTTP connection for different host");
        if !is_ours && !is_harmless && self.errors.len() < MOST_ERRORS {
            // It names the file as we gave it, and so does our message.
            let error = error
                .strip_prefix("file:")
                .and_then(|rest| rest.rsplit(": ").next())
                .unwrap_or(error);
            self.errors.push(error.into());
        }
    }

    /// Drops what it says at the end of every MJPEG in parts, even of its own. A damaged frame has other words.
    pub fn without_mjpeg_end(mut self) -> Self {
        self.errors
            .retain(|error| !error.ends_with("Invalid data found when processing input"));
        self
    }

    pub fn complaint_of_writing(&self) -> Option<String> {
        if self.has_failed_to_write {
            self.complaint()
        } else {
            None
        }
    }

    /// The first thing that went wrong.
    pub fn complaint(&self) -> Option<String> {
        match MEANINGS
            .iter()
            .find(|(words, _)| self.errors.iter().any(|error| error.contains(words)))
        {
            Some((_, meaning)) => Some(meaning.to_string()),
            None => Some(format!("ffmpeg says: {}", self.errors.first()?)),
        }
    }
}
