//! The list of paths on standard input. Each path is handed on as soon as its end has come.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytes;
use faceloc_formats::{starts_like_a_video, starts_like_an_image};
use faceloc_saving::paths;

/// This is more than any path takes. It bounds what is held if the input is not a list at all.
const MOST_PATH_BYTES: u64 = 1 << 16;

const UTF8_BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const UTF16_BYTE_ORDER_MARK: &[u8] = b"\xff\xfe";

type Reader = Box<dyn BufRead + Send>;

pub struct PathList {
    /// Standard input, once the first path has been asked for.
    reader: Option<Reader>,
    separator: u8,
}

impl PathList {
    pub fn new(separator: u8) -> Self {
        Self {
            reader: None,
            separator,
        }
    }

    /// Waits for the next path. Blank lines are passed over.
    pub fn next_path(&mut self) -> io::Result<Option<PathBuf>> {
        let separator = self.separator;
        let reader = match &mut self.reader {
            Some(reader) => reader,
            None => self.reader.insert(open(io::stdin(), separator)?),
        };
        loop {
            let mut line = Vec::new();
            let mut limited = reader.take(MOST_PATH_BYTES);
            if limited.read_until(separator, &mut line)? == 0 {
                return Ok(None);
            }
            let path = without_ends(&line, separator);
            // A list with another separator is a program's, whose every byte is meant.
            if separator != b'\n' && !path.is_empty() {
                return Ok(Some(paths::from_bytes(path.into())));
            }
            if !path.trim_ascii().is_empty() {
                return Ok(Some(typed_path(path)));
            }
        }
    }
}

fn open(input: impl Read + Send + 'static, separator: u8) -> io::Result<Reader> {
    let mut input = BufReader::new(input);
    // PowerShell saves its lists in UTF-16.
    if input.fill_buf()?.starts_with(UTF16_BYTE_ORDER_MARK) {
        return Ok(Box::new(BufReader::new(DecodeReaderBytes::new(input))));
    }
    check_is_a_list(input.buffer(), separator)?;
    Ok(Box::new(input))
}

/// A list that was typed or pasted can have spaces round its paths, or the quotes of Windows's
/// "Copy as path". Those count as a part of the name only if there is such a file.
fn typed_path(line: &[u8]) -> PathBuf {
    // Windows opens a name with spaces at its end as if it had none.
    let line = if cfg!(windows) {
        line.trim_ascii_end()
    } else {
        line
    };
    let exact = paths::from_bytes(line.into());
    let bare = match line.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner,
        unquoted => unquoted,
    };
    if bare == line || exact.exists() {
        exact
    } else {
        paths::from_bytes(bare.into())
    }
}

/// A line without its separator, and without what Windows adds: a carriage return before a line
/// feed, and a byte order mark at the start of a list.
fn without_ends(line: &[u8], separator: u8) -> &[u8] {
    let mut line = line.strip_suffix(&[separator]).unwrap_or(line);
    if separator == b'\n' {
        line = line.strip_suffix(b"\r").unwrap_or(line);
    }
    line.strip_prefix(UTF8_BYTE_ORDER_MARK).unwrap_or(line)
}

/// Refuses an image or a video, by the bytes that have come so far. A path may start as an image
/// does, as `FUJIFILM/1.jpg` would, but it is text.
fn check_is_a_list(head: &[u8], separator: u8) -> io::Result<()> {
    let first_line = head.split(|&byte| byte == separator).next();
    let first_line = without_ends(first_line.unwrap_or_default(), separator);
    let is_binary = head.iter().any(|&byte| byte < b'\t' && byte != separator);
    let is_plain_pnm = matches!(first_line, [b'P', b'1'..=b'3']);
    if !(is_binary || is_plain_pnm) || paths::from_bytes(first_line.into()).exists() {
        return Ok(());
    }
    if starts_like_an_image(head) {
        return Err(io::Error::other(
            "it is an image, and not a list of paths; --stdin searches it",
        ));
    }
    if starts_like_a_video(head) {
        return Err(io::Error::other(
            "it is a video, and not a list of paths; give its name, or `--live -` for a stream",
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(text: &'static [u8], separator: u8) -> Vec<String> {
        let mut list = PathList {
            reader: Some(open(text, separator).unwrap()),
            separator,
        };
        let paths = std::iter::from_fn(|| list.next_path().unwrap());
        paths.map(|path| path.display().to_string()).collect()
    }

    #[test]
    fn typed_lines_are_tidied_and_a_programs_paths_are_not() {
        assert_eq!(listed(b" a \r\n\n\"b c\"", b'\n'), ["a", "b c"]);
        assert_eq!(listed(b" a\n\0\0\"b\"\0", 0), [" a\n", "\"b\""]);
        assert_eq!(listed(b"\xff\xfea\0\r\0\n\0", b'\n'), ["a"]);
    }

    #[test]
    fn an_image_is_no_list() {
        assert!(check_is_a_list(b"P3\n1 1\n255\n0 0 0\n", b'\n').is_err());
        assert!(check_is_a_list(b"FUJIFILM/1.jpg\n", b'\n').is_ok());
    }
}
