//! Reads a whole file of JSON rows for another job. An editor or PowerShell may have saved it.

use std::borrow::Cow;
use std::collections::TryReserveError;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use faceloc_saving::paths::is_dash;
use serde::Deserialize;
use serde::de::IgnoredAny;

/// This is enough for over a million faces with their encodings.
const MOST_BYTES: u64 = 1 << 32;

/// Why a file of rows cannot be read. `name` is the file's path, or "standard input".
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ReadError {
    #[error("{name}: {source}")]
    Unreadable { name: String, source: io::Error },
    #[error("{name}: it is not UTF-8 or UTF-16 text")]
    NotText { name: String },
    #[error("{name}: line {line} is not a row of `faceloc detect --format jsonl`: {cause}")]
    NotARow {
        name: String,
        line: u64,
        cause: String,
    },
    #[error("{name}: line {line}: {source}")]
    BadRow {
        name: String,
        line: u64,
        source: RowError,
    },
    #[error("{name}: it has no row of an image")]
    NoImages { name: String },
}

/// Why a job cannot use a line that is valid JSON.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum RowError {
    #[error("it has no {0}, so it is not a row of `faceloc detect`")]
    MissingFields(&'static str),
    #[error("its \"width\" or \"height\" is {0}, which is no number of pixels")]
    BadSize(f64),
    #[error("a face is not an object")]
    FaceIsNoObject,
    #[error("a face is wrong: {0}")]
    BadFace(String),
    #[error(
        "a face has no \"encoding\" or \"embedding\"; make the rows with `faceloc detect \
         --encodings` or `faceloc detect --encoder sface`"
    )]
    NoEncoding,
    #[error("it has embeddings, but no \"encoder\" that tells what made them")]
    NoEncoder,
    #[error(
        "its faces are from {found}, and earlier ones from {earlier}; these cannot be compared, \
         so make all the rows with one encoder"
    )]
    MixedEncoders { earlier: String, found: String },
    #[error("{0}")]
    BadEmbedding(faceloc::Error),
    #[error("an encoding has huge numbers")]
    HugeEncoding,
    #[error("there is not enough memory for so many rows: {0}")]
    TooManyRows(#[source] TryReserveError),
    #[error("there is not enough memory for so many faces: {0}")]
    TooManyFaces(#[source] TryReserveError),
}

/// The text of a file of rows, in memory.
pub struct RowText {
    /// What messages call the file.
    pub(crate) name: String,
    text: String,
    /// Whether some bytes were not text, and have been replaced.
    is_garbled: bool,
}

impl RowText {
    /// Reads a file in UTF-8 or UTF-16, or standard input if `path` is `-`.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let name = if is_dash(path) {
            "standard input".into()
        } else {
            path.display().to_string()
        };
        match read_bytes(path) {
            Ok(bytes) => Ok(Self::decode(name, bytes)),
            Err(source) => Err(ReadError::Unreadable { name, source }),
        }
    }

    pub(crate) fn decode(name: String, bytes: Vec<u8>) -> Self {
        let (decoded, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        // Plain UTF-8 stays in its buffer, so that a large file is not held twice.
        let is_plain = matches!(decoded, Cow::Borrowed(text) if text.len() == bytes.len());
        let text = if is_plain {
            String::from_utf8(bytes).unwrap_or_default()
        } else {
            decoded.into_owned()
        };
        Self {
            name,
            text,
            is_garbled,
        }
    }

    /// Calls `visit` with each line and its row. A last line that is cut short is left out, with a
    /// warning.
    pub(crate) fn for_each_row<'a, T: Deserialize<'a>>(
        &'a self,
        mut visit: impl FnMut(&'a str, T) -> Result<(), RowError>,
    ) -> Result<(), ReadError> {
        let name = self.name.clone();
        let mut has_rows = false;
        for (line, text) in (1..).zip(lines_with_ends(&self.text)) {
            if text.trim().is_empty() {
                continue;
            }
            let is_last = !text.ends_with(['\n', '\r']);
            let row = match serde_json::from_str(text) {
                Ok(row) => row,
                Err(_) if has_rows && is_last && is_cut_short(text.as_bytes()) => {
                    log::warn!("{name}: its last line is cut short, and is left out");
                    return Ok(());
                }
                Err(error) => {
                    let cause = without_position(&error);
                    return Err(ReadError::NotARow { name, line, cause });
                }
            };
            if let Err(source) = visit(text.trim_end(), row) {
                return Err(ReadError::BadRow { name, line, source });
            }
            has_rows = true;
        }
        if self.is_garbled {
            return Err(ReadError::NotText { name });
        }
        Ok(())
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is past the limit of {} MB", MOST_BYTES >> 20));
    let mut bytes = Vec::new();
    if is_dash(path) {
        io::stdin().take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        let len = file.metadata()?.len();
        if len > MOST_BYTES {
            return Err(too_large());
        }
        if let Err(error) = bytes.try_reserve_exact(len as usize + 1) {
            let message = format!("there is not enough memory to read it: {error}");
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, message));
        }
        file.take(MOST_BYTES + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > MOST_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}

/// Each line with its end, which is a line feed, a carriage return, or both.
fn lines_with_ends(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let end = match memchr::memchr2(b'\n', b'\r', rest.as_bytes()) {
            Some(index) if rest[index..].starts_with("\r\n") => index + 2,
            Some(index) => index + 1,
            None => rest.len(),
        };
        let (line, after) = rest.split_at(end);
        rest = after;
        Some(line)
    })
}

/// Whether a file's last line is only the start of a row, as a kill or a full disk leaves it. After
/// a power cut, some of its bytes can be zeros.
pub(crate) fn is_cut_short(line: &[u8]) -> bool {
    if line.contains(&0) {
        return line
            .iter()
            .zip(b"{\"path\":")
            .all(|(&byte, &expected)| byte == expected || byte == 0);
    }
    let ends_early =
        |text: &[u8]| serde_json::from_slice::<IgnoredAny>(text).is_err_and(|error| error.is_eof());
    // A number that is cut after its sign or its point gives another error, until a digit follows.
    line.starts_with(b"{") && (ends_early(line) || ends_early(&[line, b"0"].concat()))
}

/// serde_json's message without its line and column, which count from the start of one row or face.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of(bytes: &[u8]) -> Result<Vec<String>, String> {
        let text = RowText::decode("rows".into(), bytes.into());
        let mut lines = Vec::new();
        let read = text.for_each_row(|line, _: IgnoredAny| {
            lines.push(line.to_owned());
            Ok(())
        });
        read.map(|()| lines).map_err(|error| error.to_string())
    }

    #[test]
    fn any_line_end_and_utf16_are_read() {
        assert_eq!(lines_of(b"{}\r\n\n{}\r{}").unwrap(), ["{}"; 3]);
        assert_eq!(lines_of(b"\xff\xfe{\0}\0\n\0").unwrap(), ["{}"]);
    }

    #[test]
    fn only_a_last_line_after_whole_ones_may_be_cut_short() {
        assert_eq!(lines_of(b"{}\n{\"time\":1.").unwrap(), ["{}"]);
        assert!(lines_of(b"{\"pa").unwrap_err().starts_with("rows: line 1"));
        let error = lines_of(b"{}\n\n{\"pa\n{}").unwrap_err();
        assert!(error.starts_with("rows: line 3 is not a row"), "{error}");
    }
}
