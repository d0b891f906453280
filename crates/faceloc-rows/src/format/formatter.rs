//! The three formats of `faceloc detect`.

use std::ffi::OsStr;
use std::io;

use csv::QuoteStyle;
use faceloc::DescribedFace;

use super::field::{PATH_GUARD, TEXT_GUARD, is_formula};
use super::json;
use crate::escape::{has_controls, printable};
use crate::row::Row;

const VIDEO_COLUMNS: [&str; 3] = ["frame", "time", "track"];

/// How rows are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// `path,top,right,bottom,left` for each face, as the face_detection command prints it.
    Plain,
    /// A line for each face, with its score, and with quoting and a header.
    Csv,
    /// One JSON object for each image, even if it has no face or has failed.
    Jsonl,
}

/// Turns rows into lines of one [`Format`].
#[derive(Clone, Copy, Debug)]
pub struct RowFormatter {
    /// The format.
    pub format: Format,
    /// Whether the model labels its faces, which then have a column for that.
    pub has_labels: bool,
    /// Whether videos are expected. CSV has to know, since its header cannot gain columns later.
    pub expects_videos: bool,
    /// Whether the lines go to a terminal, so that all control characters have to be escaped.
    pub on_terminal: bool,
}

impl RowFormatter {
    /// What comes before the first row. Only CSV has any.
    pub fn header(self) -> String {
        if self.format != Format::Csv {
            return String::new();
        }
        let mut columns = vec!["path", "top", "right", "bottom", "left", "score"];
        if self.has_labels {
            columns.push("label");
        }
        if self.expects_videos {
            columns.extend(VIDEO_COLUMNS);
        }
        columns.join(",") + "\n"
    }

    /// Whether the frames of a video can be written.
    pub fn takes_videos(self) -> bool {
        self.expects_videos || self.format != Format::Csv
    }

    /// All the lines of one row, each with its line feed.
    pub fn lines(self, row: &Row) -> io::Result<Vec<u8>> {
        let quoting = match self.format {
            Format::Jsonl => return Ok(json::line(row)?),
            Format::Csv => QuoteStyle::Necessary,
            Format::Plain => QuoteStyle::Never,
        };
        let Ok(found) = &row.result else {
            return Ok(Vec::new());
        };
        let mut writer = csv::WriterBuilder::new()
            .quote_style(quoting)
            .from_writer(Vec::new());
        for face in &found.faces {
            writer.write_record(self.fields(row, face))?;
        }
        writer.into_inner().map_err(csv::IntoInnerError::into_error)
    }

    fn fields(self, row: &Row, described: &DescribedFace) -> Vec<Vec<u8>> {
        let face = &described.face;
        let mut fields = vec![self.text_field(row.origin.path.as_os_str(), PATH_GUARD)];
        for edge in [face.top, face.right, face.bottom, face.left] {
            fields.push(edge.to_string().into());
        }
        if self.format == Format::Csv {
            fields.push(face.score.to_string().into());
        }
        if self.has_labels {
            let label = face.label.as_deref().unwrap_or_default();
            fields.push(self.text_field(label.as_ref(), TEXT_GUARD));
        }
        if let (Some(moment), Some(track)) = (row.moment, described.track) {
            fields.push(moment.frame.to_string().into());
            fields.push(moment.time.to_string().into());
            fields.push(track.to_string().into());
        } else if self.format == Format::Csv && self.expects_videos {
            fields.extend(VIDEO_COLUMNS.map(|_| Vec::new()));
        }
        fields
    }

    /// Foreign text as a field. In CSV, `guard` goes before what would be taken for a formula.
    fn text_field(self, text: &OsStr, guard: &str) -> Vec<u8> {
        let bytes = text.as_encoded_bytes();
        let mut field = Vec::new();
        if self.format == Format::Csv && is_formula(bytes) {
            field.extend(guard.bytes());
        }
        // The plain format has no quoting, so only escapes can keep a face on one line.
        if self.on_terminal || (self.format == Format::Plain && has_controls(text)) {
            field.extend(printable(text).bytes());
        } else {
            field.extend(bytes);
        }
        field
    }
}

#[cfg(test)]
mod tests {
    use faceloc::{Face, Rect};

    use super::*;
    use crate::failure::Failure;
    use crate::row::{Found, Origin};

    fn row_with_a_face(path: &str) -> Row {
        let rect = Rect {
            left: 1,
            top: 2,
            right: 3,
            bottom: 4,
        };
        Row {
            origin: Origin::unstamped(path.into()),
            moment: None,
            result: Ok(Found::new(8, 9, vec![Face::new(rect, 0.5).into()])),
        }
    }

    fn text_of(row: &Row, format: Format) -> String {
        let formatter = RowFormatter {
            format,
            has_labels: false,
            expects_videos: true,
            on_terminal: false,
        };
        formatter.header() + str::from_utf8(&formatter.lines(row).unwrap()).unwrap()
    }

    #[test]
    fn a_name_stays_one_harmless_field() {
        let row = row_with_a_face("=a\nb");
        assert_eq!(text_of(&row, Format::Plain), "=a\\nb,2,3,4,1\n");
        assert_eq!(
            text_of(&row, Format::Csv),
            "path,top,right,bottom,left,score,frame,time,track\n\"./=a\nb\",2,3,4,1,0.5,,,\n"
        );
    }

    #[test]
    fn only_json_has_a_line_for_a_failure() {
        let failure = Failure {
            cause: "no memory".into(),
            is_shortage: true,
        };
        let row = Row::failed(Origin::unstamped("a".into()), failure);
        assert_eq!(text_of(&row, Format::Plain), "");
        assert_eq!(
            text_of(&row, Format::Jsonl),
            "{\"path\":\"a\",\"error\":\"no memory\",\"retry\":true}\n"
        );
    }
}
