//! The paths on standard input. Each is handed on as soon as its end has come.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytes;
use faceloc_formats::starts_like_an_image;

use super::inputs::path_from;
use faceloc_formats::starts_like_a_video;

/// More than any path. It bounds what is held when standard input is not a list at all.
const MOST_PATH_BYTES: u64 = 1 << 16;

type List = Box<dyn BufRead + Send>;

/// Nothing follows an error.
pub fn listed(separator: u8) -> impl Iterator<Item = io::Result<PathBuf>> {
    let mut list = None;
    let mut has_failed = false;
    std::iter::from_fn(move || {
        let mut next = || match &mut list {
            Some(list) => next_path(list, separator),
            None => next_path(list.insert(open(separator)?), separator),
        };
        let next = if has_failed { Ok(None) } else { next() };
        has_failed |= next.is_err();
        next.transpose()
    })
}

/// PowerShell saves its lists in UTF-16.
fn open(separator: u8) -> io::Result<List> {
    let mut stdin = BufReader::new(io::stdin());
    if stdin.fill_buf()?.starts_with(b"\xff\xfe") {
        return Ok(Box::new(BufReader::new(DecodeReaderBytes::new(stdin))));
    }
    check_is_a_list(stdin.buffer(), separator)?;
    Ok(Box::new(stdin))
}

fn next_path(list: &mut List, separator: u8) -> io::Result<Option<PathBuf>> {
    let mut line = Vec::new();
    while list
        .take(MOST_PATH_BYTES)
        .read_until(separator, &mut line)?
        > 0
    {
        let path = trimmed(&line, separator);
        if separator != b'\n' && !path.is_empty() {
            return Ok(Some(path_from(path.into())));
        }
        if !path.trim_ascii().is_empty() {
            return Ok(Some(as_meant(path)));
        }
        line.clear();
    }
    Ok(None)
}

/// A list that was typed or pasted has spaces round its paths, or the quotes of Windows's "Copy as path". Those count as
/// a part of the name only if there is such a file.
fn as_meant(line: &[u8]) -> PathBuf {
    // Windows opens a name with spaces at its end as if it had none.
    let line = if cfg!(windows) {
        line.trim_ascii_end()
    } else {
        line
    };
    let exact = path_from(line.into());
    let bare = match line.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner,
        unquoted => unquoted,
    };
    if bare == line || exact.exists() {
        exact
    } else {
        path_from(bare.into())
    }
}

fn trimmed(line: &[u8], separator: u8) -> &[u8] {
    let line = line.strip_suffix(&[separator]).unwrap_or(line);
    // Windows ends its lines with two bytes, and may start its lists with a byte order mark.
    let line = if separator == b'\n' {
        line.strip_suffix(b"\r").unwrap_or(line)
    } else {
        line
    };
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}

/// Looks at what has come so far. A path may start as an image does, as `FUJIFILM/1.jpg` would, but is text.
fn check_is_a_list(head: &[u8], separator: u8) -> io::Result<()> {
    let first = trimmed(
        head.split(|&byte| byte == separator)
            .next()
            .unwrap_or_default(),
        separator,
    );
    let is_binary = head.iter().any(|&byte| byte < b'\t' && byte != separator);
    let is_plain_pnm = matches!(first, [b'P', b'1'..=b'3']);
    if !(is_binary || is_plain_pnm) || path_from(first.into()).exists() {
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
