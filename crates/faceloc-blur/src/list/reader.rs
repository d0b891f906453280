//! Reads a list of faces that the user has corrected. Whatever it leaves unsaid is an error, and is
//! never taken for a picture without faces.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use faceloc::Rect;
use faceloc::hide::Sightings;
use faceloc::internal::{Cover, covers_of};
use faceloc_rows::store::Provenance;
use faceloc_rows::{RowError, RowText, StoredPath};
use faceloc_saving::paths::RealPath;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::{CopyError, Error};
use crate::marks::{Mark, Marks};

/// The files of a list, by their real paths.
pub struct FaceList(HashMap<PathBuf, ListedFile>);

/// What a list says of one file.
#[derive(Default)]
pub struct ListedFile {
    /// Each picture, by its stream and then by the number of its frame or page.
    pictures: BTreeMap<(usize, usize), ListedPicture>,
    spans: Vec<Span>,
    show_tracks: BTreeSet<u64>,
    hide_tracks: BTreeSet<u64>,
}

#[derive(Default)]
struct ListedPicture {
    size: Option<[u32; 2]>,
    time: Option<f64>,
    marks: Marks,
}

/// Boxes that are hidden in all frames of a stream between two times.
struct Span {
    stream: usize,
    seconds: RangeInclusive<f64>,
    hidden: Vec<Mark>,
}

#[derive(Deserialize)]
struct JsonRow {
    #[serde(flatten)]
    path: StoredPath,
    stream: Option<f64>,
    frame: Option<f64>,
    page: Option<f64>,
    time: Option<f64>,
    from: Option<f64>,
    until: Option<f64>,
    width: Option<f64>,
    height: Option<f64>,
    faces: Option<Vec<JsonFace>>,
    shown: Option<Vec<JsonFace>>,
    show_tracks: Option<Vec<u64>>,
    hide_tracks: Option<Vec<u64>>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct JsonFace {
    top: f32,
    right: f32,
    bottom: f32,
    left: f32,
    track: Option<f64>,
    name: Option<String>,
}

impl FaceList {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let provenance = Provenance::of(path);
        let mut real_paths: HashMap<PathBuf, PathBuf> = HashMap::new();
        let mut files: HashMap<PathBuf, ListedFile> = HashMap::new();
        RowText::open(path)?.for_each_row(|row: JsonRow| {
            let resolve = |given: &PathBuf| real_or_given(&provenance.locate(given));
            let real = real_paths
                .entry(row.path.to_path())
                .or_insert_with_key(resolve);
            files.entry(real.clone()).or_default().add(row)
        })?;
        for (input, file) in &files {
            if let Some(track) = file.unknown_track() {
                let list = path.into();
                let input = input.clone();
                return Err(Error::UnknownTrack { list, input, track });
            }
        }
        Ok(Self(files))
    }

    pub fn of(&self, input: &Path) -> Result<&ListedFile, CopyError> {
        let file = self.0.get(&real_or_given(input));
        file.filter(|file| !file.pictures.is_empty())
            .ok_or(CopyError::NotListed)
    }
}

fn real_or_given(path: &Path) -> PathBuf {
    path.real().unwrap_or(path.into())
}

impl ListedFile {
    fn add(&mut self, row: JsonRow) -> Result<(), RowError> {
        let is_correction = row.show_tracks.is_some() || row.hide_tracks.is_some();
        self.show_tracks
            .extend(row.show_tracks.into_iter().flatten());
        self.hide_tracks
            .extend(row.hide_tracks.into_iter().flatten());
        let Some(faces) = row.faces else {
            if is_correction || row.error.is_some() {
                return Ok(());
            }
            let cause = r#"it has no "faces", "show_tracks" or "hide_tracks""#;
            return Err(RowError::Unusable(cause.into()));
        };
        let hidden = as_marks(faces)?;
        let stream = row.stream.unwrap_or_default() as usize;
        if row.from.is_some() || row.until.is_some() {
            let seconds = row.from.unwrap_or(f64::MIN)..=row.until.unwrap_or(f64::MAX);
            self.spans.push(Span {
                stream,
                seconds,
                hidden,
            });
            return Ok(());
        }
        let number = row.frame.or(row.page);
        if number.is_none() && row.time.is_some() {
            let cause =
                r#"it has a "time" and no "frame"; give it a "from" and an "until" instead"#;
            return Err(RowError::Unusable(cause.into()));
        }
        let place = (stream, number.unwrap_or_default() as usize);
        let picture = self.pictures.entry(place).or_default();
        let size = row.width.zip(row.height);
        picture.size = picture
            .size
            .or(size.map(|(width, height)| [width as u32, height as u32]));
        picture.time = picture.time.or(row.time);
        picture.marks.hidden.extend(hidden);
        picture
            .marks
            .shown
            .extend(as_marks(row.shown.unwrap_or_default())?);
        Ok(())
    }

