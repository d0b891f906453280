//! A row as one line of JSON.

use std::path::Path;

use faceloc::{DescribedFace, EncoderId};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::escape;
use crate::row::{Found, Moment, Row};
use crate::stored_path::StoredPath;

/// The row's line, with its line feed.
pub fn line(row: &Row) -> serde_json::Result<Vec<u8>> {
    let result = match &row.result {
        Ok(found) => JsonResult::of(found),
        Err(failure) => JsonResult::Failed {
            error: &failure.cause,
        },
    };
    let mut line = escape::json(&JsonRow {
        path: StoredPath::of(&row.origin.path),
        moment: row.moment,
        result,
        retry: row.ran_short(),
    })?;
    line.push('\n');
    Ok(line.into_bytes())
}

#[derive(Serialize)]
struct JsonRow<'a> {
    #[serde(flatten)]
    path: StoredPath,
    #[serde(flatten)]
    moment: Option<Moment>,
    #[serde(flatten)]
    result: JsonResult<'a>,
    /// A shortage has spoiled the row or its pictures, so a resumed run tries the input again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    retry: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum JsonResult<'a> {
    Found {
        width: u32,
        height: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        encoder: Option<&'a EncoderId>,
        faces: Vec<JsonFace<'a>>,
        #[serde(flatten)]
        thumbnail: Option<PictureField<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<&'a str>,
    },
    Failed {
        error: &'a str,
    },
}

impl<'a> JsonResult<'a> {
    fn of(found: &'a Found) -> Self {
        let mut crops = found.saved.crops.iter();
        let with_crop = |face| JsonFace {
            face,
            crop: crops.next().map(|path| PictureField { key: "crop", path }),
        };
        let thumbnail = found.saved.thumbnail.as_ref().map(|path| PictureField {
            key: "thumbnail",
            path,
        });
        Self::Found {
            width: found.width,
            height: found.height,
            encoder: found.encoder.as_ref(),
            faces: found.faces.iter().map(with_crop).collect(),
            thumbnail,
            warning: found.warning.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct JsonFace<'a> {
    #[serde(flatten)]
    face: &'a DescribedFace,
    #[serde(flatten)]
    crop: Option<PictureField<'a>>,
}

/// The field that names a picture. Like a row's own path, a path that is not UTF-8 gets a second
/// field, whose key ends in `_hex`.
struct PictureField<'a> {
    key: &'static str,
    path: &'a Path,
}

impl Serialize for PictureField<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = StoredPath::of(self.path);
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry(self.key, &stored.text)?;
        if let Some(hex) = &stored.hex {
            fields.serialize_entry(&format!("{}_hex", self.key), hex)?;
        }
        fields.end()
    }
}
