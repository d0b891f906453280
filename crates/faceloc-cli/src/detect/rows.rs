//! The three formats. A file's name stays a name in each of them, whatever is in it.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use faceloc::Face;
use serde::Serialize;

use super::Row;
use crate::args::Format;
use crate::terminal::{self, printable};

#[derive(Clone, Copy)]
pub struct Style {
    pub format: Format,
    /// The model has labels.
    pub labels: bool,
    pub on_terminal: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    path: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path_hex: Option<String>,
    #[serde(flatten)]
    result: JsonResult<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum JsonResult<'a> {
    Found { width: u32, height: u32, faces: &'a [Face] },
    Failed { error: &'a str },
}

/// The exact bytes of a path that JSON cannot hold as text.
pub fn path_hex(path: &Path) -> Option<String> {
    path.to_str()
        .is_none()
        .then(|| path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("{byte:02x}")).collect())
}

impl Style {
    pub fn header(self) -> String {
        match self.format {
            Format::Csv => format!("path,top,right,bottom,left,score{}\n", if self.labels { ",label" } else { "" }),
            _ => String::new(),
        }
    }

    /// All the lines of one image.
    pub fn lines(self, Row { path, result }: &Row) -> Result<Vec<u8>> {
        if self.format == Format::Jsonl {
            let result = match result {
                Ok(found) => JsonResult::Found { width: found.width, height: found.height, faces: &found.faces },
                Err(error) => JsonResult::Failed { error },
            };
            return Ok((terminal::json(&Json { path: path.to_string_lossy(), path_hex: path_hex(path), result })?
                + "\n")
                .into());
        }
        let quoting = if self.format == Format::Csv { csv::QuoteStyle::Necessary } else { csv::QuoteStyle::Never };
        let mut writer = csv::WriterBuilder::new().quote_style(quoting).from_writer(Vec::new());
        for face in result.iter().flat_map(|found| &found.faces) {
            // With `./` in front, a relative path still names its file.
            let mut fields = vec![self.text(path.as_os_str(), "./")];
            fields.extend([face.top, face.right, face.bottom, face.left].map(|edge| edge.to_string().into()));
            fields.extend((self.format == Format::Csv).then(|| face.score.to_string().into()));
            fields.extend(self.labels.then(|| self.text(face.label.as_deref().unwrap_or_default().as_ref(), "'")));
            writer.write_record(fields)?;
        }
        Ok(writer.into_inner()?)
    }

    /// A user's text as a field. In `csv`, `guard` goes before what a spreadsheet would take for a formula. In `plain`,
    /// which has no quoting, control characters are escaped so that a face stays one line.
    fn text(self, text: &OsStr, guard: &str) -> Vec<u8> {
        let bytes = text.as_encoded_bytes();
        let formula =
            matches!(bytes.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..]) || matches!(bytes, [b'\t' | b'\r', ..]);
        let guard = if self.format == Format::Csv && formula { guard } else { "" };
        let escape =
            self.on_terminal || (self.format == Format::Plain && text.to_string_lossy().contains(char::is_control));
        [guard.as_bytes(), &if escape { Cow::Owned(printable(text).into_bytes()) } else { Cow::Borrowed(bytes) }]
            .concat()
    }
}