    /// A track that a correction names, and that no box has.
    fn unknown_track(&self) -> Option<u64> {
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
        marks
            .hidden
            .extend(self.spans.iter().flat_map(|span| span.hidden.clone()));
        let is_to_hide = |mark: &&Mark| has_track_in(mark, &self.hide_tracks);
        marks
            .hidden
            .extend(listed.marks.shown.iter().filter(is_to_hide).cloned());
        Ok(marks)
    }

    /// How many frames a stream has, going by its last row.
    pub fn frame_count(&self, stream: usize) -> usize {
        let last = self
            .pictures
            .range((stream, 0)..=(stream, usize::MAX))
            .next_back();
        last.map_or(1, |(&(_, number), _)| number.saturating_add(1))
    }

    /// The time and the boxes of each of a stream's first `count` frames, with all corrections.
    pub fn frames(
        &self,
        stream: usize,
        size: [u32; 2],
        count: usize,
    ) -> Result<Vec<(f64, Marks)>, CopyError> {
        let mut frames = Vec::new();
        let mut newly_hidden = Sightings::new();
        for number in 0..count {
            let listed = self.picture(stream, number, size, "frame")?;
            let time = listed.time.ok_or(CopyError::FrameWithoutTime(number))?;
            let mut marks = listed.marks.clone();
            let is_to_show = |mark: &mut Mark| {
                has_track_in(mark, &self.show_tracks) && !has_track_in(mark, &self.hide_tracks)
            };
            let to_hide = marks
                .shown
                .extract_if(.., |it| has_track_in(it, &self.hide_tracks));
            newly_hidden.add_frame(time, to_hide.filter_map(|it| Some((it.track?, it.rect))));
            marks.shown.extend(marks.hidden.extract_if(.., is_to_show));
            frames.push((time, marks));
        }
        // A track that is hidden now gets the frames in which its face was missed, like any other.
        for ((_, marks), covers) in frames.iter_mut().zip(covers_of(&newly_hidden)) {
            let as_mark = |cover: Cover| Mark::new(cover.rect, Some(cover.track), None);
            marks.hidden.extend(covers.into_iter().map(as_mark));
        }
        for span in self.spans.iter().filter(|span| span.stream == stream) {
            span.add_to(&mut frames)?;
        }
        Ok(frames)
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
        match picture.size {
            Some(listed) if listed != size => Err(CopyError::OtherSize { listed, now: size }),
            _ => Ok(picture),
        }
    }
}

impl Span {
    /// The frame that is on the screen when the span starts is in it too.
    fn add_to(&self, frames: &mut [(f64, Marks)]) -> Result<(), CopyError> {
        let until = |seconds: &f64| frames.partition_point(|(time, _)| time <= seconds);
        let first = until(self.seconds.start()).saturating_sub(1);
        let end = until(self.seconds.end());
        let is_past_the_end = frames
            .last()
            .is_none_or(|(time, _)| time + 1.0 < *self.seconds.start());
        if self.seconds.is_empty() || end <= first || is_past_the_end {
            return Err(CopyError::EmptySpan);
        }
        for (_, marks) in &mut frames[first..end] {
            marks.hidden.extend(self.hidden.clone());
        }
        Ok(())
    }
}

fn has_track_in(mark: &Mark, tracks: &BTreeSet<u64>) -> bool {
    mark.track.is_some_and(|track| tracks.contains(&track))
}

fn as_marks(faces: Vec<JsonFace>) -> Result<Vec<Mark>, RowError> {
    let as_mark = |face: JsonFace| {
        let rect = Rect {
            left: face.left,
            top: face.top,
            right: face.right,
            bottom: face.bottom,
        };
        if rect.is_empty() || !(rect.width() * rect.height()).is_finite() {
            let cause =
                r#"its "right" has to be more than its "left", and its "bottom" than its "top""#;
            return Err(RowError::BadFace(cause.into()));
        }
        let track = face.track.map(|track| track as u64);
        Ok(Mark::new(rect, track, face.name.map(Into::into)))
    };
    faces.into_iter().map(as_mark).collect()
}
