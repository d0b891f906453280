//! The lines of a file of rows. faceloc writes UTF-8 with one row and a line feed on each, and calls that normal.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::ops::Range;

use anyhow::{Result, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::stored_row::StoredRow;
use crate::row_text::is_cut_short;

/// The longest row that is read back, which is over a million faces.
const MOST_ROW_BYTES: u64 = 256 << 20;

/// Whether a file is normal, up to a last line that is cut short. The rows themselves are not looked into.
pub fn is_normal(file: impl Read) -> io::Result<bool> {
    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    while next_line(&mut reader, &mut line)? {
        let is_plain = line.starts_with(b"{") && line.ends_with(b"}\n") && !line.contains(&b'\r');
        if !is_plain {
            return Ok(is_torn_end(&line) && !line.contains(&b'\r'));
        }
    }
    Ok(true)
}

/// Copies the whole rows of a file that is not normal. It fails at a line that is no row.
pub fn copy_normalized(file: impl Read, to: impl Write) -> Result<()> {
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    let mut reader = BufReader::new(LineFeeds {
        inner: text,
        follows_return: false,
    });
    let mut to = BufWriter::new(to);
    let mut line = Vec::new();
    for number in 1_u64.. {
        if !next_line(&mut reader, &mut line)? || is_torn_end(&line) {
            break;
        }
        // Files that were joined can each have had a byte order mark.
        let row = line
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&line)
            .trim_ascii();
        if !row.is_empty() {
            parse(row, number)?;
            to.write_all(row)?;
            to.write_all(b"\n")?;
        }
    }
    Ok(to.flush()?)
}

/// Calls `visit` with each whole row of a normal file and the bytes that it takes. Returns where the last of them ends.
pub fn for_each_row(
    file: impl Read,
    mut visit: impl FnMut(&StoredRow<'_>, Range<u64>) -> Result<()>,
) -> Result<u64> {
    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    let mut start = 0;
    for number in 1_u64.. {
        if !next_line(&mut reader, &mut line)? || is_torn_end(&line) {
            break;
        }
        let end = start + line.len() as u64;
        visit(&parse(&line, number)?, start..end)?;
        start = end;
    }
    Ok(start)
}

fn parse(line: &[u8], number: u64) -> Result<StoredRow<'_>> {
    match StoredRow::parse(line) {
        Ok(row) => Ok(row),
        Err(_) => bail!("line {number} is not one of faceloc's rows, so the file is left as it is"),
    }
}

/// Returns `false` at the end of the file.
fn next_line(reader: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<bool> {
    line.clear();
    Ok(reader.take(MOST_ROW_BYTES).read_until(b'\n', line)? > 0)
}

fn is_torn_end(line: &[u8]) -> bool {
    let is_last = !line.ends_with(b"\n") && (line.len() as u64) < MOST_ROW_BYTES;
    is_last && is_cut_short(line)
}

/// Reads text with a line feed for each line end, be that a carriage return with or without one.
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
