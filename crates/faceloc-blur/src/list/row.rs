//! One line of a list, and what it means. A line that could be misread is refused.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use faceloc::Rect;
use faceloc_rows::{RowError, StoredPath};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::fit::Fit;
use crate::marks::{Mark, Marks};

/// The fields of `detect`'s rows that say nothing about what to hide. Any other is a slip.
const IGNORED_FIELDS: [&str; 6] = [
    "cut",
    "encoder",
    "retry",
    "thumbnail",
    "thumbnail_hex",
    "warning",
];

/// What one line says of its file.
pub enum Statement {
    /// The file could not be searched.
    Failure,
    Picture {
        stream: usize,
        /// The number of a frame or a page.
        number: Option<usize>,
        picture: ListedPicture,
    },
    Span(Span),
    Tracks {
        show: Vec<u64>,
        hide: Vec<u64>,
    },
}

#[derive(Default)]
pub struct ListedPicture {
    pub fit: Fit,
    pub time: Option<f64>,
    pub marks: Marks,
}

/// Boxes that are hidden in all frames of a stream between two times.
pub struct Span {
    pub stream: usize,
    pub fit: Fit,
    pub seconds: RangeInclusive<f64>,
    pub hidden: Vec<Mark>,
}

#[derive(Deserialize)]
pub struct JsonRow {
    #[serde(flatten)]
    pub path: StoredPath,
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
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct JsonFace {
    top: f32,
    right: f32,
    bottom: f32,
    left: f32,
    score: Option<f32>,
    track: Option<f64>,
    name: Option<String>,
    #[serde(default)]
    outside: bool,
}

impl JsonFace {
    fn rect(&self) -> Rect<f32> {
        Rect {
            left: self.left,
            top: self.top,
            right: self.right,
            bottom: self.bottom,
        }
    }

    /// `detect` clips a box to its picture, which may leave nothing of it.
    fn is_clipped_away(&self) -> bool {
        self.score.is_some() && (self.left == self.right || self.top == self.bottom)
    }
}

impl JsonRow {
    pub fn into_statement(self) -> Result<Statement, RowError> {
        if self.error.is_some() && self.faces.is_none() {
            return Ok(Statement::Failure);
        }
        let is_a_slip = |field: &&String| !IGNORED_FIELDS.contains(&field.as_str());
        if let Some(field) = self.unknown.keys().find(is_a_slip) {
            return refuse(&format!(
                "it has {field:?}, which means nothing here; a correction has \"faces\" with \
                 \"from\" and \"until\", or \"show_tracks\", or \"hide_tracks\""
            ));
        }
        let is_span = self.from.is_some() || self.until.is_some();
        let number = self.frame.or(self.page).map(|number| number as usize);
        if self.show_tracks.is_some() || self.hide_tracks.is_some() {
            if is_span || number.is_some() || self.faces.is_some() {
                return refuse("a track is shown or hidden whole, so give that a line of its own");
            }
            return Ok(Statement::Tracks {
                show: self.show_tracks.unwrap_or_default(),
                hide: self.hide_tracks.unwrap_or_default(),
            });
        }
        let Some(faces) = self.faces else {
            return refuse(r#"it has no "faces", "show_tracks" or "hide_tracks""#);
        };
        let fit = fit_of(self.width.zip(self.height), &faces);
        let hidden = as_marks(faces)?;
        let stream = self.stream.unwrap_or_default() as usize;
        if is_span && number.is_some() {
            return refuse(r#"it is of one picture, so it can have no "from" or "until""#);
        }
        if is_span {
            let seconds = self.from.unwrap_or(f64::MIN)..=self.until.unwrap_or(f64::MAX);
            return Ok(Statement::Span(Span {
                stream,
                fit,
                seconds,
                hidden,
            }));
        }
        if number.is_none() && self.time.is_some() {
            return refuse(
                r#"it has a "time" and no "frame"; give it a "from" and an "until" instead"#,
            );
        }
        let shown = as_marks(self.shown.unwrap_or_default())?;
        let picture = ListedPicture {
            fit,
            time: self.time,
            marks: Marks { hidden, shown },
        };
        Ok(Statement::Picture {
            stream,
            number,
            picture,
        })
    }
}

fn fit_of(size: Option<(f64, f64)>, hidden: &[JsonFace]) -> Fit {
    let size = size.map(|(width, height)| [width as u32, height as u32]);
    let is_meant_inside = |face: &&JsonFace| !face.outside && !face.is_clipped_away();
    let inside = hidden.iter().filter(is_meant_inside);
    Fit {
        sizes: Vec::from_iter(size),
        boxes: inside.map(JsonFace::rect).collect(),
    }
}

fn refuse(cause: &str) -> Result<Statement, RowError> {
    Err(RowError::Unusable(cause.into()))
}

fn as_marks(faces: Vec<JsonFace>) -> Result<Vec<Mark>, RowError> {
    let as_mark = |face: JsonFace| {
        let rect = face.rect();
        if rect.is_empty() || !(rect.width() * rect.height()).is_finite() {
            let cause =
                r#"its "right" has to be more than its "left", and its "bottom" than its "top""#;
            return Err(RowError::BadFace(cause.into()));
        }
        Ok(Mark {
            score: face.score,
            track: face.track.map(|track| track as u64),
            name: face.name.map(Into::into),
            ..Mark::new(rect)
        })
    };
    let faces = faces.into_iter().filter(|face| !face.is_clipped_away());
    faces.map(as_mark).collect()
}
