//! `--live`: the newest frame of a stream, again and again. One frame is searched at a time, with all cores, so that its
//! row comes soonest.

use anyhow::{Context, Result};
use faceloc::Tracker;
use faceloc::internal::pipeline::MemoryBudget;

use super::clip::follow;
use super::periods::Periods;
use super::search::Searcher;
use super::{Failure, Moment, Origin, Row};
use faceloc_video::{LiveReader, LiveSource, check_ffmpeg};

/// An error row is the last.
pub fn search(
    stream: &LiveSource,
    searcher: &Searcher,
    mut take: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let origin = Origin {
        path: stream.name(),
        stamp: None,
    };
    let reading = searcher.reading;
    let failed = |error: faceloc_video::Error| Row {
        origin: origin.clone(),
        moment: None,
        result: Err(Failure::lasting(
            stream.without_password(&error.to_string()),
        )),
    };
    check_ffmpeg()?;
    let mut frames = match LiveReader::start(stream, reading.limits) {
        Err(error) if stream.is_file() => return take(failed(error)),
        started => started.with_context(|| origin.path.display().to_string())?,
    };
    let mut tracker = Tracker::new().smooth(reading.smooth);
    let mut periods = Periods::new(reading.every);
    let mut last_shot = None;
    let budget = MemoryBudget::for_workers(1);
    loop {
        let frame = match frames.next_frame() {
            Ok(Some(frame)) => frame,
            Ok(None) => break,
            Err(error) => return take(failed(error)),
        };
        if !periods.is_due(frame.time()) {
            continue;
        }
        let is_after_cut = last_shot
            .replace(frame.shot())
            .is_some_and(|last| last != frame.shot());
        let moment = Moment::new(
            frames.track_number(),
            frame.number(),
            frame.time(),
            is_after_cut,
        );
        let mut result = searcher.in_pixels(
            &origin.path,
            moment.frame,
            &mut frame.into_image()?,
            &budget,
        )?;
        let Ok(found) = &mut result else {
            return take(Row {
                origin,
                moment: None,
                result,
            });
        };
        follow(&mut tracker, moment, &mut found.faces);
        take(Row {
            origin: origin.clone(),
            moment: Some(moment),
            result,
        })?;
    }
    if let Some(warning) = frames.warning() {
        log::warn!(
            "{}: {}",
            origin.path.display(),
            stream.without_password(warning)
        );
    }
    log::debug!("{} frames were dropped", frames.dropped());
    Ok(())
}
