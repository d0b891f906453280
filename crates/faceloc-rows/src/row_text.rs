//! Reads a file of JSON rows for another job, a line at a time. An editor or PowerShell may have
//! saved it.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Take};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use faceloc_saving::paths::{is_dash, is_special};
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::read_error::{ReadError, RowError};

/// This is enough for over a million faces with their encodings.
pub(crate) const MOST_BYTES: u64 = 1 << 32;

/// This is enough for a photo with 20,000 faces and their embeddings.
const LONGEST_LINE: usize = 256 << 20;

/// A file of rows, which can be read any number of times. Rows that are added to it meanwhile are
/// left out.
pub struct RowText {
    /// What messages call the file.
    pub(crate) name: String,
    file: File,
    len: u64,
    /// The files that this one was joined from, if it stands for a folder.
    parts: Vec<Part>,
    may_end_in_a_cut_line: bool,
    has_warned_of_last_line: Cell<bool>,
}

/// One of several files whose rows were joined.
pub(crate) struct Part {
    pub name: String,
    pub rows_before: u64,
}

impl RowText {
    /// Opens a file in UTF-8 or UTF-16, or standard input if `path` is `-`.
    pub(crate) fn open_file(path: &Path) -> Result<Self, ReadError> {
        if is_dash(path) {
            return Self::of_file("standard input".into(), spooled(io::stdin()));
        }
        let mut file = File::open(path);
        if is_special(path) {
            file = file.and_then(spooled);
        }
        Self::of_file(path.display().to_string(), file)
    }

    /// `file` has the rows of all the `parts`, one on each line.
    pub(crate) fn of_parts(name: String, file: File, parts: Vec<Part>) -> Result<Self, ReadError> {
        let text = Self::of_file(name, Ok(file))?;
        Ok(Self { parts, ..text })
    }

    /// Makes a last line that is cut short an error, as it should be in a file that is edited by
    /// hand.
    #[must_use]
    pub fn refusing_a_cut_line(mut self) -> Self {
        self.may_end_in_a_cut_line = false;
        self
    }

    #[cfg(test)]
    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        Self::of_file("rows".into(), spooled(bytes)).unwrap()
    }

    fn of_file(name: String, file: io::Result<File>) -> Result<Self, ReadError> {
        match file.and_then(|file| Ok((checked_len(&file)?, file))) {
            Ok((len, file)) => Ok(Self {
                name,
                file,
                len,
                parts: Vec::new(),
                may_end_in_a_cut_line: true,
                has_warned_of_last_line: Cell::new(false),
            }),
            Err(source) => Err(ReadError::Unreadable { name, source }),
        }
    }

    /// Starts at the first row.
    fn rows(&mut self) -> Result<Rows<'_>, ReadError> {
        let text = &*self;
        let mut file = &text.file;
        file.rewind().map_err(|error| text.unreadable(error))?;
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(file.take(text.len));
        Ok(Rows {
            text,
            reader: BufReader::with_capacity(1 << 16, decoded),
            line: Vec::new(),
            line_number: 0,
            has_rows: false,
        })
    }

    /// Calls `visit` with each row. A last line that is cut short is left out, with a warning.
    pub fn for_each_row<T: DeserializeOwned>(
        &mut self,
        mut visit: impl FnMut(T) -> Result<(), RowError>,
    ) -> Result<(), ReadError> {
        let mut rows = self.rows()?;
        while let Some(row) = rows.next_row()? {
            visit(row).map_err(|fault| rows.error(fault))?;
        }
        Ok(())
    }

    /// Calls `visit` with the text of each row. This closes the file, so that another can then take
    /// its place.
    pub fn for_each_line<E: From<ReadError>>(
        mut self,
        mut visit: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut rows = self.rows()?;
        while let Some(IgnoredAny) = rows.next_row()? {
            visit(rows.line())?;
        }
        Ok(())
    }

    /// The name of the file that a line came from, and the line's number there.
    fn place_of(&self, line: u64) -> (String, u64) {
        match self.parts.iter().rfind(|part| part.rows_before < line) {
            Some(part) => (part.name.clone(), line - part.rows_before),
            None => (self.name.clone(), line),
        }
    }

    fn unreadable(&self, source: io::Error) -> ReadError {
        let name = self.name.clone();
        ReadError::Unreadable { name, source }
    }
}

