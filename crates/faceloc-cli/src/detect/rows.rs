//! The three formats. A file's name stays a name in each of them, whatever is in it.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::iter::once;
use std::path::{Path, PathBuf};

use anyhow::Result;
use faceloc::DescribedFace;
use serde::{Deserialize, Serialize, Serializer};

use super::inputs::path_from;
use super::{Found, Moment, Row};
use crate::args::Format;
use crate::terminal::{self, printable};

#[derive(Clone, Copy)]
pub struct Style {
    pub format: Format,
    /// The model has labels.
    pub labels: bool,
    pub on_terminal: bool,
    /// It is `csv`, and has columns for videos.
    pub videos: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    path: StoredPath,
    #[serde(flatten)]
    moment: Option<Moment>,
    #[serde(flatten)]
    result: JsonResult<'a>,
    /// A shortage spoiled the row or its pictures, and a resumed run tries the input again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    retry: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum JsonResult<'a> {
    Found {
        width: u32,
        height: u32,
        faces: Vec<JsonFace<'a>>,
        #[serde(flatten)]
        thumbnail: Option<PictureName<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: &'a Option<String>,
    },
    Failed {
        error: &'a str,
    },
}

#[derive(Serialize)]
struct JsonFace<'a> {
    #[serde(flatten)]
    face: &'a DescribedFace,
    #[serde(flatten)]
    crop: Option<PictureName<'a>>,
}

/// A key and a picture's path. As with a row's own path, bytes that are no text are also under the key with `_hex`.
struct PictureName<'a>(&'static str, &'a Path);

impl Serialize for PictureName<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(key, _) = self;
        let StoredPath { path, path_hex } = StoredPath::of(self.1);
        serializer.collect_map(
            once((key.to_string(), path)).chain(path_hex.map(|hex| (format!("{key}_hex"), hex))),
        )
    }
}

/// A path in JSON, which holds only text.
#[derive(Serialize, Deserialize)]
pub struct StoredPath {
    pub(super) path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) path_hex: Option<String>,
}

impl StoredPath {
    pub fn of(path: &Path) -> Self {
        Self {
            path: path.to_string_lossy().into(),
            path_hex: path_hex(path),
        }
    }

    pub fn path(&self) -> PathBuf {
        let Some(hex) = &self.path_hex else {
            return self.path.clone().into();
        };
        let byte = |at: usize| u8::from_str_radix(hex.get(2 * at..2 * at + 2)?, 16).ok();
        path_from((0..).map_while(byte).collect())
    }
}

fn json_line(row: &Row) -> Result<Vec<u8>> {
    let result = match &row.result {
        Ok(Found {
            width,
            height,
            faces,
            warning,
            saved,
            ..
        }) => {
            let crop = |index: usize| saved.crops.get(index).map(|path| PictureName("crop", path));
            let faces = faces
                .iter()
                .enumerate()
                .map(|(index, face)| JsonFace {
                    face,
                    crop: crop(index),
                })
                .collect();
            let thumbnail = saved
                .thumbnail
                .as_ref()
                .map(|path| PictureName("thumbnail", path));
            JsonResult::Found {
                width: *width,
                height: *height,
                faces,
                thumbnail,
                warning,
            }
        }
        Err(failure) => JsonResult::Failed {
            error: &failure.cause,
        },
    };
    let json = Json {
        path: StoredPath::of(&row.origin.path),
        moment: row.moment,
        result,
        retry: row.ran_short(),
    };
    Ok((terminal::json(&json)? + "\n").into())
}

/// The exact bytes of a path that JSON cannot hold as text.
fn path_hex(path: &Path) -> Option<String> {
    path.to_str().is_none().then(|| {
        path.as_os_str()
            .as_encoded_bytes()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    })
}

/// Whether a spreadsheet would take a field for a formula.
pub fn is_formula(field: &[u8]) -> bool {
    matches!(field.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', ..])
        || matches!(field, [b'\t' | b'\r', ..])
}

impl Style {
    pub fn header(self) -> String {
        let [label, video] = [(self.labels, ",label"), (self.videos, ",frame,time,track")]
            .map(|(has, names)| if has { names } else { "" });
        if self.format == Format::Csv {
            format!("path,top,right,bottom,left,score{label}{video}\n")
        } else {
            String::new()
        }
    }

    /// All the lines of one image.
    pub fn lines(self, row: &Row) -> Result<Vec<u8>> {
        if self.format == Format::Jsonl {
            return json_line(row);
        }
        let path = &row.origin.path;
        let Row { moment, result, .. } = row;
        let quoting = if self.format == Format::Csv {
            csv::QuoteStyle::Necessary
        } else {
            csv::QuoteStyle::Never
        };
        let mut writer = csv::WriterBuilder::new()
            .quote_style(quoting)
            .from_writer(Vec::new());
        for DescribedFace { face, track, .. } in result.iter().flat_map(|found| &found.faces) {
            // With `./` in front, a relative path still names its file.
            let mut fields = vec![self.text(path.as_os_str(), "./")];
            fields.extend(
                [face.top, face.right, face.bottom, face.left].map(|edge| edge.to_string().into()),
            );
            fields.extend((self.format == Format::Csv).then(|| face.score.to_string().into()));
            fields.extend(
                self.labels
                    .then(|| self.text(face.label.as_deref().unwrap_or_default().as_ref(), "'")),
            );
            match moment.zip(*track) {
                Some((Moment { frame, time, .. }, track)) => {
                    fields.extend(
                        [frame.to_string(), time.to_string(), track.to_string()]
                            .map(String::into_bytes),
                    );
                }
                None if self.videos => fields.extend([const { Vec::new() }; 3]),
                None => {}
            }
            writer.write_record(fields)?;
        }
        Ok(writer.into_inner()?)
    }

    /// A user's text as a field. In `csv`, `guard` goes before what a spreadsheet would take for a formula. In `plain`,
    /// which has no quoting, control characters are escaped so that a face stays one line.
    fn text(self, text: &OsStr, guard: &str) -> Vec<u8> {
        let bytes = text.as_encoded_bytes();
        let guard = if self.format == Format::Csv && is_formula(bytes) {
            guard
        } else {
            ""
        };
        let escape = self.on_terminal
            || (self.format == Format::Plain && text.to_string_lossy().contains(char::is_control));
        [
            guard.as_bytes(),
            &if escape {
                Cow::Owned(printable(text).into_bytes())
            } else {
                Cow::Borrowed(bytes)
            },
        ]
        .concat()
    }
}
