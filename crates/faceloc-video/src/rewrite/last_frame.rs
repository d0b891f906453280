//! Keeps the pause on an animation's last frame.
//!
//! Piped frames have times but no durations, so a copy would end as soon as its last frame begins.
//! That frame is therefore repeated at the animation's real end.

use crate::error::Result;
use crate::ffmpeg::{FfmpegCommand, LogLevel, PacketReader};
use crate::file::VideoTrack;

/// The repeated frame comes this many seconds before the end, since it is shown for a moment too.
const LEAD_SECONDS: f64 = 0.01;

/// The encoder's filters that repeat the last frame, or none if the track does not need that.
pub fn last_frame_filters(track: &VideoTrack) -> Result<Vec<String>> {
    if !matches!(track.info.codec.as_str(), "gif" | "apng") {
        return Ok(Vec::new());
    }
    let durations = frame_durations(track)?;
    if durations.last().is_none_or(|&last| last <= LEAD_SECONDS) {
        return Ok(Vec::new());
    }
    let added_frame = durations.len();
    let time = durations.iter().sum::<f64>() - LEAD_SECONDS;
    Ok(vec![
        "tpad=stop=1:stop_mode=clone".into(),
        format!("setpts='if(eq(N,{added_frame}),{time:.6}/TB,PTS)'"),
    ])
}

/// How long each frame is shown, in seconds.
fn frame_durations(track: &VideoTrack) -> Result<Vec<f64>> {
    let mut packets = PacketReader::start(track.add_to(FfmpegCommand::new(LogLevel::Error))?)?;
    let mut durations = Vec::new();
    while let Some(packet) = packets.next_packet()? {
        let ticks_per_second = packets.rates.ticks_per_second;
        if ticks_per_second > 0.0 {
            durations.push(packet.duration / ticks_per_second);
        }
    }
    Ok(durations)
}
