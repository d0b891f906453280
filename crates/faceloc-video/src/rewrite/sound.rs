//! How each sound track gets into a copy: as it is where that is possible and safe, or encoded
//! anew.

use std::path::Path;

use super::container::Container;
use super::muting::muted_tracks;
use crate::error::{Error, Result};
use crate::ffmpeg::{FfmpegCommand, LogLevel, Packet, PacketReader, Rates, TrackInfo, TrackKind};
use crate::file::VideoFile;

/// An encoder puts up to this many samples before the sound, which every edit list skips.
const MOST_PRIMING_SAMPLES: f64 = 2112.0;

/// The codecs that ffmpeg can neither decode nor carry whole into another file. The second is the
/// spatial sound of iPhones.
const FOREIGN_CODECS: [&str; 2] = ["none", "apple_apac"];

/// Mono or stereo that is encoded anew keeps its rate within these bounds, in kilobits a second.
const LEAST_RATE: u32 = 96;
const MOST_RATE: u32 = 256;

/// Ends an output after a moment of sound, which is enough to try something out.
const ONLY_A_MOMENT: &str = "-frames:a 4";

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Copy,
    Encode,
    /// The encoder lacks the track's layout of channels, so the sound is mixed down first.
    EncodeAsStereo,
}

/// A sound track of the original, and how it gets into the copy.
pub struct SoundTrack<'a> {
    pub info: &'a TrackInfo,
    method: Method,
}

impl<'a> SoundTrack<'a> {
    /// The sound tracks that a copy can have. The methods are tried out in the file `scratch`.
    pub fn all_of(video: &'a VideoFile, container: Container, scratch: &Path) -> Result<Vec<Self>> {
        let path = video.input.path.display();
        let muted = muted_tracks(video)?;
        let mut sounds = Vec::new();
        for (number, info) in (1..).zip(video.tracks(TrackKind::Sound)) {
            if muted.contains(&info.index) {
                log::warn!(
                    "{path}: its sound track {number} is muted or switched off, and is left out"
                );
                continue;
            }
            match Self::with_best_method(video, info, container, scratch) {
                Ok(sound) => sounds.push(sound),
                Err(error) if try_decoding(video, info).is_ok() => {
                    let source = Box::new(error);
                    return Err(Error::CannotWriteSound { number, source });
                }
                Err(_) => log::warn!(
                    "{path}: ffmpeg cannot read its sound track {number}, which is left out"
                ),
            }
        }
        Ok(sounds)
    }

    /// ffmpeg's options that take the track from an `input`, as the output's sound track with this
    /// `number`.
    pub fn options(&self, input: usize, number: usize, container: Container) -> String {
        let mut options = vec![format!("-map {input}:{}", self.info.index)];
        if let Some(language) = &self.info.language {
            options.push(format!("-metadata:s:a:{number} language={language}"));
        }
        if self.method == Method::Copy {
            options.push(format!("-c:a:{number} copy"));
            return options.join(" ");
        }

        // An edit list may leave a gap, which has to become silence.
        let fill_gaps = "aresample=async=1:min_hard_comp=0.05";
        options.push(format!("-filter:a:{number} {fill_gaps}"));
        if let Some(encoder) = container.sound_encoder() {
            options.push(format!("-c:a:{number} {encoder}"));
        }
        if self.method == Method::EncodeAsStereo {
            options.push(format!("-ac:a:{number} 2 -ar:a:{number} 48000"));
        } else if let Some(rate) = self.info.kilobits_per_second
            && self.info.is_mono_or_stereo
        {
            let rate = rate.clamp(LEAST_RATE, MOST_RATE);
            options.push(format!("-b:a:{number} {rate}k"));
        }
        options.join(" ")
    }

