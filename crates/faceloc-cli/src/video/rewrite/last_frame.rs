//! An animation often rests on its last frame. Piped frames have times but no durations, so a copy would end early.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::Result;

use crate::video::ffmpeg::Ffmpeg;
use crate::video::pictures::Pictures;

/// The repeated frame comes so many seconds before the end, since it is shown for a moment too.
const LEAD: f64 = 0.01;

/// The encoder's filters that repeat an animation's last frame at its end, if that is needed. Each ends with a comma.
pub fn holding_filters(pictures: &Pictures) -> Result<String> {
    if !["gif", "apng"].contains(&&*pictures.track.codec) {
        return Ok(String::new());
    }
    let delays = delays(pictures)?;
    let Some(&last) = delays.last() else {
        return Ok(String::new());
    };
    if last <= LEAD {
        return Ok(String::new());
    }
    let count = delays.len();
    let time = delays.iter().sum::<f64>() - LEAD;
    Ok(format!(
        "tpad=stop=1:stop_mode=clone,setpts='if(eq(N,{count}),{time:.6}/TB,PTS)',"
    ))
}

/// How long each frame is shown, in seconds.
fn delays(pictures: &Pictures) -> Result<Vec<f64>> {
    let listing = pictures
        .read_by(Ffmpeg::new("error"))?
        .with("-c copy -f framecrc -");
    let mut ffmpeg = listing.start(Stdio::null(), Stdio::piped())?;
    let mut ticks_a_second = None;
    let mut delays = Vec::new();
    for line in BufReader::new(ffmpeg.child.stdout.take().expect("it was asked for")).lines() {
        let line = line?;
        if let Some(ticks) = line.strip_prefix("#tb 0: 1/") {
            ticks_a_second = ticks.trim().parse::<f64>().ok();
        }
        // A packet's line has its track, two times and its duration first.
        let ticks = line
            .split(',')
            .nth(3)
            .and_then(|field| field.trim().parse::<f64>().ok());
        if let (Some(ticks), Some(ticks_a_second)) = (ticks, ticks_a_second) {
            delays.push(ticks / ticks_a_second);
        }
    }
    Ok(delays)
}
