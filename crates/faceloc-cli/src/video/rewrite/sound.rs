//! How each sound track gets into a copy: as it is where that is possible and safe, and otherwise coded anew.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};

use super::muting::muted_tracks;
use crate::video::container::Container;
use crate::video::contents::{Kind, Track};
use crate::video::ffmpeg::Ffmpeg;
use crate::video::file::Video;

/// An encoder puts up to so many samples before the sound, which every edit list skips.
const MOST_PRIMING_SAMPLES: f64 = 2112.0;

/// In a packet's flags: an edit list leaves it out.
const DISCARD: u32 = 4;

/// What ffmpeg can neither decode nor carry into another file whole. The second is the spatial sound of iPhones.
const FOREIGN_CODECS: [&str; 2] = ["none", "apple_apac"];

/// Mono or stereo that is coded anew keeps its rate within these, in kilobits a second.
const LEAST_RATE: u32 = 96;
const MOST_RATE: u32 = 256;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    AsItIs,
    CodedAnew,
    /// For a layout of channels that the encoder does not have.
    CodedAnewInStereo,
}

pub struct Sound<'a> {
    pub track: &'a Track,
    way: Way,
}

impl<'a> Sound<'a> {
    /// The tracks that a copy can have. Each way is tried on a moment of sound, in the file `scratch`.
    pub fn all_of(video: &'a Video, container: Container, scratch: &Path) -> Result<Vec<Self>> {
        let mut sounds = Vec::new();
        let muted = muted_tracks(video)?;
        for (number, track) in (1..).zip(video.tracks(Kind::Sound)) {
            if muted.contains(&track.index) {
                log::warn!(
                    "{}: its sound track {number} is muted or switched off, and is left out",
                    video.path.display()
                );
                continue;
            }
            match Self::best_way(video, track, container, scratch) {
                Ok(sound) => sounds.push(sound),
                Err(error) if can_be_decoded(video, track) => {
                    return Err(error)
                        .with_context(|| format!("its sound track {number} cannot be written"));
                }
                Err(_) => {
                    log::warn!(
                        "{}: ffmpeg cannot read its sound track {number}, which is left out",
                        video.path.display()
                    );
                }
            }
        }
        Ok(sounds)
    }

    fn best_way(
        video: &Video,
        track: &'a Track,
        container: Container,
        scratch: &Path,
    ) -> Result<Self> {
        let attempt = |way: Way| {
            let sound = Self { track, way };
            let ffmpeg = video
                .read_by(Ffmpeg::new("error"))?
                .with(&sound.options(0, 0, container));
            ffmpeg
                .with("-frames:a 4")
                .with(container.options())
                .writing(scratch)?
                .run()
                .map(|_| sound)
        };
        let may_be_copied =
            container.may_hold_sound(&track.codec) && !FOREIGN_CODECS.contains(&&*track.codec);
        if may_be_copied
            && let Ok(sound) = attempt(Way::AsItIs)
            && !holds_cut_sound(video, track)?
        {
            return Ok(sound);
        }
        attempt(Way::CodedAnew).or_else(|_| attempt(Way::CodedAnewInStereo))
    }

    /// ffmpeg's options that take it from one `input`, as the output's sound track of this `number`.
    pub fn options(&self, input: usize, number: usize, container: Container) -> String {
        let mut options = vec![format!("-map {input}:{}", self.track.index)];
        if let Some(language) = &self.track.language {
            options.push(format!("-metadata:s:a:{number} language={language}"));
        }
        if self.way == Way::AsItIs {
            options.push(format!("-c:a:{number} copy"));
            return options.join(" ");
        }
        // An edit list may leave a gap, which has to become silence.
        options.push(format!(
            "-filter:a:{number} aresample=async=1:min_hard_comp=0.05"
        ));
        if let Some(encoder) = container.sound_encoder() {
            options.push(format!("-c:a:{number} {encoder}"));
        }
        if self.way == Way::CodedAnewInStereo {
            options.push(format!("-ac:a:{number} 2 -ar:a:{number} 48000"));
        } else if let Some(rate) = self.track.kilobits_a_second
            && self.track.is_mono_or_stereo
        {
            options.push(format!(
                "-b:a:{number} {}k",
                rate.clamp(LEAST_RATE, MOST_RATE)
            ));
        }
        options.join(" ")
    }
}

fn can_be_decoded(video: &Video, track: &Track) -> bool {
    let decoding = format!("-map 0:{} -frames:a 4 -f null -", track.index);
    video
        .read_by(Ffmpeg::new("error"))
        .and_then(|ffmpeg| ffmpeg.with(&decoding).run())
        .is_ok()
}

/// Whether a copy of a track's packets would have sound that an edit list has cut. Only a decoder leaves that out.
fn holds_cut_sound(video: &Video, track: &Track) -> Result<bool> {
    if video.has_cut_lead {
        return Ok(true);
    }
    if video.format != "mov" {
        return Ok(false);
    }
    let listing = format!("-map 0:{} -c copy -copyts -f framecrc -", track.index);
    let mut ffmpeg = video
        .read_by(Ffmpeg::new("error"))?
        .with(&listing)
        .start(Stdio::null(), Stdio::piped())?;
    let mut packets = Packets::default();
    for line in BufReader::new(ffmpeg.child.stdout.take().expect("it was asked for")).lines() {
        packets.note(&line?);
        if packets.have_cut_sound() {
            return Ok(true);
        }
    }
    // A list that breaks off tells nothing of the rest.
    Ok(ffmpeg.finish().is_err())
}

/// Follows ffmpeg's list of a track's packets.
#[derive(Default)]
struct Packets {
    ticks_a_second: f64,
    samples_a_second: f64,
    /// In ticks: how far before the video's start the earliest begins, and the length of those that are left out.
    before_start: f64,
    discarded: f64,
    has_any_kept: bool,
    has_discarded_after_kept: bool,
}

impl Packets {
    /// Takes a line of the header, or one such as `0, -1024, -1024, 1024, 371, 0x00930040, F=0x5`.
    fn note(&mut self, line: &str) {
        if let Some(ticks) = line.strip_prefix("#tb 0: 1/") {
            self.ticks_a_second = ticks.trim().parse().unwrap_or_default();
        }
        if let Some(samples) = line.strip_prefix("#sample_rate 0:") {
            self.samples_a_second = samples.trim().parse().unwrap_or_default();
        }
        let fields: Vec<&str> = line.split(',').map(str::trim).collect();
        let ["0", _, start, length, rest @ ..] = &fields[..] else {
            return;
        };
        self.before_start = self
            .before_start
            .max(-start.parse::<f64>().unwrap_or_default());
        let flags = rest
            .iter()
            .find_map(|field| u32::from_str_radix(field.strip_prefix("F=0x")?, 16).ok());
        if flags.unwrap_or_default() & DISCARD == 0 {
            self.has_any_kept = true;
            return;
        }
        self.discarded += length.parse::<f64>().unwrap_or_default();
        self.has_discarded_after_kept |= self.has_any_kept;
    }

    fn have_cut_sound(&self) -> bool {
        let skipped = self.before_start.max(self.discarded);
        self.has_discarded_after_kept
            || skipped * self.samples_a_second > MOST_PRIMING_SAMPLES * self.ticks_a_second
    }
}
