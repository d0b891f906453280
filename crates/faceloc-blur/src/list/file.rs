//! What a list says of one file, and the boxes that come of it. Whatever it leaves unsaid is an
//! error, and is never taken for a picture without faces.

use std::collections::{BTreeMap, BTreeSet};

use faceloc::hide::Sightings;
use faceloc::internal::{Cover, covers_of};
use faceloc_formats::Contents;

use super::row::{ListedPicture, Span, Statement};
use crate::error::CopyError;
use crate::marks::{Mark, Marks};

/// All the lines of one file.
#[derive(Default)]
pub struct ListedFile {
    /// Each picture, by its stream and then by the number of its frame or page.
    pictures: BTreeMap<(usize, usize), ListedPicture>,
    /// Whether a line has boxes with no number and no time, as a photo's has.
    has_line_of_a_photo: bool,
    /// Whether a line has a size and no box that the user has drawn, as faceloc writes it.
    has_untouched_line: bool,
    spans: Vec<Span>,
    show_tracks: BTreeSet<u64>,
    hide_tracks: BTreeSet<u64>,
}

impl ListedFile {
    pub fn add(&mut self, statement: Statement) {
        match statement {
            Statement::Failure => {}
            Statement::Picture {
                stream,
                number,
                picture,
            } => {
                self.has_line_of_a_photo |= number.is_none();
                let is_drawn = |mark: &Mark| mark.score.is_none() && mark.track.is_none();
                self.has_untouched_line |=
                    !picture.fit.sizes.is_empty() && !picture.marks.hidden.iter().any(is_drawn);
                let place = (stream, number.unwrap_or_default());
                let listed = self.pictures.entry(place).or_default();
                listed.fit.add(picture.fit);
                listed.time = listed.time.or(picture.time);
                listed.marks.hidden.extend(picture.marks.hidden);
                listed.marks.shown.extend(picture.marks.shown);
            }
            Statement::Span(span) => self.spans.push(span),
            Statement::Tracks { show, hide } => {
                self.show_tracks.extend(show);
                self.hide_tracks.extend(hide);
            }
        }
    }

    pub fn has_pictures(&self) -> bool {
        !self.pictures.is_empty()
    }

    /// Whether faceloc has written any of the lines.
    pub fn has_saved_lines(&self) -> bool {
        self.pictures.values().any(|it| !it.fit.sizes.is_empty())
    }

    /// Whether its lines read as corrections that were meant for another path. Where there is no
    /// such file, that includes lines which have a size, if each has a box that the user has drawn.
    pub fn seems_misaddressed(&self, file_exists: bool) -> bool {
        let has_boxes = self.has_pictures() || !self.spans.is_empty();
        if file_exists {
            return has_boxes && !self.has_saved_lines();
        }
        has_boxes && !self.has_untouched_line
    }

    /// A track that a correction names, and that no box has.
    pub fn unknown_track(&self) -> Option<u64> {
        let all_marks = self.pictures.values().map(|picture| &picture.marks);
        let marks = all_marks.flat_map(|marks| marks.hidden.iter().chain(&marks.shown));
        let tracks: BTreeSet<u64> = marks.filter_map(|mark| mark.track).collect();
        let mut named = self.show_tracks.union(&self.hide_tracks).copied();
        named.find(|track| !tracks.contains(track))
    }

    /// The boxes of a photo or a page, which has this size.
    pub fn page(&self, number: usize, size: [u32; 2]) -> Result<Marks, CopyError> {
        let listed = self.picture(0, number, size, "page")?;
        let mut marks = listed.marks.clone();
        // An animation whose copy is a still has only its first frame.
        let of_spans = self.spans.iter().flat_map(|span| &span.hidden);
        let is_to_hide = |mark: &&Mark| has_track_in(mark, &self.hide_tracks);
        let of_tracks = listed.marks.shown.iter().filter(is_to_hide);
        marks.hidden.extend(of_spans.chain(of_tracks).cloned());
        for span in &self.spans {
            span.fit.check(size)?;
        }
        Ok(marks)
    }

    /// How many frames a stream has, going by its last row.
    pub fn frame_count(&self, stream: usize) -> usize {
        let mut of_stream = self.pictures.range((stream, 0)..=(stream, usize::MAX));
        let last = of_stream.next_back();
        last.map_or(1, |(&(_, number), _)| number.saturating_add(1))
    }

