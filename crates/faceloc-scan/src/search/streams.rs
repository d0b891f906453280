//! The two inputs that are no files: an image on standard input, and a live stream.

use std::io::{self, BufRead};
use std::path::Path;

use faceloc::Tracker;
use faceloc::internal::pipeline::MemoryBudget;
use faceloc_formats::{starts_like_a_video, starts_like_an_image};
use faceloc_rows::{Failure, Moment, Origin, Row, with_causes};
use faceloc_video::{LiveReader, LiveSource, check_ffmpeg};

use super::searcher::{SearchError, SearchResult, Searcher, into_row};
use crate::error::Error;
use crate::frames::{FrameSampler, follow_faces};

/// Searches the one image on standard input.
pub fn search_piped_image(searcher: &Searcher) -> Result<Row, Error> {
    let name = Path::new("-");
    let result = search_reader(searcher, io::stdin().lock(), name);
    into_row(result, Origin::unstamped(name.into()), None)
}

fn search_reader(searcher: &Searcher, mut reader: impl BufRead, name: &Path) -> SearchResult {
    // An error in reading comes again when the image is opened.
    let head = reader.fill_buf().unwrap_or_default();
    if !starts_like_an_image(head) && starts_like_a_video(head) {
        return Err(SearchError::Input(Failure::lasting(
            "this is a video; give its name, or `--live -` for a stream",
        )));
    }
    let file = searcher.loader().open_reader(reader, name)?;
    searcher.search_file(name, &file, &MemoryBudget::for_workers(1))
}

/// Searches the newest frame of a stream, again and again. An error row is the last.
///
/// One frame is searched at a time, with all cores, so that its row comes soonest.
pub fn search_live<E: From<Error>>(
    searcher: &Searcher,
    source: &LiveSource,
    mut deliver: impl FnMut(Row) -> Result<(), E>,
) -> Result<(), E> {
    check_ffmpeg().map_err(Error::from)?;
    let name = source.name();
    let mut reader = match LiveReader::start(source, searcher.decode_options()) {
        Ok(reader) => reader,
        // As in any other run, a file that cannot be read gets a row.
        Err(error) if source.is_file() => return deliver(error_row(source, &error)),
        Err(source) => return Err(Error::OpenStream { name, source }.into()),
    };
    let mut tracker = Tracker::new().smooth(searcher.options.smooth);
    let mut sampler = FrameSampler::new(searcher.options.every);
    let mut last_shot = None;
    let budget = MemoryBudget::for_workers(1);
    loop {
        let frame = match reader.next_frame() {
            Ok(Some(frame)) => frame,
            Ok(None) => break,
            Err(error) => return deliver(error_row(source, &error)),
        };
        if !sampler.picks(frame.time()) {
            continue;
        }
        let follows_cut = last_shot.is_some_and(|last| last != frame.shot());
        last_shot = Some(frame.shot());
        let moment = Moment::new(
            reader.track_number(),
            frame.number(),
            frame.time(),
            follows_cut,
        );

        let image = frame.into_image().map_err(Error::from)?;
        let result = searcher.search_frame(&name, moment.frame, &image, &budget);
        let mut row = into_row(result, Origin::unstamped(name.clone()), Some(moment))?;
        let Ok(found) = &mut row.result else {
            return deliver(row);
        };
        follow_faces(&mut tracker, moment, &mut found.faces);
        deliver(row)?;
    }
    if let Some(warning) = reader.warning() {
        log::warn!("{}: {}", name.display(), source.without_password(warning));
    }
    log::debug!("{} frames were dropped", reader.dropped());
    Ok(())
}

fn error_row(source: &LiveSource, error: &faceloc_video::Error) -> Row {
    let failure = Failure::lasting(source.without_password(&with_causes(error)));
    Row::failed(Origin::unstamped(source.name()), failure)
}
