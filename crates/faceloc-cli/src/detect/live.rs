//! `--live`: the newest frame of a stream, again and again. One frame is searched at a time, with all cores, so that its
//! row comes soonest.

use anyhow::{Context, Result};
use faceloc::Tracker;
use faceloc::pipeline::Budget;
use image::RgbImage;

use super::clip::follow;
use super::periods::Periods;
use super::search::Searcher;
use super::{Failure, Moment, Origin, Row};
use crate::video::{Frame, Newest, Stream};

/// An error row is the last.
pub fn search(stream: &Stream, searcher: &Searcher, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
    let (origin, reading) = (Origin { path: stream.name(), stamp: None }, searcher.reading);
    let failed = |error: anyhow::Error| Row {
        origin: origin.clone(),
        moment: None,
        result: Err(Failure::lasting(stream.without_password(&crate::with_causes(&error)))),
    };
    let mut frames = Newest::start(stream, reading.limits).with_context(|| origin.path.display().to_string())?;
    let (mut tracker, mut periods) = (Tracker::new().smooth(reading.smooth), Periods::new(reading.every));
    let budget = Budget::for_workers(1);
    loop {
        let (number, Frame { width, height, time, pixels, .. }) = match frames.next() {
            Ok(Some(numbered)) => numbered,
            Ok(None) => break,
            Err(error) => return take(failed(error)),
        };
        if !periods.is_due(time) {
            continue;
        }
        let mut image = RgbImage::from_raw(width, height, pixels).context("a frame is smaller than the first")?;
        let (moment, mut result) =
            (Moment::new(number, time), searcher.in_pixels(&origin.path, number, &mut image, &budget)?);
        let Ok(found) = &mut result else { return take(Row { origin, moment: None, result }) };
        follow(&mut tracker, moment, &mut found.faces);
        take(Row { origin: origin.clone(), moment: Some(moment), result })?;
    }
    if let Some(warning) = &frames.warning {
        log::warn!("{}: {}", origin.path.display(), stream.without_password(warning));
    }
    log::debug!("{} frames were dropped", frames.dropped());
    Ok(())
}
