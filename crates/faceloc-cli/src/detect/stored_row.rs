//! A row of an earlier run, as it is read back.

use serde::Deserialize;

use super::rows::StoredPath;

/// Release 0.1.0 wrote no `retry`. These end the errors that it gave for a shortage.
const RELEASED_SHORTAGES: [&str; 5] = [
    "(os error 12)",
    "(os error 23)",
    "(os error 24)",
    "out of memory",
    "MB of memory cannot be had",
];

/// The fields that every resumed run reads.
pub struct StoredRow<'a> {
    /// The whole line, for those who need other fields.
    pub text: &'a [u8],
    pub path: StoredPath,
    pub frame: Option<u64>,
    pub time: f64,
    /// Its input has an earlier row too, which it has not yet been folded into.
    pub is_repeat: bool,
    error: Option<String>,
    retry: bool,
}

/// A table program may have saved the rows again, with `null` in the fields that a row lacks, and with `3.0` for `3`.
#[derive(Deserialize)]
struct JsonRow {
    path: String,
    path_hex: Option<String>,
    frame: Option<f64>,
    time: Option<f64>,
    error: Option<String>,
    retry: Option<bool>,
    again: Option<bool>,
}

impl<'a> StoredRow<'a> {
    pub fn parse(text: &'a [u8]) -> serde_json::Result<Self> {
        let row: JsonRow = serde_json::from_slice(text)?;
        Ok(Self {
            text,
            path: StoredPath {
                path: row.path,
                path_hex: row.path_hex,
            },
            frame: row.frame.map(|frame| frame as u64),
            time: row.time.unwrap_or_default(),
            is_repeat: row.again.unwrap_or_default(),
            error: row.error,
            retry: row.retry.unwrap_or_default(),
        })
    }

    pub fn is_error(&self) -> bool {
        self.error.is_some()
    }

    pub fn ran_short(&self) -> bool {
        let is_released_shortage =
            |error: &str| RELEASED_SHORTAGES.iter().any(|end| error.ends_with(end));
        self.retry || self.error.as_deref().is_some_and(is_released_shortage)
    }
}