    fn with_best_method(
        video: &VideoFile,
        info: &'a TrackInfo,
        container: Container,
        scratch: &Path,
    ) -> Result<Self> {
        let try_method = |method: Method| -> Result<Self> {
            let sound = Self { info, method };
            reading(video)?
                .args(&sound.options(0, 0, container))
                .args(ONLY_A_MOMENT)
                .args(container.muxer_options())
                .output_file(scratch)?
                .run()?;
            Ok(sound)
        };
        let codec = info.codec.as_str();
        let may_be_copied = container.may_hold_sound(codec) && !FOREIGN_CODECS.contains(&codec);
        if may_be_copied
            && let Ok(sound) = try_method(Method::Copy)
            && !holds_cut_sound(video, info)?
        {
            return Ok(sound);
        }
        try_method(Method::Encode).or_else(|_| try_method(Method::EncodeAsStereo))
    }
}

fn reading(video: &VideoFile) -> Result<FfmpegCommand> {
    video.input.add_to(FfmpegCommand::new(LogLevel::Error))
}

fn try_decoding(video: &VideoFile, info: &TrackInfo) -> Result<()> {
    let output = format!("-map 0:{} {ONLY_A_MOMENT} -f null -", info.index);
    reading(video)?.args(&output).run()?;
    Ok(())
}

/// Whether a track's packets hold sound that an edit list has cut. Only a decoder leaves that out,
/// so a copy of the packets would give it away.
fn holds_cut_sound(video: &VideoFile, info: &TrackInfo) -> Result<bool> {
    if video.input.has_cut_start {
        return Ok(true);
    }
    if !video.is_mp4 {
        return Ok(false);
    }
    let command = reading(video)?.args(&format!("-map 0:{} -copyts", info.index));
    let mut packets = PacketReader::start(command)?;
    let mut skipped = SkippedSound::default();
    while let Some(packet) = packets.next_packet()? {
        skipped.add(packet);
        if skipped.is_more_than_priming(packets.rates) {
            return Ok(true);
        }
    }
    // A list that breaks off tells nothing of the rest, which may be cut.
    Ok(packets.finish().is_err())
}

/// How much of a track's packets so far a player would not play.
#[derive(Default)]
struct SkippedSound {
    /// How many ticks before the video's start the earliest packet begins.
    ticks_before_start: f64,
    discarded_ticks: f64,
    has_kept_any: bool,
    has_discarded_after_keeping: bool,
}

impl SkippedSound {
    fn add(&mut self, packet: Packet) {
        self.ticks_before_start = self.ticks_before_start.max(-packet.start);
        if packet.is_discarded {
            self.discarded_ticks += packet.duration;
            self.has_discarded_after_keeping |= self.has_kept_any;
        } else {
            self.has_kept_any = true;
        }
    }

    fn is_more_than_priming(&self, rates: Rates) -> bool {
        let skipped_ticks = self.ticks_before_start.max(self.discarded_ticks);
        // Seconds are compared without dividing by either rate, which may be unknown and 0.
        let is_long = skipped_ticks * rates.samples_per_second
            > MOST_PRIMING_SAMPLES * rates.ticks_per_second;
        is_long || self.has_discarded_after_keeping
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a packet of 1024 samples that is `k`ept or `d`iscarded.
    fn is_cut(first_start: f64, packets: &str) -> bool {
        let mut skipped = SkippedSound::default();
        for (number, letter) in (0..).zip(packets.chars()) {
            skipped.add(Packet {
                start: first_start + 1024.0 * f64::from(number),
                duration: 1024.0,
                is_discarded: letter == 'd',
            });
        }
        skipped.is_more_than_priming(Rates {
            ticks_per_second: 48000.0,
            samples_per_second: 48000.0,
        })
    }

    #[test]
    fn priming_is_no_cut_but_anything_more_is() {
        assert!(!is_cut(-2048.0, "ddkk"));
        assert!(is_cut(-3072.0, "kkkk"));
        assert!(is_cut(0.0, "dddk"));
        assert!(is_cut(0.0, "kkdk"));
    }
}