    /// The time and the boxes of each of a stream's first `count` frames, with all corrections.
    pub fn frames(
        &self,
        stream: usize,
        size: [u32; 2],
        count: usize,
    ) -> Result<Vec<(f64, Marks)>, CopyError> {
        if self.has_line_of_a_photo {
            return Err(CopyError::LineWithoutFrames);
        }
        let mut frames = Vec::new();
        let mut newly_hidden = Sightings::new();
        for number in 0..count {
            let listed = self.picture(stream, number, size, "frame")?;
            let time = listed.time.ok_or(CopyError::FrameWithoutTime(number))?;
            let mut marks = listed.marks.clone();
            let is_to_hide = |mark: &mut Mark| has_track_in(mark, &self.hide_tracks);
            let is_to_show =
                |mark: &mut Mark| has_track_in(mark, &self.show_tracks) && !is_to_hide(mark);
            let to_hide = marks.shown.extract_if(.., is_to_hide);
            newly_hidden.add_frame(time, to_hide.filter_map(|it| Some((it.track?, it.rect))));
            marks.shown.extend(marks.hidden.extract_if(.., is_to_show));
            frames.push((time, marks));
        }
        // A track that is hidden now gets the frames in which its face was missed, like any other.
        for ((_, marks), covers) in frames.iter_mut().zip(covers_of(&newly_hidden)) {
            let as_mark = |cover: Cover| Mark {
                track: Some(cover.track),
                ..Mark::new(cover.rect)
            };
            marks.hidden.extend(covers.into_iter().map(as_mark));
        }
        for span in self.spans.iter().filter(|span| span.stream == stream) {
            span.fit.check(size)?;
            add_span(span, &mut frames)?;
        }
        Ok(frames)
    }

    /// Refuses a line for a stream that is not among these, since it would hide nothing.
    pub fn check_streams(&self, streams: &[usize]) -> Result<(), CopyError> {
        let of_spans = self.spans.iter().map(|span| span.stream);
        let mut listed = of_spans.chain(self.pictures.keys().map(|&(stream, _)| stream));
        match listed.find(|stream| !streams.contains(stream)) {
            Some(stream) => Err(CopyError::UnknownStream(stream)),
            None => Ok(()),
        }
    }

    /// Refuses a line for a stream, a frame or a page that an image file does not have.
    pub fn check_places(&self, contents: Contents) -> Result<(), CopyError> {
        let count = match contents {
            Contents::Still | Contents::UnreadImages => 1,
            Contents::Animation(count) | Contents::Pages(count) => count,
            // ffmpeg may have read its frames for `detect`.
            Contents::UnreadAnimation => return Ok(()),
        };
        self.check_streams(&[0])?;
        let number = self.frame_count(0) - 1;
        if number >= count {
            return Err(CopyError::UnknownPicture { number, count });
        }
        Ok(())
    }

    fn picture(
        &self,
        stream: usize,
        number: usize,
        size: [u32; 2],
        kind: &'static str,
    ) -> Result<&ListedPicture, CopyError> {
        let picture = self.pictures.get(&(stream, number));
        let picture = picture.ok_or(CopyError::PictureNotListed { kind, number })?;
        picture.fit.check(size)?;
        Ok(picture)
    }
}

/// The frame that is on the screen when the span starts is in it too.
fn add_span(span: &Span, frames: &mut [(f64, Marks)]) -> Result<(), CopyError> {
    let until = |seconds: &f64| frames.partition_point(|(time, _)| time <= seconds);
    let first = until(span.seconds.start()).saturating_sub(1);
    let end = until(span.seconds.end());
    let is_long_before = |(time, _): &(f64, Marks)| time + 1.0 < *span.seconds.start();
    if span.seconds.is_empty() || end <= first || frames.last().is_none_or(is_long_before) {
        return Err(CopyError::EmptySpan);
    }
    for (_, marks) in &mut frames[first..end] {
        marks.hidden.extend(span.hidden.clone());
    }
    Ok(())
}

fn has_track_in(mark: &Mark, tracks: &BTreeSet<u64>) -> bool {
    mark.track.is_some_and(|track| tracks.contains(&track))
}