/// A nameless file with all that a pipe gives, or with enough to tell that it is too much.
fn spooled(pipe: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe.take(MOST_BYTES + 1), &mut file)?;
    Ok(file)
}

fn checked_len(file: &File) -> io::Result<u64> {
    let len = file.metadata()?.len();
    if len > MOST_BYTES {
        return Err(too_many_bytes());
    }
    Ok(len)
}

pub(crate) fn too_many_bytes() -> io::Error {
    io::Error::other(format!("it is past the limit of {} MB", MOST_BYTES >> 20))
}

/// One reading of a [`RowText`].
struct Rows<'a> {
    text: &'a RowText,
    reader: BufReader<DecodeReaderBytes<Take<&'a File>, Vec<u8>>>,
    /// The line that was read last, with its end.
    line: Vec<u8>,
    line_number: u64,
    has_rows: bool,
}

impl Rows<'_> {
    fn next_row<T: DeserializeOwned>(&mut self) -> Result<Option<T>, ReadError> {
        loop {
            self.read_line()
                .map_err(|error| self.text.unreadable(error))?;
            if self.line.is_empty() {
                return Ok(None);
            }
            if !self.line.trim_ascii().is_empty() {
                return self.parse_line();
            }
        }
    }

    /// The text of the row that was read last.
    fn line(&self) -> &str {
        str::from_utf8(self.line.trim_ascii_end()).unwrap_or_default()
    }

    /// The error for a fault in the row that was read last.
    fn error(&self, source: RowError) -> ReadError {
        let (name, line) = self.text.place_of(self.line_number);
        ReadError::BadRow { name, line, source }
    }

    fn parse_line<T: DeserializeOwned>(&mut self) -> Result<Option<T>, ReadError> {
        let name = || self.text.name.clone();
        let text = String::from_utf8_lossy(&self.line);
        let is_last = !text.ends_with(['\n', '\r']);
        let may_be_cut = self.text.may_end_in_a_cut_line && self.has_rows && is_last;
        match serde_json::from_str(&text) {
            Ok(_) if text.as_bytes() != self.line => Err(ReadError::NotText { name: name() }),
            Ok(row) => {
                self.has_rows = true;
                Ok(Some(row))
            }
            Err(_) if may_be_cut && is_cut_short(text.as_bytes()) => {
                if !self.text.has_warned_of_last_line.replace(true) {
                    log::warn!("{}: its last line is cut short, and is left out", name());
                }
                Ok(None)
            }
            Err(error) => {
                let (name, line) = self.text.place_of(self.line_number);
                let cause = without_position(&error);
                Err(ReadError::NotARow { name, line, cause })
            }
        }
    }

    /// Reads up to the next line feed, carriage return, or both.
    fn read_line(&mut self) -> io::Result<()> {
        self.line.clear();
        self.line_number += 1;
        loop {
            let buffer = self.reader.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let taken = end.map_or(buffer.len(), |index| index + 1);
            if self.line.len() + taken > LONGEST_LINE {
                let cause = format!("a line is past the limit of {} MB", LONGEST_LINE >> 20);
                return Err(io::Error::other(cause));
            }
            self.line.try_reserve(taken)?;
            self.line.extend(&buffer[..taken]);
            self.reader.consume(taken);
            if end.is_some() || taken == 0 {
                break;
            }
        }
        if self.line.ends_with(b"\r") && self.reader.fill_buf()?.starts_with(b"\n") {
            self.reader.consume(1);
        }
        Ok(())
    }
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
        let mut text = RowText::of_bytes(bytes);
        let mut rows = text.rows().unwrap();
        let mut lines = Vec::new();
        while let Some(IgnoredAny) = rows.next_row().map_err(|error| error.to_string())? {
            lines.push(rows.line().to_owned());
        }
        Ok(lines)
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
