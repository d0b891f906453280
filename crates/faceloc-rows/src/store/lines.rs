//! The lines of a file of rows.
//!
//! A file is *normal* if it is as faceloc writes it: UTF-8, with one row and a line feed on each
//! line. Its last line may be cut short.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::{Result, StoreError};
use super::stored_row::StoredRow;
use crate::row_text::is_cut_short;

/// The longest row that is read back, which is enough for over a million faces.
const MOST_ROW_BYTES: u64 = 256 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Reads the whole rows of a normal file, one at a time.
pub struct RowReader<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    line_number: u64,
    end_of_rows: u64,
}

impl<R: Read> RowReader<R> {
    pub fn new(file: R) -> Self {
        Self {
            reader: BufReader::new(file),
            line: Vec::new(),
            line_number: 0,
            end_of_rows: 0,
        }
    }

    /// The next row. A last line that is cut short counts as the end of the file.
    pub fn next_row(&mut self) -> Result<Option<StoredRow<'_>>> {
        if !self.read_line()? || self.is_at_torn_end() {
            return Ok(None);
        }
        let row = StoredRow::parse(&self.line, self.end_of_rows)
            .map_err(|_| StoreError::ForeignLine(self.line_number))?;
        self.end_of_rows = row.span.end;
        Ok(Some(row))
    }

    /// The offset at which the rows end that were read so far.
    pub fn end_of_rows(&self) -> u64 {
        self.end_of_rows
    }

    /// Returns `false` at the end of the file.
    fn read_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.line_number += 1;
        let mut limited = (&mut self.reader).take(MOST_ROW_BYTES);
        Ok(limited.read_until(b'\n', &mut self.line)? > 0)
    }

    fn is_at_torn_end(&self) -> bool {
        let is_last = !self.line.ends_with(b"\n") && (self.line.len() as u64) < MOST_ROW_BYTES;
        is_last && is_cut_short(&self.line)
    }
}

/// Whether a file is normal. The rows themselves are not looked into.
pub fn is_normal(file: impl Read) -> io::Result<bool> {
    let mut lines = RowReader::new(file);
    while lines.read_line()? {
        if lines.line.contains(&b'\r') {
            return Ok(false);
        }
        if !(lines.line.starts_with(b"{") && lines.line.ends_with(b"}\n")) {
            return Ok(lines.is_at_torn_end());
        }
    }
    Ok(true)
}

/// Makes a normal copy of a file's whole rows, and fails at a line that is no row.
pub fn copy_normalized(file: impl Read, to: impl Write) -> Result<()> {
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    let mut lines = RowReader::new(LineFeeds {
        inner: text,
        follows_return: false,
    });
    let mut to = BufWriter::new(to);
    while lines.read_line()? && !lines.is_at_torn_end() {
        // Files that were joined can each have had a byte order mark.
        let line = &lines.line;
        let row = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        let row = row.trim_ascii();
        if row.is_empty() {
            continue;
        }
        if StoredRow::parse(row, 0).is_err() {
            return Err(StoreError::ForeignLine(lines.line_number));
        }
        to.write_all(row)?;
        to.write_all(b"\n")?;
    }
    Ok(to.flush()?)
}

/// Reads text, and turns each kind of line end into one line feed.
struct LineFeeds<R> {
    inner: R,
    follows_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.inner.read(buffer)?;
        for byte in &mut buffer[..len] {
            let original = *byte;
            *byte = match original {
                b'\r' => b'\n',
                // The line has ended already, and a space does the next one no harm.
                b'\n' if self.follows_return => b' ',
                other => other,
            };
            self.follows_return = original == b'\r';
        }
        Ok(len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROW: &str = r#"{"path":"a"}"#;

    #[test]
    fn a_torn_end_is_normal_and_is_no_row() {
        let text = format!("{ROW}\n{{\"path\":\"b");
        assert!(is_normal(text.as_bytes()).unwrap());
        let mut rows = RowReader::new(text.as_bytes());
        assert_eq!(rows.next_row().unwrap().unwrap().span, 0..13);
        assert!(rows.next_row().unwrap().is_none());
        assert_eq!(rows.end_of_rows(), 13);
    }

    #[test]
    fn what_an_editor_has_saved_is_made_normal() {
        let text = format!("\u{feff}{ROW}\r\n\r\n{ROW}\r{ROW}");
        assert!(!is_normal(text.as_bytes()).unwrap());
        let mut copy = Vec::new();
        copy_normalized(text.as_bytes(), &mut copy).unwrap();
        assert_eq!(copy, format!("{ROW}\n").repeat(3).as_bytes());
    }

    #[test]
    fn a_foreign_line_is_refused_by_its_number() {
        let text = format!("{ROW}\r\nnotes\r\n");
        let copied = copy_normalized(text.as_bytes(), io::sink());
        assert!(matches!(copied, Err(StoreError::ForeignLine(2))));
    }
}
