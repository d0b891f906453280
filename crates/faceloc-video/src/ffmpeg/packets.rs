//! The times of a track's packets, which ffmpeg's `framecrc` format lists without decoding them.

use std::io::{BufRead, BufReader, Lines};
use std::process::{ChildStdout, Stdio};

use super::command::FfmpegCommand;
use super::process::FfmpegProcess;
use crate::error::Result;

/// The flag of a packet that an edit list leaves out.
const DISCARD_FLAG: u32 = 4;

pub struct PacketReader {
    lines: Lines<BufReader<ChildStdout>>,
    ffmpeg: FfmpegProcess,
    /// The list gives these before its first packet.
    pub rates: Rates,
}

/// The units of a track's times. Each is 0 if the list does not give it.
#[derive(Clone, Copy, Default)]
pub struct Rates {
    pub ticks_per_second: f64,
    pub samples_per_second: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packet {
    /// When the packet is played, in ticks.
    pub start: f64,
    /// How long it lasts, in ticks.
    pub duration: f64,
    /// An edit list leaves the packet out.
    pub is_discarded: bool,
}

impl PacketReader {
    /// Lists the one track that `command` has mapped to its output.
    pub fn start(command: FfmpegCommand) -> Result<Self> {
        let command = command.args("-c copy -f framecrc -");
        let mut ffmpeg = command.start(Stdio::null(), Stdio::piped())?;
        Ok(Self {
            lines: BufReader::new(ffmpeg.take_stdout()).lines(),
            ffmpeg,
            rates: Rates::default(),
        })
    }

    pub fn next_packet(&mut self) -> Result<Option<Packet>> {
        for line in &mut self.lines {
            let line = line?;
            if let Some(ticks) = line.strip_prefix("#tb 0: 1/") {
                self.rates.ticks_per_second = ticks.trim().parse().unwrap_or_default();
            } else if let Some(samples) = line.strip_prefix("#sample_rate 0:") {
                self.rates.samples_per_second = samples.trim().parse().unwrap_or_default();
            } else if let Some(packet) = Packet::parse(&line) {
                return Ok(Some(packet));
            }
        }
        Ok(None)
    }

    /// Waits for ffmpeg after the last packet, and fails if the list broke off.
    pub fn finish(mut self) -> Result<()> {
        self.ffmpeg.finish()?;
        Ok(())
    }
}

impl Packet {
    /// Reads a line such as `0, -1024, -1024, 1024, 371, 0x00930040, F=0x5`.
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.split(',').map(str::trim).collect();
        let ["0", _decoding_time, start, duration, rest @ ..] = &fields[..] else {
            return None;
        };
        let parse_flags = |field: &&str| u32::from_str_radix(field.strip_prefix("F=0x")?, 16).ok();
        let flags = rest.iter().find_map(parse_flags).unwrap_or_default();
        Some(Self {
            start: start.parse().unwrap_or_default(),
            duration: duration.parse().unwrap_or_default(),
            is_discarded: flags & DISCARD_FLAG != 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_has_its_times_and_its_flag() {
        let expected = Packet {
            start: -1024.0,
            duration: 960.0,
            is_discarded: true,
        };
        let line = "0,  -2048,  -1024,  960,  371, 0x00930040, F=0x5";
        assert_eq!(Packet::parse(line), Some(expected));
        assert_eq!(Packet::parse("#codec_id 0: aac"), None);
    }
}
